"""Text logs in which each line is a record of some kind."""

import re

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats, Ints
from radiotread.core.walk import Series
from radiotread.formats.cleaning import coded
from radiotread.formats.context import Context
from radiotread.formats.recordings.assembly import series
from radiotread.formats.tables.delimited import split

_PADDING = re.compile(rb"(?<![ \t])[ \t]++(?=\r?\n)")
_NO_RECORD = re.compile(rb"(?:\A|\n)(?=[#%]|[ \t\r]*\n)")
_OPENING_COMMENTS = re.compile(rb"(?:[#%].*\n|\r?\n)*+")


class Log:
    """A log's fields, numbered from 0, for readers to take kind by kind."""

    def __init__(self, text: bytes, separator: str, layout: str, context: Context) -> None:
        """`layout` has a letter for each field: k for the kind, n if only wanted as a number, - if unwanted, else t."""
        kind_field, end = layout.index("k"), len(text)
        last_line = text.rfind(b"\n", 0, end - 2) + 1
        if text.startswith((b"#", b"%"), last_line):
            end = last_line
        elif _cut_short(text, separator.encode(), kind_field):
            context.skip("last line cut short")
            end = text.rfind(b"\n") + 1
        # Comments are cut off here, as having polars look for them slows it by half.
        start = opening.end() if (opening := _OPENING_COMMENTS.match(text)) else 0
        lines = _PADDING.sub(b"", text[start:end]) if _PADDING.search(text, start, start + 4096) else text[start:end]
        dtypes = {"k": pl.Categorical(pl.Categories.random()), "n": pl.Float64, "t": pl.String, "-": pl.String}
        schema = {str(i): dtypes[letter] for i, letter in enumerate(layout)}
        wanted = [i for i, letter in enumerate(layout) if letter != "-"]
        fields = split(lines, separator, schema, columns=wanted, quote_char=None, ignore_errors=True)
        self._fields = dict(zip(wanted, fields, strict=True))
        self._kind, self._kinds = coded(self._fields[kind_field])
        self._numbers: dict[int, Floats] = {}
        self._lines, self._taken = lines, 0
        self._context = context

    def take(self, kind: str) -> Ints:
        """The lines of one kind, which then count as used."""
        lines = np.flatnonzero(self._kind == self._kinds.index(kind)) if kind in self._kinds else np.zeros(0, int)
        self._taken += len(lines)
        return lines

    def texts(self, field: int, lines: Ints) -> pl.Series:
        return self._fields[field][lines]

    def numbers(self, field: int, lines: Ints) -> Floats:
        if field not in self._numbers:
            self._numbers[field] = floats(self._fields[field])
        return self._numbers[field][lines]

    def series(self, lines: Ints, time_field: int, *fields: int, ms_per_unit: float = 1) -> Series | None:
        values = np.column_stack([self.numbers(field, lines) for field in fields])
        return series((self.numbers(time_field, lines) * ms_per_unit).round(3), values, self._context)

    def close(self, sound_kind: str) -> None:
        """Count the lines that nobody took, but for comments and empty ones. `sound_kind` is a pattern."""
        sound = np.array([bool(re.fullmatch(sound_kind, kind)) for kind in self._kinds])[self._kind]
        self._context.skip("record of a type that is not used", sound.sum() - self._taken)
        if not sound.all():
            self._context.skip("damaged line", max(0, (~sound).sum() - len(_NO_RECORD.findall(self._lines))))


def floats(field: pl.Series) -> Floats:
    """NaN for anything but a number that a log could hold."""
    values = field.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(values) < 1e15, values, np.nan)


def _cut_short(text: bytes, separator: bytes, kind_field: int) -> bool:
    """Whether an unfinished last line is shorter than the one before it of its kind: -7 may be the start of -75."""
    end = text.rfind(b"\n")
    last = text[end + 1 :].split(separator)
    if len(last) <= kind_field + 1 or (at := text.rfind(last[kind_field] + separator, 0, max(end, 0))) < 0:
        return False
    before = text[text.rfind(b"\n", 0, at) + 1 : text.find(b"\n", at)].rstrip(b"\r").split(separator)
    return len(last) < len(before) or (b"." not in last[-1] and len(last[-1]) < len(before[-1].partition(b".")[0]))
