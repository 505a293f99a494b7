"""Published sets that are a matrix without a header, with its labels and times in files beside it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Floats
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats import files
from radiotread.formats.context import Context, naming
from radiotread.formats.scans.memory import numbered_emitters
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.delimited import Parser
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import MS_PER

_CELL = '(?:["(]?[-+.\\deE\u2212]+[")]?|NaN|nan|(?=[,;\t\r\n]))'
SIGNATURE = re.compile(rf"\A\s*+(?=.*\d){_CELL}(?:[,;\t ] *{_CELL})++\r?(\n|\Z)".encode())
_COMPANIONS = {
    **dict.fromkeys(("coordinates", "coords"), ("x_m", "y_m", "z_m")),
    "crd": ("x_m", "y_m", "floor"),
    **dict.fromkeys(("date", "timestamps", "tms"), ("timestamp",)),
    "device": ("device",),
    "ids": ("scan_id",),
}
_LONGEST_SCAN_MS = 30_000


def companions(path: Path) -> dict[Path, tuple[str, ...]]:
    """The files named like this one, but for another word in place of "rss", and the columns that each holds."""
    if not (found := re.fullmatch(r"(.*)(rss(?:is?)?)(.*)", path.name, re.IGNORECASE)):
        return {}
    beside = {
        next(filter(Path.is_file, (path.with_name(found[1] + spelt + found[3]) for spelt in spellings)), None): roles
        for word, roles in _COMPANIONS.items()
        for spellings in [(word, word.upper(), word.title())]
    }
    return {other: roles for other, roles in beside.items() if other}


def read_matrix(text: bytes, path: Path, context: Context) -> Scans:
    """A matrix without a header, and its companions row for row."""
    context.note("format", "matrix without a header; emitters are named by their column")
    table = _headerless(text, None, context)
    frame = table.cells.rename(table.headers)
    for companion, roles in companions(path).items():
        with naming(companion.name):
            beside = _companion(files.utf8(files.contents(companion), context), roles, context)
            if len(beside) != len(frame):
                raise RadiotreadError(f"it has {len(beside)} rows for {len(frame)} scans")
        context.note("companion", companion.name)
        frame = frame.with_columns(beside)
    if "time_ms" in frame:
        context = replace(context, options=context.options | {"time_format": "ms"})
    return table_scans(replace(Table.of(frame, context), decimal_comma=table.decimal_comma))


def _companion(text: bytes, roles: tuple[str, ...], context: Context) -> pl.DataFrame:
    if roles == ("timestamp",) and SIGNATURE.match(text) and (width := _width(text, _separator(text))) > 2:
        times = _headerless(text, tuple(f"time of {column}" for column in range(width)), context)
        matrix = np.column_stack([times.numbers(name) for name in times.headers])
        return pl.DataFrame({"time_ms": _scan_times_ms(matrix, context)}, nan_to_null=True)
    table = _headerless(text, roles, context)
    frame = table.cells.rename(table.headers)
    if "floor" in table and (table.numbers("floor") % 1 > 0).any():
        return frame.rename({"floor": "z_m"})
    return frame


def _scan_times_ms(times: Floats, context: Context) -> Floats:
    """From a time for each reading, with 0 for none. These count from a phone's boot, so their size tells no unit.
    It is the coarsest in which a scan, and the step to the next, usually take under half a minute."""
    times = np.where((times > 0) & (times < 1e20), times, np.nan)
    first, last = np.fmin.reduce(times, axis=1), np.fmax.reduce(times, axis=1)
    known = ~np.isnan(last)
    if (unit := context.options.get("time_format")) not in MS_PER:
        spans = (last - first)[known], np.abs(np.diff(last[known]))
        usual = max((np.median(span) for span in spans if len(span)), default=0)
        unit = next((unit for unit, ms in MS_PER.items() if usual * ms <= _LONGEST_SCAN_MS), "ns")
    context.note("times of readings", f"in {unit}; a scan has the time of its last")
    time_ms: Floats = np.round(last * MS_PER[str(unit)], 3)
    return time_ms


def _first_line(text: bytes) -> bytes:
    return text.lstrip().partition(b"\n")[0].rstrip(b"\r")


def _separator(text: bytes) -> str:
    return next((mark for mark in ";\t," if mark.encode() in _first_line(text)), " ")


def _width(text: bytes, separator: str) -> int:
    return _first_line(text).count(separator.encode()) + 1


def _headerless(text: bytes, names: tuple[str, ...] | None, context: Context) -> Table:
    separator = "|" if names and len(names) == 1 else _separator(text)
    width = _width(text, separator)
    width -= bool(names and width > len(names) and _first_line(text).endswith(separator.encode()))
    limits.check(width, limits.COLUMNS, "columns")
    if names and width > len(names):
        raise RadiotreadError(f"it has {width} columns, where {len(names)} were expected")
    written = numbered_emitters(width) if names is None else names[:width]
    own = context.plain()
    return Parser(text, separator, written, own).table(text, own)
