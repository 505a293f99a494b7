"""A table from any container, with a role for each column that has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, Self

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.tables import columns
from radiotread.formats.tables.cells import BLANKS, as_text, numbers, strings, texts


@dataclass(frozen=True, eq=False)
class Table:
    """A column of `cells` is named after its role, or else its place. `headers` has the names as they were written."""

    cells: pl.DataFrame
    headers: dict[str, str]
    context: Context
    decimal_comma: bool = False

    @classmethod
    def of(cls, frame: Any, context: Context) -> Self:
        """From a polars or pandas frame."""
        if not isinstance(frame, pl.DataFrame):
            frame = frame.collect() if isinstance(frame, pl.LazyFrame) else _from_pandas(frame)
        headers = named(frame.columns, context)
        # Categories may be shared with other columns, and `coded` takes each one for a value of this column.
        frame = frame.cast({pl.Categorical: pl.String})
        return cls(frame.rename(dict(zip(frame.columns, headers, strict=True))), headers, context)

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, Any]], context: Context) -> Self:
        """From JSON objects, whose keys are the headers."""
        names = list(dict.fromkeys(name for row in rows for name in row))
        limits.check(len(names) * len(rows), limits.cells() // 10, "cells in JSON")
        cells = {str(as_text(name)): [as_text(row.get(name)) for row in rows] for name in names} or {
            "": [None] * len(rows)
        }
        return cls.of(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), context)

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, role: str) -> bool:
        return role in self.headers

    def __getitem__(self, rows: Ints | slice) -> Self:
        return replace(self, cells=self.cells[rows])

    def after(self, earlier: Self) -> Self:
        """With some earlier rows of the same file on top."""
        ours = {name: dtype for name, dtype in self.cells.schema.items() if isinstance(dtype, pl.Categorical)}
        above = earlier.cells.cast({pl.Categorical: pl.String}).cast(pl.Schema(ours))
        return replace(self, cells=pl.concat([above, self.cells], how="vertical_relaxed"))

    @property
    def others(self) -> list[str]:
        """The columns that have no role."""
        return [name for name in self.headers if name.isdigit()]

    def headed(self, *keys: str) -> str | None:
        """The column without a role that has the first of some headers, as `columns.key` spells them."""
        others = {columns.key(self.headers[name]): name for name in self.others}
        return next((others[key] for key in keys if key in others), None)

    def recast(self, **roles: str) -> Self:
        """With some columns in other roles. One that had such a role is left without."""
        names = {name: role for role, name in roles.items()}
        spare = map(str, count(max(map(int, self.others), default=0) + 1))
        names |= {role: next(spare) for role in roles if role in self and role not in names}
        headers = {names.get(name, name): header for name, header in self.headers.items()}
        return replace(self, cells=self.cells.rename(names), headers=headers)

    def without(self, *names: str) -> Self:
        headers = {name: header for name, header in self.headers.items() if name not in names}
        return replace(self, cells=self.cells.drop(names, strict=False), headers=headers)

    def numbers(self, name: str) -> Floats:
        """NaN where a cell holds no number."""
        return numbers(self.cells[name], self.headers[name], self.decimal_comma, self.context)

    def counted_numbers(self, name: str, meaning: str) -> Floats:
        """As `numbers`, and cells that hold something else are counted as left out."""
        values = self.numbers(name)
        if not self.cells[name].dtype.is_numeric():
            text = strings(self.cells[name]).filter(np.isnan(values)).str.strip_chars().str.to_lowercase()
            self.context.skip(f"{meaning} that is not a number", (~text.is_in(BLANKS)).sum())
        return values

    def texts(self, role: str) -> Any:
        """Empty where a cell is blank or the column absent."""
        return texts(self.cells[role]) if role in self else np.full(len(self), "", object)

    def filled(self, role: str) -> Bools:
        """Whether each cell holds anything at all."""
        if role in self and self.cells[role].dtype.is_numeric():
            return self.cells[role].is_not_null().to_numpy()
        return np.asarray(self.texts(role) != "")

    def require(self, *roles: str, nameable: bool = True) -> None:
        """The columns option cannot reach a table whose headers are fixed by its format."""
        if missing := [role for role in roles if role not in self]:
            found = ", ".join(repr(header[:30]) for header in islice(self.headers.values(), 12))
            advice = f": {columns.advice(*missing)}" * nameable
            raise Unrecognised(f"no column for {' or '.join(missing)} among {found}{advice}")

    def describe(self, used: Sequence[str]) -> None:
        """Note which column became what."""
        for role in filter(self.__contains__, used):
            if not role.isdigit():
                self.context.note(f"column {self.headers[role]}", role)
        if unused := sorted(set(self.headers) - set(used), key=self.cells.columns.index):
            self.context.note("columns not used", ", ".join(self.headers[name] or "(no name)" for name in unused))


def named(written: Sequence[str], context: Context) -> dict[str, str]:
    """The `headers` of a table."""
    limits.check(len(written), limits.COLUMNS, "columns")
    context.seen.update(map(columns.key, written))
    roles = {column: role for role, column in columns.roles(written, context.columns).items()}
    return {roles.get(column, str(column)): header.strip() for column, header in enumerate(written)}


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column through NumPy, as polars' own conversion needs pyarrow."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    if not frame.columns.is_unique:
        raise RadiotreadError("two columns have the same name: rename one")

    def converted(column: Any) -> pl.Series:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
            return pl.Series(column.to_numpy(), nan_to_null=True)
        return pl.Series(column.astype(str).to_numpy(object, na_value="").tolist(), dtype=pl.String).set(
            pl.Series(column.isna().to_numpy()), None
        )

    return pl.DataFrame({str(name): converted(column) for name, column in frame.items()})
