import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from radiotread import RadiotreadError, read
from radiotread.core.frames import Frame
from radiotread.formats.writing import write_table


def test_csv_defuses_formulas_and_nothing_else(tmp_path):
    formulas, plain = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\tx", " =1"], ["-5", "-0.5", "a-1", "007", "a=b", None]
    table = pl.DataFrame({"id": formulas + plain, "room": plain + formulas, "x_m": -1.5})
    write_table(table, tmp_path / "t.CSV")
    written, defused = pl.read_csv(tmp_path / "t.CSV", infer_schema=False), [f"'{text}" for text in formulas]
    assert written.to_dict(as_series=False) == {"id": defused + plain, "room": plain + defused, "x_m": ["-1.5"] * 12}
    write_table(table, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(table)


def test_geojson_is_longitude_first_and_keeps_rows_without_a_position(tmp_path):
    write_table(pl.DataFrame({"lat": [48.0, None], "lon": [11.0, None]}), tmp_path / "t.geojson")
    features = json.loads((tmp_path / "t.geojson").read_text())["features"]
    assert [feature["geometry"] for feature in features] == [{"type": "Point", "coordinates": [11, 48]}, None]
    with pytest.raises(RadiotreadError, match="latitude"):
        write_table(pl.DataFrame({"x_m": [1.0]}), tmp_path / "t.geojson")


@pytest.mark.parametrize(("frame", "bluetooth"), [(None, False), (Frame(48.0, 11.0), True)])
def test_the_long_table_reads_back(site, frame, bluetooth):
    scans = replace(site.test, frame=frame, bluetooth=site.test.bluetooth | bluetooth)
    again = read(scans.to_polars()).in_frame(frame)
    assert again.xy == pytest.approx(scans.xy, abs=0.002)
    assert (again.bluetooth == bluetooth).all()
    for name in ("scan_id", "time_ms", "walk_id", "floor", "room"):
        assert np.array_equal(getattr(again, name), getattr(scans, name))
    assert np.array_equal(*(s.readings.reduce(np.add, s.readings.rss_dbm) for s in (again, scans)))
