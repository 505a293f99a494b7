"""A table from any container, with a role for each column that has one."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.arrays import Bools, Floats, Ints
from radiotread.core.errors import RadiotreadError
from radiotread.formats import columns, files
from radiotread.formats.cells import numbers, texts
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.workbooks import sheet_as_text

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_BYTES = 1 << 16
_MANY_ROWS = 100
_WHOLE = {"time_ms": pl.Int64, "floor": pl.Int16, "rss_dbm": pl.Int16}
# A cell that shows the table to have decimal commas. Semicolons are chosen for that reason, so any comma will do.
_DECIMAL_COMMA = {
    ";": rb'(?m)(^|;)[ "]*-?[\d.]+,\d+[ "]*(;|\r?$)',
    "\t": rb"(?m)(^|\t)-?[\d.]+,(\d\d?|\d{4,})(\t|\r?$)",
}
_QUOTED_DECIMAL_COMMA = rb'"-?\d[\d.]*,(\d\d?|\d{4,})"'
# A negative number, which no header has.
_READING = re.compile(r'(^|[:,;\t|])[ "]*([-\u2212]\d+(\.\d+)?|\(\d+(\.\d+)?\))[ "]*($|[,;\t|])')
_REMARK = r"(?i)^(#[^\t]*(\t[^\t\d]*)*|```\s*|(total|sum)\t.*|([(\[]?(dbm?|ms?|s|deg|°|m/s|-)[)\]]?|\s)+)$"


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
        headers = _named(frame.columns, context)
        # Categories may be shared with other columns, and `coded` takes each one for a value of this column.
        frame = frame.cast({pl.Categorical: pl.String})
        return cls(frame.rename(dict(zip(frame.columns, headers, strict=True))), headers, context)

    @classmethod
    def parse(cls, data: bytes, context: Context) -> Self:
        """From the bytes of a Parquet, xlsx or delimited text file."""
        if data.startswith(files.PARQUET):
            context.note("format", "Parquet")
            frame = pl.scan_parquet(io.BytesIO(data))
            limits.check(frame.select(pl.len()).collect().item() * len(frame.collect_schema()), limits.CELLS, "cells")
            return cls.of(frame, context)
        if data.startswith(files.ZIP):
            return cls.delimited(sheet_as_text(data, context), context)
        return cls.delimited(files.utf8(data), context)

    @classmethod
    def delimited(cls, text: bytes, context: Context, whole: Path | None = None) -> Self:
        """From UTF-8 text, which need only be the start of a file if the `whole` is given."""
        line, separator, written = _header(text, context)
        context.note("format", f"table separated by {_SEPARATORS[separator]}, with its header on line {line + 1}")
        return cls.body(text, separator, written, context, skip_lines=line + 1, whole=whole)

    @classmethod
    def body(
        cls,
        text: bytes,
        separator: str,
        written: Sequence[str],
        context: Context,
        *,
        skip_lines: int = 0,
        whole: Path | None = None,
    ) -> Self:
        """From the lines below a header."""
        headers = _named(written, context)
        # Short rows are filled out, so bytes do not bound cells. The start of a file gives an estimate of its rows,
        # and the parser stops at the limit in case that is low.
        rows = text.count(b"\n") * (whole.stat().st_size // len(text) if whole else 1)
        limits.check(rows * len(headers), limits.CELLS, "cells")
        # Where every column is an emitter, a blank row is a scan that heard nothing.
        bare = all(map(str.isdigit, headers))
        text = text.rstrip(b"\r\n") + b"\n" if bare else text
        parse = partial(split, whole or text, separator, skip_lines=skip_lines, n_rows=limits.CELLS // len(headers) + 1)
        decimal_comma = bool(re.search(_DECIMAL_COMMA.get(separator, _QUOTED_DECIMAL_COMMA), text[:_SAMPLE_BYTES]))
        if decimal_comma:
            context.note("numbers", "with decimal commas")
        schema: dict[str, Any] = dict.fromkeys([*headers, "beyond"], pl.String)
        typed = {} if decimal_comma else {name: _dtype(name, header) for name, header in headers.items()}
        try:  # Numbers parse fastest in place, but then one that is oddly written stops the parser.
            first = split(text[:_SAMPLE_BYTES].rpartition(b"\n")[0], separator, schema, skip_lines=skip_lines)
            whole_numbers = {name: dtype for name, dtype in _WHOLE.items() if _is_whole(first, name)}
            cells = parse(schema | typed | whole_numbers | {"beyond": pl.Boolean})  # which takes next to no room
        except pl.exceptions.ComputeError:
            cells = parse(schema)
        limits.check(len(cells) * len(headers), limits.CELLS, "cells")
        if cells["beyond"].null_count() < len(cells) and len(long := np.flatnonzero(texts(cells["beyond"]))):
            line = skip_lines + 1 + long[0]
            raise RadiotreadError(f"line {line} has more cells than the header: quote cells that hold {separator!r}")
        table = cls(cells.drop("beyond"), headers, context, decimal_comma)
        return table if bare else table._without_filler()

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, role: str) -> bool:
        return role in self.headers

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, cells=self.cells[rows])

    @property
    def others(self) -> list[str]:
        """The columns that have no role."""
        return [name for name in self.headers if name.isdigit()]

    def numbers(self, name: str) -> Floats:
        """NaN where a cell holds no number."""
        return numbers(self.cells[name], self.headers[name], self.decimal_comma)

    def texts(self, role: str) -> Any:
        """Empty where a cell is blank or the column absent."""
        return texts(self.cells[role]) if role in self else np.full(len(self), "", object)

    def filled(self, role: str) -> Bools:
        """Whether each cell holds anything at all."""
        if role in self and self.cells[role].dtype.is_numeric():
            return self.cells[role].is_not_null().to_numpy()
        return np.asarray(self.texts(role) != "")

    def require(self, *roles: str) -> None:
        if missing := [role for role in roles if role not in self]:
            found = ", ".join(repr(header[:30]) for header in islice(self.headers.values(), 12))
            raise Unrecognised(f"no column for {' or '.join(missing)} among {found}: name it with the columns option")

    def describe(self, used: Sequence[str]) -> None:
        """Note which column became what."""
        for role in filter(self.__contains__, used):
            if not role.isdigit():
                self.context.note(f"column {self.headers[role]}", role)
        if unused := sorted(set(self.headers) - set(used), key=self.cells.columns.index):
            self.context.note("columns not used", ", ".join(self.headers[name] or "(no name)" for name in unused))

    def _without_filler(self) -> Self:
        """Without empty rows, comments, a row of units or of totals, and the header's repeats in joined files."""
        name, header = next(iter(self.headers.items()))
        odd, first = pl.col(name).is_null(), pl.col(name).cast(pl.String)
        if not self.cells[name].dtype.is_numeric():
            odd |= (first == header) | (first < "$")  # blanks and # sort before $
        suspect = self.cells.lazy().select(odd).collect().to_series().to_numpy(writable=True)
        suspect[:1] = suspect[-1:] = True
        cells = self.cells[np.flatnonzero(suspect)].cast(pl.String)
        lines = cells.select(pl.concat_str(pl.all().fill_null(""), separator="\t")).to_series().str.strip_chars(" ")
        empty = lines.str.strip_chars() == ""
        repeat = lines.str.replace_all(" *\t *", "\t") == "\t".join(self.headers.values())
        remark = ~empty & (repeat | lines.str.contains(_REMARK))
        if not (empty | remark).any():
            return self
        self.context.skip("comment, units, totals or repeated header", remark.sum())
        suspect[suspect] = (empty | remark).to_numpy()
        return replace(self, cells=self.cells.filter(~suspect))


def split(text: bytes | Path, separator: str, schema: Mapping[str, Any], **options: Any) -> pl.DataFrame:
    """Lines as rows. Cells that a line lacks are null, and those past the schema's are dropped."""
    return pl.read_csv(
        text.absolute() if isinstance(text, Path) else text,
        glob=False,
        has_header=False,
        separator=separator,
        schema=schema,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        **options,
    )


def _dtype(name: str, header: str) -> Any:
    if name in ("rss_dbm", "age_ms") or (name.isdigit() and columns.names_emitter(header)):
        return pl.Float32
    if name in ("x_m", "y_m", "lat", "lon"):
        return pl.Float64
    return pl.Categorical(pl.Categories.random()) if name == "emitter" else pl.String


def _is_whole(cells: pl.DataFrame, name: str) -> bool:
    return name in cells and len(cells) > _MANY_ROWS and bool(cells[name].str.contains(r"^-?\d+$").all())


def _named(written: Sequence[str], context: Context) -> dict[str, str]:
    limits.check(len(written), limits.COLUMNS, "columns")
    context.seen.update(map(columns.key, written))
    roles = {column: role for role, column in columns.roles(written, context.columns).items()}
    return {roles.get(column, str(column)): header.strip() for column, header in enumerate(written)}


def _header(text: bytes, context: Context) -> tuple[int, str, list[str]]:
    """The number, separator and cells of the early line that has the most known names."""
    best: tuple[tuple[int, int], int, str, list[str]] = ((-1, 0), 0, ",", [])
    for number, raw in enumerate(islice(io.BytesIO(text), columns.TITLE_LINES)):
        line = raw.decode(errors="replace").strip("\r\n").replace("\r", " ")
        if _READING.search(line):
            continue
        for separator in _SEPARATORS:
            if separator == " " and (best[0][0] > 1 or re.search("[,;\t|]", line)):
                continue
            limits.check(line.count(separator), limits.COLUMNS, "columns")
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
            except csv.Error:
                continue
            known = sum(columns.is_known(cell, context.columns) for cell in set(cells) if cell)
            # A sentence in a title may well hold words such as "floor" and "time".
            score = (known, len(cells)) if separator != " " or known == len(cells) else (0, 0)
            if cells and score > best[0]:
                best = (score, number, separator, cells)
        if best[0][0] > 8:
            break
    if not best[3]:
        raise Unrecognised("it has no header: add a line that names the columns" if text.strip() else "it is empty")
    return best[1:]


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
