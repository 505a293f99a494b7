"""Tables of results to CSV, Parquet or GeoJSON."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from radiotread.core import tables
from radiotread.core.errors import RadiotreadError
from radiotread.core.files import replacing
from radiotread.core.scans import Scans
from radiotread.formats.files import PathName

_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+\-]?\d+(\.\d+)?$"


def write_table(table: pl.DataFrame, path: PathName) -> None:
    """In the format that the suffix names. GeoJSON needs `lat` and `lon`."""
    check_format(path, georeferenced="lat" in table.columns)
    with replacing(path) as file:
        _WRITERS[Path(path).suffix.lower()](table, file)


def check_format(path: PathName, *, georeferenced: bool) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise RadiotreadError(f"cannot write {path}: end its name with one of {', '.join(_WRITERS)}")
    if suffix == ".geojson" and not georeferenced:
        raise RadiotreadError(
            f"cannot write {path}: GeoJSON needs a survey in latitude and longitude; use .csv or .parquet"
        )


def long_table(scans: Scans) -> pl.DataFrame:
    """A row for each reading, without the columns that would be empty."""
    readings = scans.readings
    about = {name: getattr(scans, name) for name in ("scan_id", "time_ms", "device", "walk_id", "room", "building")}
    each_scan = tables.table(about | tables.position_columns(scans.xy, scans.floor, scans.frame))
    heard = {"emitter": scans.emitters[readings.emitter], "rss_dbm": readings.rss_dbm}
    if scans.bluetooth.any():
        heard["radio"] = np.where(scans.bluetooth[readings.emitter], "bluetooth", "wifi").astype(object)
    if readings.age_ms.any():
        heard["age_ms"] = readings.age_ms
    columns = [*each_scan[readings.row].drop(["x_m", "y_m"] if scans.frame else []), *tables.table(heard)]
    return pl.DataFrame([column for column in columns if column.count()])


def without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before each text that a spreadsheet would run."""
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return table.with_columns(pl.when(runs).then(text.str.replace("^", "'")).otherwise(text))


def _geojson(table: pl.DataFrame, file: BinaryIO) -> None:
    """A point for each row. One without a position keeps its place, with a null geometry."""
    features = [
        {
            "type": "Feature",
            "geometry": None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": row,
        }
        for row in table.iter_rows(named=True)
    ]
    file.write(json.dumps({"type": "FeatureCollection", "features": features}).encode())


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], object]] = {
    ".csv": lambda table, file: without_formulas(table).write_csv(file),
    ".parquet": lambda table, file: table.write_parquet(file),
    ".geojson": _geojson,
}
