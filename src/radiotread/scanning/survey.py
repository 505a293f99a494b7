"""A scan as rows or as JSON, and a table that grows by a scan at a time over many runs."""

import codecs
import os
from pathlib import Path
from typing import Any

import polars as pl

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.writing import csv_text

_PER_READING = ("emitter", "rss_dbm", "age_ms", "radio")
_COLUMNS = ("scan_id", "time_ms", "device", "room", "x_m", "y_m", "lat", "lon", "floor", *_PER_READING)
HEADER = ",".join(_COLUMNS) + "\n"


def _rows(scan: Scans) -> pl.DataFrame:
    """Always the same columns, so that any scan fits under the header."""
    table = scan.to_polars().cast({"time_ms": pl.Int64})
    return table.select(name if name in table else pl.lit(None).alias(name) for name in _COLUMNS)


def csv_rows(scan: Scans) -> str:
    return next(csv_text([_rows(scan)])).removeprefix(HEADER)


def as_sent(scan: Scans) -> dict[str, Any]:
    """As the server takes a scan."""
    rows = [{name: cell for name, cell in row.items() if cell is not None} for row in _rows(scan).to_dicts()]
    readings = [{name: row[name] for name in _PER_READING if name in row} for row in rows]
    return {name: cell for name, cell in rows[0].items() if name not in _PER_READING} | {"readings": readings}


class Survey:
    def __init__(self, path: Path) -> None:
        """Refuse a file that has other columns."""
        self.path = path
        if path.suffix.lower() != ".csv":
            raise RadiotreadError(f"cannot add scans to {path}: end its name with .csv")
        if path.exists():
            with path.open("rb") as file:
                header = file.readline(1000).removeprefix(codecs.BOM_UTF8).strip()
            if header not in (b"", HEADER.strip().encode()):
                raise RadiotreadError(f"cannot add scans to {path}: it has other columns, so choose another name")

    def add(self, scan: Scans) -> None:
        """It is on disk on return. A write that fails is taken back, so that no half of a row is left."""
        with self.path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            data = ((HEADER if not size else "\n" * (file.read(1) != b"\n")) + csv_rows(scan)).encode()
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(size)
                raise RadiotreadError(f"cannot write {self.path}: {error.strerror}") from None
