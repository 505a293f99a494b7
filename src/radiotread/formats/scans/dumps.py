"""What other positioning systems leave on disk: FIND3 dumps, other JSON, and Anyplace logs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats import files
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.scans import nested
from radiotread.formats.scans.memory import is_record, record_scans
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.delimited import split
from radiotread.formats.tables.table import Table

ANYPLACE = re.compile(rb"\A(#.*\n|\r?\n)*\d{10,13}( [-+.\dE]+){3} \S+ -?\d+ -?\d+")
_ANYPLACE_FIELDS = ("time_ms", "lat", "lon", "heading", "emitter", "rss_dbm", "floor", "building")


def find3_record(record: Any) -> dict[str, Any]:
    """A FIND3 client's record as `from_records` takes it. Names are trimmed and lower-cased, as FIND3 does."""
    if not isinstance(record, Mapping) or not isinstance(record.get("s"), Mapping):
        raise RadiotreadError('a FIND3 record is an object with its readings under "s"')
    device, room = (str(record.get(name) or "").strip().lower() for name in "dl")
    radios = {radio: record["s"].get(radio) for radio in ("wifi", "bluetooth")}
    return {"time_ms": record.get("t") or None, "device": device, "room": room, **radios}


def read_json(text: bytes, context: Context) -> Scans:
    """One object a line, or an array of them: FIND3's records, those of `from_records`, other scans, or rows."""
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
    find3, ours = _is_find3(records[0]), is_record(records[0]) and not context.columns
    context.choose("the kind of JSON object", (find3, ours))
    if find3:
        context.note("format", "FIND3 dump: rooms without positions")
        return record_scans([find3_record(record) for record in records], context)
    if ours:
        context.note("format", "JSON, with an object for each scan")
        return record_scans(records, context)
    context.note("format", "JSON")
    held = (
        nested.json_scans(records, context) if any(map(nested.is_nested, records)) else Table.of_rows(records, context)
    )
    context.choose("whether a line is a scan", isinstance(held, Table))
    return table_scans(held) if isinstance(held, Table) else held


def has_scan_a_line(head: bytes, context: Context) -> bool:
    """Whether some text opens with a JSON object that is a whole scan, on a line of its own."""
    try:
        first = files.parsed_json(head.lstrip().partition(b"\n")[0])
    except RadiotreadError:
        return False
    if not isinstance(first, dict):
        return False
    if _is_find3(first) or is_record(first):
        return True
    return nested.holds_readings(first, context) and isinstance(nested.json_scans([first], context.unheeded()), Scans)


def _is_find3(record: dict[str, Any]) -> bool:
    return "s" in record and not isinstance(record["s"], str | int | float)


def read_anyplace(text: bytes, context: Context) -> Scans:
    context.note("format", "Anyplace log")
    rows = split(text, " ", dict.fromkeys(_ANYPLACE_FIELDS, pl.String), quote_char=None, comment_prefix="#")
    rows = rows.filter(rows["time_ms"].is_not_null())
    context.skip("damaged record", rows["floor"].null_count())
    own = replace(context.plain(), notes=context.notes)
    return table_scans(Table.of(rows.drop_nulls("floor"), own))
