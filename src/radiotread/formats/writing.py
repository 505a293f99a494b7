"""Tables of results to CSV, Parquet or GeoJSON."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from radiotread.core.errors import RadiotreadError
from radiotread.core.files import replacing
from radiotread.formats.files import PathName

_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+\-]?\d+(\.\d+)?$"


def write_table(table: pl.DataFrame, path: PathName) -> None:
    """In the format that the suffix names. GeoJSON needs `lat` and `lon`."""
    write_tables([table], path)


def write_tables(tables: Iterable[pl.DataFrame], path: PathName) -> None:
    """As `write_table`, from one or more tables with the same columns, of which only one is held at a time."""
    first = next(rest := iter(tables))
    check_format(path, georeferenced="lat" in first.columns)
    with replacing(path) as file:
        try:
            _WRITERS[Path(path).suffix.lower()](chain([first], rest), file)
        except pl.exceptions.PolarsError as error:  # as which it reports a full disk
            raise OSError(str(error).strip().partition("\n")[0]) from None


def check_format(path: PathName, *, georeferenced: bool) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise RadiotreadError(f"cannot write {path}: end its name with one of {', '.join(_WRITERS)}")
    if suffix == ".geojson" and not georeferenced:
        raise RadiotreadError(
            f"cannot write {path}: GeoJSON needs a survey in latitude and longitude; use .csv or .parquet"
        )


def csv_text(tables: Iterable[pl.DataFrame]) -> Iterator[str]:
    """Piece by piece, under one header."""
    return (_without_formulas(table).write_csv(include_header=not number) for number, table in enumerate(tables))


def json_array(groups: Iterable[list[Any]]) -> Iterator[str]:
    """The items of all groups as one array, piece by piece."""
    yield "["
    for number, items in enumerate(filter(None, groups)):
        yield ", " * bool(number) + json.dumps(items, allow_nan=False)[1:-1]
    yield "]"


def _without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before each text that a spreadsheet would run."""
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return table.with_columns(pl.when(runs).then(text.str.replace("^", "'")).otherwise(text))


def _csv(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    file.writelines(map(str.encode, csv_text(tables)))


def _parquet(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """polars cannot add to a Parquet file, but it can stream many into one."""
    with TemporaryDirectory() as folder:
        pieces = []
        for number, table in enumerate(tables):
            pieces.append(Path(folder, str(number)))
            table.write_parquet(pieces[-1], compression="lz4")
        pl.scan_parquet(pieces, glob=False).sink_parquet(file)


def _geojson(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """A point for each row. One without a position keeps its place, with a null geometry."""

    def feature(row: dict[str, Any]) -> dict[str, Any]:
        point = None if row["lat"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
        return {"type": "Feature", "geometry": point, "properties": row}

    features = json_array(list(map(feature, table.iter_rows(named=True))) for table in tables)
    file.writelines(map(str.encode, chain(['{"type": "FeatureCollection", "features": '], features, "}")))


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".geojson": _geojson,
}
