"""Scans that each hold a list of readings: in JSON of any depth, or in a cell of a table."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from radiotread.core.arrays import Ints
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import cleaned
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.scans.described import described
from radiotread.formats.scans.grouping import PER_SCAN
from radiotread.formats.scans.reading_rows import heard_in
from radiotread.formats.tables import columns
from radiotread.formats.tables.cells import BLANKS, as_number
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

Row = dict[str, Any]
# An x within one of these is a position. Within anything else, such as an acceleration, it keeps its parent's name.
_PLACES = re.compile(
    r"pose|pos|position|loc|location|coords?|coordinates?|xy|point|gps|label|(ground)?truth|meta(data)?"
)
_RADIOS = re.compile(r"(bluetooth|ble|bt|i?beacon|eddystone).*|wi?fi.*|wlan.*")
_SCAN, _STAMP = "ofscan", "stampus"  # the readings' own columns
_DEEPEST = 8
_LONGEST_CELL = 1_000_000


@dataclass
class _Scan:
    known: Row = field(default_factory=dict)
    lists: dict[str, list[Row]] = field(default_factory=dict)  # by the name that they stand under


def is_nested(record: Row) -> bool:
    return any(isinstance(value, dict | list) for value in record.values())


def holds_readings(record: Row, context: Context) -> bool:
    return any(any(scan.lists.values()) for scan in _scans_in(record, {}, context, 0))


def json_scans(records: Sequence[Row], context: Context) -> Scans | Table:
    """A table, if the lists turn out to be rows of many scans."""
    scans = [scan for record in records for scan in _scans_in(record, {}, context, 0)]
    outer = Table.of_rows([scan.known for scan in scans], context)
    if not any(any(scan.lists.values()) for scan in scans):
        if "rss_dbm" in outer or any(map(columns.names_emitter, outer.headers.values())):
            return outer
        raise Unrecognised(
            f"its JSON holds no list of readings, such as {{bssid, rssi}}: if it has them under other names, "
            f"{columns.advice('emitter', 'rss_dbm')}"
        )
    lists = [scan.lists for scan in scans]
    inner = _readings(lists, context)
    if "receiver" in outer or any(role in inner for role in ("scan_id", "x_m", "lat", "room")) or _repeats(inner):
        shared = [_with_roles(scan.known, context) for scan in scans]
        rows = [known | row for known, own in zip(shared, lists, strict=True) for rows in own.values() for row in rows]
        return Table.of_rows(rows, context)
    return _joined(outer, inner, lists)


def lists_in_cells(table: Table) -> list[dict[str, list[Row]]]:
    """Each row's readings, by header, where cells hold them as JSON, as Python prints them, or as Parquet's lists."""
    found: dict[str, list[list[Row]]] = {}
    for name, dtype in table.cells.schema.items():
        if name in PER_SCAN or dtype.is_numeric() or ("emitter" in table and "rss_dbm" in table):
            continue
        cells, header = table.cells[name], table.headers[name]
        if dtype.is_nested() or (dtype == pl.String and cells.str.contains(r"^\s*(\[\s*[\[({]|\{\s*['\"])").any()):
            values = [_parsed(cell) for cell in cells.to_list()]
            lists = [_as_readings(header, value, table.context) for value in values]
            if any(lists):
                table.context.skip("damaged list of readings", sum(own is None for own in lists))
                found[header] = [own or [] for own in lists]
    return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]


def cell_scans(table: Table, lists: list[dict[str, list[Row]]]) -> Scans:
    outer = table.without(*(name for name, header in table.headers.items() if header in lists[0]))
    return _joined(outer, _readings(lists, table.context), lists)


def _readings(lists: list[dict[str, list[Row]]], context: Context) -> Table:
    """A row for each reading. Lists may differ in what they call a role, so each is keyed by its roles."""
    rows = []
    for scan, own in enumerate(lists):
        for name, listed in own.items():
            radio = (found := _RADIOS.fullmatch(columns.key(name))) and ("ble" if found[1] else "wifi")
            for reading in listed:
                roles = _roles(tuple(reading), tuple(context.columns.items()))
                row = {_SCAN: scan, "radio": radio} | {role: reading[header] for role, header in roles.items()}
                if "frequency_mhz" in reading or "capabilities" in reading:  # Android's, stamped in µs since boot
                    row[_STAMP] = row.pop("time_ms", None)
                rows.append(row)
            context.seen.update(map(columns.key, listed[0] if listed else ()))
    return replace(Table.of_rows(rows, context.plain()), context=context)


def _joined(outer: Table, inner: Table, lists: list[dict[str, list[Row]]]) -> Scans:
    context = outer.context
    names = dict.fromkeys(name for own in lists for name, rows in own.items() if rows)
    context.note("layout", f"nested: each scan lists its readings under {', '.join(names)}")
    outer.describe(PER_SCAN)
    if "emitter" not in inner:
        raise Unrecognised(f"the readings under {', '.join(names)} name no emitter: {columns.advice('emitter')}")
    scan = _scan_of(inner)
    heard, time_ms = heard_in(inner), times_ms(outer)
    if "age_ms" not in inner and (stamps := inner.headed(_STAMP)):
        np.fmax.at(newest_us := np.full(len(outer), np.nan), scan, stamps_us := inner.numbers(stamps))
        heard = replace(heard, age_ms=(newest_us[scan] - stamps_us) / 1000)
    if "time_ms" in inner and np.isnan(time_ms).all():
        np.fmax.at(time_ms, scan, times_ms(inner))
    return cleaned(heard, scan, len(outer), context, **described(outer, time_ms))


def _scan_of(inner: Table) -> Ints:
    return inner.numbers(inner.headed(_SCAN) or "").astype(np.int64)


def _repeats(inner: Table) -> bool:
    """Whether lists hold their emitters several times over, at times of their own."""
    if "time_ms" not in inner or "emitter" not in inner:
        return False
    return 2 * inner.cells.select("emitter", scan=_scan_of(inner)).n_unique() <= len(inner)


def _scans_in(record: Row, inherited: Row, context: Context, depth: int) -> Iterator[_Scan]:
    """The record as one scan, or else the scans that it lists, which share its fields."""
    scan, children = _Scan(), list[Row]()

    def take(fields: Row, path: str, level: int) -> None:
        for name, value in fields.items():
            if not isinstance(value, dict | list):
                plain = not path or _PLACES.fullmatch(columns.key(path.split(".")[-2]))
                scan.known[name if plain and name not in scan.known else path + name] = value
            elif level > _DEEPEST:
                continue
            elif (readings := _as_readings(name, value, context)) is not None:
                scan.lists[path + name if name in scan.lists else name] = readings
            elif isinstance(value, dict):
                take(value, f"{path}{name}.", level + 1)
            elif all(isinstance(item, dict) for item in value):
                children.extend(value)
            elif _PLACES.fullmatch(columns.key(name)) and len(value) in (2, 3):
                take(dict(zip("xyz", value, strict=False)), f"{path}{name}.", level + 1)

    take(record, "", depth)
    scan.known = inherited | scan.known
    shared = _with_roles(scan.known, context) if children else {}
    below = [each for child in children for each in _scans_in(child, shared, context, depth + 1)]
    if any(scan.lists.values()) or not any(
        any(each.lists.values()) or any(map(columns.names_emitter, each.known)) for each in below
    ):
        yield scan
    else:
        yield from below


def _with_roles(fields: Row, context: Context) -> Row:
    """Only these are handed down, so that what is held grows no faster than the file."""
    names = list(fields)
    return {names[place]: fields[names[place]] for place in columns.roles(names, context.columns).values()}


def _as_readings(name: str, value: Any, context: Context) -> list[Row] | None:
    """From a list of objects or of pairs, or from a mapping of emitters. None if it is something else."""
    if isinstance(value, list | tuple) and value and all(isinstance(x, list | tuple) and len(x) == 2 for x in value):
        value = {first: second for first, second in value if isinstance(first, str)} or None
    if isinstance(value, Mapping):
        chosen = tuple(context.columns.items())
        if not value or _roles(tuple(map(str, value)), chosen).keys() & {"x_m", "lat", "rss_dbm", "time_ms"}:
            return None if value else []
        if all(isinstance(item, dict) for item in value.values()):
            value = [{"emitter": emitter} | item for emitter, item in value.items()]
        elif _RADIOS.fullmatch(columns.key(name)) or all(
            columns.names_emitter(str(emitter)) or as_number(dbm) <= -10 for emitter, dbm in value.items()
        ):
            value = [{"emitter": emitter, "rss_dbm": dbm} for emitter, dbm in value.items()]
            return None if any(map(is_nested, value)) else value
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    for item in value:
        roles = _roles(tuple(item), tuple(context.columns.items()))
        if "rss_dbm" in roles and not isinstance(item[roles["rss_dbm"]], dict | list):
            # Cell towers have a strength, but no address.
            return value if "emitter" in roles or not re.search("cell|tower", name.lower()) else []
    return None if value else []


@lru_cache(256)
def _roles(names: tuple[Any, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    """The name that has each role among a reading's fields."""
    written = list(map(str, names))
    roles = {role: names[place] for role, place in columns.roles(written, dict(chosen)).items()}
    if "emitter" not in roles:
        keys = {columns.key(text): name for text, name in zip(written, names, strict=True)}
        if (other := roles.pop("receiver", keys.get("id"))) is not None:
            return _roles(names, (*chosen, ("emitter", str(other)))) if ("emitter", str(other)) not in chosen else roles
    return roles


def _parsed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return [] if cell is None else cell
    if len(cell) < 9 and cell.strip().lower() in BLANKS:
        return []
    for parse in (json.loads, ast.literal_eval) if len(cell) <= _LONGEST_CELL else ():
        try:
            return parse(cell.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            continue
    return None
