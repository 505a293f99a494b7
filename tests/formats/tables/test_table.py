"""A file as people save it gives the clean file's result, or a line that names the cause."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats import read

CLEAN = """scan_id,emitter,rss_dbm,x_m,y_m,floor,room
007,aa:bb:cc:00:00:01,-50.5,1201.5,2.25,0,Café
007,aa:bb:cc:00:00:02,-60,1201.5,2.25,0,Café
1e5,aa:bb:cc:00:00:01,-70,1207.75,-3.5,1,Büro
"""
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(i, 0, row)
    return data.getvalue()


def parquet():
    data = io.BytesIO()
    pl.read_csv(CLEAN.encode(), schema_overrides={"scan_id": pl.String}).write_parquet(data)
    return data.getvalue()


VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title rows": "Survey of floor 2, by time and device\n\nsep=,\n" + CLEAN,
    "empty rows": f"{HEADER}\n\n,,,,,,\n{BODY}\n \n",
    "two files joined": CLEAN.replace("1e5", f"{HEADER}\n# second day\n1e5"),
    "usual names": "Scan ID, BSSID ,RSSI (dBm),X [m],Y [m],Level,Room\n" + BODY,
    "level as signal": "scan,mac,level,x,y,floor,location\n" + BODY,
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    "thousands": CLEAN.replace("1201.5", '"1,201.5"').replace("1207.75", '"1,207.75"'),
    "typographic minus and units": CLEAN.replace("-60", "\u221260 dBm"),
    "merged cells": CLEAN.replace("007,aa:bb:cc:00:00:02,-60,1201.5,2.25,0,Café", ",aa:bb:cc:00:00:02,-60,,,,"),
    "addresses": CLEAN.replace("aa:bb:cc:00:00:01", "AA-BB-CC-00-00-01", 1).replace(
        "aa:bb:cc:00:00:02", "aabb.cc00.0002"
    ),
    "thousands with points": CLEAN.replace(",", ";").replace(".", ",").replace(";12", ";1.2"),
    "full-width digits": CLEAN.replace("-60", "-\uff16\uff10"),
    "units and totals": f"{HEADER}\n,,dBm,[m],[m],,\n{BODY}Total,,-180.5,3610.75,1,1,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": parquet(),
    "xlsx": workbook(
        Notes=[["by the east door"]],
        Data=[["Survey"], [], *ROWS[:3], ["1e5", ROWS[3][1], -70, 1207.75, -3.5, 1, "Büro"]],
    ),
}


def test_the_clean_file(saved, heard):
    scans = read(saved(CLEAN))
    assert heard(scans) == [{"aa:bb:cc:00:00:01": -50.5, "aa:bb:cc:00:00:02": -60}, {"aa:bb:cc:00:00:01": -70}]
    assert scans.scan_id.tolist() == ["007", "1e5"]
    assert scans.xy.tolist() == [[1201.5, 2.25], [1207.75, -3.5]]
    assert (scans.floor.tolist(), scans.room.tolist(), scans.skipped) == ([0, 1], ["Café", "Büro"], {})


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result(variant, saved, summary):
    assert summary(read(saved(VARIANTS[variant], "variant"))) == summary(read(saved(CLEAN)))


def test_decimal_commas_in_one_column_settle_the_points_in_another(saved):
    ages = [read(saved(f"mac;rssi;age_ms\na;{rss};1.200\n")).readings.age_ms[0] for rss in ("-50,5", "-50.5")]
    assert ages == pytest.approx([1200, 1.2])


def test_frames_give_the_clean_result(saved, summary):
    path = saved(CLEAN)
    polars, pandas = (
        pl.read_csv(path, schema_overrides={"scan_id": pl.String}),
        pd.read_csv(path, dtype={"scan_id": str}),
    )
    shared = polars.cast(dict.fromkeys(["emitter", "room"], pl.Categorical("shared")))
    for frame in shared, polars, polars.lazy(), pandas, pandas.set_index("scan_id"), pandas.convert_dtypes():
        assert summary(read(frame)) == summary(read(path))


def test_a_large_file_is_read_like_a_small_one(saved, summary):
    text = "scan_id,emitter,rss_dbm,room\n" + "".join(
        f"{i // 9},ap{i % 9},-{40 + i % 50},{'r' * 40}\n" for i in range(27_000)
    )
    for ending in "", "3000,ap1,-50,Büro\n":
        data = (text + ending).encode("cp1252")
        scans = read(saved(data, "survey [1].csv"))
        assert summary(scans) == summary(read(saved(gzip.compress(data))))
    assert (len(scans), scans.room[-1]) == (3001, "Büro")


def test_any_column_can_be_named(saved, summary):
    path = saved("Nr,Sender,Pegel,x,y,Etage,room\n" + BODY, "de.csv")
    columns = {"scan_id": "nr", "emitter": "Sender", "rssi": "Pegel", "floor": "Etage"}
    assert summary(read(path, columns=columns)) == summary(read(saved(CLEAN)))
    with pytest.raises(RadiotreadError, match="no column for emitter or rss_dbm"):
        read(path)
    with pytest.raises(RadiotreadError, match="'Stock', but no table has"):
        read(path, columns=columns | {"floor": "Stock"})
    with pytest.raises(RadiotreadError, match="'colour' is not a role"):
        read(path, columns={"colour": "Etage"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("1581.2,b827eb4521b4,e78f135624ce,-76\n1581.7,b827eb4521b4,e78f135624ce,-70\n", "no header"),
        ("10000022:-75,00000001:-83\n10000022:-78,00000001:-80\n", "no header"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        (CLEAN.replace("1201.5", "1201,5"), "line 2 has more cells"),
        (CLEAN.replace("1201.5", '"1,201"').replace("1207.75", '"1,207"'), "decimals or thousands"),
        (CLEAN.replace("floor", "x_m"), "two columns named 'x_m'"),
        (CLEAN.replace("y_m", "why"), "lack a column for y_m"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (parquet()[:-20], "survey.csv: "),
        (workbook(A=ROWS)[:-30], "damaged"),
        (workbook(A=ROWS, B=ROWS), "both hold a table"),
        (workbook(A={0: ROWS[0], 1_000_000: [None] * 16_000 + [1]}), "cells in a sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_the_file_and_the_cause(content, cause, saved):
    with pytest.raises(RadiotreadError, match=cause) as refusal:
        read(saved(content))
    assert "survey.csv" in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("FILE_BYTES", CLEAN, "bytes in a file"),
        ("UNPACKED_BYTES", gzip.compress(CLEAN.encode()), "unpacked bytes"),
        ("UNPACKED_BYTES", workbook(A=ROWS), "unpacked bytes"),
        ("EMITTERS", CLEAN, "emitters"),
        ("COLUMNS", CLEAN, "columns"),
        ("CELLS", CLEAN, "cells"),
        ("CELLS", parquet(), "cells"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_limits(limit, content, cause, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(RadiotreadError, match=f"over the limit of 1 {cause}"):
        read(saved(content))


def test_a_zip_that_understates_its_size_is_not_unpacked_whole(saved):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("WiFi.csv", "0" * 1_000_000)
        archive.infolist()[0].file_size = 10
    with pytest.raises(RadiotreadError, match="damaged"):
        read(saved(data.getvalue()))


@pytest.mark.parametrize("seed", range(20))
def test_any_survey_survives_a_round_trip(seed, saved, heard):
    rng = np.random.default_rng(seed)
    size, width = rng.integers(1, 12, 2)
    names = [rng.bytes(6).hex(":") for _ in range(width)]
    rss = np.where(rng.random((size, width)) < 0.4, np.nan, rng.integers(-198, -40, (size, width)) / 2)
    known = pl.DataFrame({"scan_id": rng.permutation(size), "floor": rng.integers(-3, 9, size)})
    known = known.with_columns(x_m=rng.normal(0, 500, size), y_m=rng.normal(4e6, 50, size))
    wide = known.hstack(pl.from_numpy(rss, names, orient="row").fill_nan(rng.choice([None, 100.0, 0.0])))
    long = wide.unpivot(names, index=known.columns, variable_name="emitter", value_name="rss_dbm")
    for table in wide, long.sample(fraction=1, shuffle=True, seed=seed):
        separator = rng.choice([",", ";", "\t"])
        text = table.select(rng.permutation(table.columns).tolist()).write_csv(
            separator=separator, decimal_comma=separator == ";"
        )
        scans = read(saved(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))))
        assert scans.scan_id.tolist() == table["scan_id"].unique(maintain_order=True).cast(pl.String).to_list()
        scans = scans[np.array([scans.scan_id.tolist().index(str(name)) for name in known["scan_id"]])]
        assert heard(scans) == [{n: v for n, v in zip(names, row, strict=True) if v < 0} for row in rss]
        assert np.array_equal(scans.xy, known["x_m", "y_m"]) and np.array_equal(scans.floor, known["floor"])


def test_a_file_cut_just_after_an_opening_quote_is_refused(tmp_path):
    (path := tmp_path / "cut.csv").write_text('scan_id,mac,level\n1,a,"-50"\n1,b,"')
    with pytest.raises(RadiotreadError, match="cut short"):
        read(path)
    path.write_text('scan_id,mac,level,room\n1,a,-50,"hall,"')
    assert read(path).room.tolist() == ["hall,"]
