"""Text logs in which each line is a record of some kind."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats
from radiotread.core.walk import Series
from radiotread.formats.context import Context
from radiotread.formats.recordings.assembly import series
from radiotread.formats.table import split

DAMAGED = "damaged record"
_FIELDS = 10
_SCHEMA = {str(i): pl.String for i in range(_FIELDS)}


@dataclass(frozen=True, eq=False)
class Log:
    """The lines of each kind, with fields named "0", "1" and so on."""

    kinds: dict[str, pl.DataFrame]
    context: Context

    @classmethod
    def parse(cls, text: bytes, separator: str, kind_field: str, comment: str, context: Context) -> Self:
        lines = split(text, separator, _SCHEMA, quoted=False, comment=comment)
        if not text.endswith(b"\n") and len(lines) and _cut_short(lines, kind_field):
            context.skip("last line cut short")
            lines = lines[:-1]
        kinds = {kind: rows for (kind,), rows in lines.partition_by(kind_field, as_dict=True).items()}
        if (kindless := kinds.pop(None, None)) is not None:
            context.skip(DAMAGED, len(kindless) - kindless["0"].null_count())
        return cls(kinds, context)

    def take(self, kind: str) -> pl.DataFrame:
        """The lines of one kind, which then count as used."""
        rows = self.kinds.pop(kind, None)
        return pl.DataFrame(schema=_SCHEMA) if rows is None else rows

    def series(self, kind: str, time_field: int, *fields: int, ms_per_unit: float = 1) -> Series | None:
        rows = self.take(kind)
        values = np.column_stack([floats(rows[str(field)]) for field in (time_field, *fields)])
        return series(values[:, 0] * ms_per_unit, values[:, 1:], self.context)

    def close(self, sensors: tuple[str, ...]) -> None:
        """Count the lines that nobody took, but for those of motion sensors that were not asked for."""
        unused = sum(len(rows) for kind, rows in self.kinds.items() if kind not in sensors)
        self.context.skip("record of a type that is not used", unused)


def floats(field: pl.Series) -> Floats:
    """NaN for anything but a number that a log could hold."""
    values = field.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(values) < 1e15, values, np.nan)


def _cut_short(lines: pl.DataFrame, kind_field: str) -> bool:
    """Whether an unfinished last line is shorter than the one before it of its kind: -7 may be the start of -75."""
    alike = lines.filter(lines[kind_field] == lines[kind_field].tail(1)).tail(2).rows()
    if len(alike) < 2:
        return False
    before, last = ([(i, field) for i, field in enumerate(row) if field][-1] for row in alike)
    return last[0] < before[0] or ("." not in last[1] and len(last[1]) < len(before[1].partition(".")[0]))
