"""What other positioning systems and published sets leave on disk: FIND3 dumps, Anyplace logs and bare matrices."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats import files
from radiotread.formats.context import Context, Unrecognised, naming
from radiotread.formats.scans.memory import numbered_emitters, record_scans
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.delimited import Parser, split
from radiotread.formats.tables.table import Table

ANYPLACE = re.compile(rb"\A(#.*\n|\r?\n)*\d{10,13}( [-+.\dE]+){3} \S+ -?\d+ -?\d+")
_CELL = '(?:["(]?[-+.\\deE\u2212]+[")]?|NaN|nan|(?=[,;\t\r\n]))'
MATRIX = re.compile(rf"\A\s*+(?=.*\d){_CELL}(?:[,;\t ] *{_CELL})++\r?(\n|\Z)".encode())
_ANYPLACE_FIELDS = ("time_ms", "lat", "lon", "heading", "emitter", "rss_dbm", "floor", "building")
_COMPANIONS = {
    "coordinates": ("x_m", "y_m", "z_m"),
    "coords": ("x_m", "y_m", "z_m"),
    "date": ("timestamp",),
    "timestamps": ("timestamp",),
    "device": ("device",),
}


def find3_record(record: Any) -> dict[str, Any]:
    """A FIND3 client's record as `from_records` takes it. Names are trimmed and lower-cased, as FIND3 does."""
    if not isinstance(record, Mapping) or not isinstance(record.get("s"), Mapping):
        raise RadiotreadError('a FIND3 record is an object with its readings under "s"')
    device, room = (str(record.get(name) or "").strip().lower() for name in "dl")
    radios = {radio: record["s"].get(radio) for radio in ("wifi", "bluetooth")}
    return {"time_ms": record.get("t") or None, "device": device, "room": room, **radios}


def read_json(text: bytes, context: Context) -> Scans:
    """One object a line, or an array of them: FIND3's records, those of `from_records`, or a table's rows."""
    lines = [line for line in text.split(b"\n") if line.strip()]
    records = []
    if not text.lstrip().startswith(b"[") and any(
        line[:1] == b"{" and line.rstrip()[-1:] == b"}" for line in lines[:9]
    ):
        for line in lines:
            try:
                records.append(files.parsed_json(line))
            except RadiotreadError:
                context.skip("line that is not JSON")
    if not records:
        context.skipped.pop("line that is not JSON", None)
        records = whole if isinstance(whole := files.parsed_json(text), list) else [whole]
    if not all(isinstance(record, dict) for record in records):
        raise Unrecognised("its JSON values are not all objects")
    context.choose("the kind of JSON object", ("s" in records[0], _is_scan(records[0])))
    if "s" in records[0]:
        context.note("format", "FIND3 dump: rooms without positions")
        return record_scans([find3_record(record) for record in records], context)
    if _is_scan(records[0]):
        context.note("format", "JSON, with an object for each scan")
        return record_scans(records, context)
    if any(isinstance(value, dict | list) for value in records[0].values()):
        raise Unrecognised("its JSON is neither FIND3 records nor the rows of a table")
    context.note("format", "JSON, with an object for each row")
    return table_scans(Table.of_rows(records, context))


def has_scan_a_line(head: bytes) -> bool:
    """Whether some text opens with a JSON object that is a whole scan, on a line of its own."""
    try:
        first = files.parsed_json(head.lstrip().partition(b"\n")[0])
    except RadiotreadError:
        return False
    return isinstance(first, dict) and _is_scan(first)


def _is_scan(record: dict[str, Any]) -> bool:
    return not record.keys().isdisjoint(("s", "wifi", "bluetooth"))


def read_anyplace(text: bytes, context: Context) -> Scans:
    context.note("format", "Anyplace log")
    rows = split(text, " ", dict.fromkeys(_ANYPLACE_FIELDS, pl.String), quote_char=None, comment_prefix="#")
    rows = rows.filter(rows["time_ms"].is_not_null())
    context.skip("damaged record", rows["floor"].null_count())
    # The layout is fixed, whatever the caller's tables use.
    own = Context(notes=context.notes, skipped=context.skipped)
    return table_scans(Table.of(rows.drop_nulls("floor"), own))


def matrix_companions(path: Path) -> dict[Path, tuple[str, ...]]:
    """The files named like this one, but for another word in place of "rss", and the columns that each holds."""
    named = {re.sub(r"(?i)rss(is?)?", word, path.name): roles for word, roles in _COMPANIONS.items()}
    return {
        path.with_name(name): roles
        for name, roles in named.items()
        if name != path.name and path.with_name(name).is_file()
    }


def read_matrix(text: bytes, path: Path, context: Context) -> Scans:
    """A matrix without a header, and its companions row for row."""
    context.note("format", "matrix without a header; emitters are named by their column")
    table = _headerless(text, None, context)
    frame = table.cells.rename(table.headers)
    for companion, roles in matrix_companions(path).items():
        with naming(companion.name):
            beside = _headerless(files.utf8(files.contents(companion), context), roles, context)
            if len(beside) != len(frame):
                raise RadiotreadError(f"it has {len(beside)} rows for {len(frame)} scans")
        context.note("companion", companion.name)
        frame = frame.with_columns(beside.cells.rename(beside.headers))
    return table_scans(replace(Table.of(frame, context), decimal_comma=table.decimal_comma))


def _headerless(text: bytes, names: tuple[str, ...] | None, context: Context) -> Table:
    first = text.lstrip().partition(b"\n")[0]
    separator = "|" if names and len(names) == 1 else next((s for s in ";\t," if s.encode() in first), " ")
    width = first.count(separator.encode()) + 1
    width -= bool(names and width > len(names) and first.rstrip(b"\r").endswith(separator.encode()))
    limits.check(width, limits.COLUMNS, "columns")
    if names and width > len(names):
        raise RadiotreadError(f"it has {width} columns, where {', '.join(names)} were expected")
    written = numbered_emitters(width) if names is None else names[:width]
    own = Context(skipped=context.skipped)
    return Parser(text, separator, written, own).table(text, own)
