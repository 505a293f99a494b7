"""A table from any container, with a role for each column that has one."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_TITLE_LINES = 50


@dataclass(frozen=True, eq=False)
class Table:
    """A column of `cells` is named after its role, or else its place. `headers` has the names as they were written."""

    cells: pl.DataFrame
    headers: dict[str, str]
    context: Context
    decimal_comma: bool = False  # whether 1,234 is a little over one

    @classmethod
    def of(cls, frame: Any, context: Context) -> Self:
        """From a polars or pandas frame."""
        if not isinstance(frame, pl.DataFrame):
            frame = frame.collect() if isinstance(frame, pl.LazyFrame) else _from_pandas(frame)
        headers = _named(frame.columns, context)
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
            return cls.delimited(_sheet_as_text(data, context), context)
        return cls.delimited(files.utf8(data), context)

    @classmethod
    def delimited(cls, text: bytes, context: Context, whole: Path | None = None) -> Self:
        """From UTF-8 text, which need only be the start of a file if the `whole` is given."""
        line, separator, written = _header(text, context)
        context.note("format", f"table separated by {_SEPARATORS[separator]}, with its header on line {line + 1}")
        return cls.body(whole or text, separator, written, line + 1, context)

    @classmethod
    def body(
        cls, text: bytes | Path, separator: str, written: Sequence[str], skip_lines: int, context: Context
    ) -> Self:
        """From the lines below a header."""
        headers = _named(written, context)
        # Short rows are filled out, so bytes alone do not bound the cells of a wide table.
        if len(headers) * (text.stat().st_size if isinstance(text, Path) else len(text)) > 8 * limits.CELLS:
            lines = (text.read_bytes() if isinstance(text, Path) else text).count(b"\n")
            limits.check(len(headers) * lines, limits.CELLS, "cells")
        as_written = dict.fromkeys([*headers, "beyond"], pl.String)
        typed = {name: _dtype(name, header) for name, header in headers.items()}
        try:  # Numbers parse fastest in place, but then one that is oddly written stops the parser.
            cells = split(text, separator, as_written | typed, skip_lines=skip_lines)
        except pl.exceptions.ComputeError:
            cells = split(text, separator, as_written, skip_lines=skip_lines)
        if cells["beyond"].null_count() < len(cells) and texts(cells["beyond"]).any():
            row = skip_lines + 1 + int(np.flatnonzero(texts(cells["beyond"]))[0])
            raise RadiotreadError(f"line {row} has more cells than the header: quote cells that hold {separator!r}")
        table = cls(cells.drop("beyond"), headers, context, decimal_comma=separator == ";")
        return table._without_filler()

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
        """Without empty rows, comments, and the header's repeats where files were joined."""
        name, header = next(iter(self.headers.items()))
        odd, first = pl.col(name).is_null(), pl.col(name).cast(pl.String)
        if not self.cells[name].dtype.is_numeric():
            odd |= (first == header) | (first < "$")  # blanks and # sort before $
        found = self.cells.lazy().select(odd).collect().to_series()
        if not found.any():
            return self
        suspect: Bools = found.to_numpy()
        rows = self.cells.filter(suspect).select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
        filled = rows.select(pl.sum_horizontal(pl.all() != "")).to_series()
        remark = rows[name].str.starts_with("#") & (filled <= len(self.headers) // 2)
        repeat = rows.select(pl.all_horizontal(pl.col(n) == h for n, h in self.headers.items())).to_series()
        self.context.skip("comment or repeated header", (remark | repeat).sum())
        kept = ~suspect
        kept[suspect] = ~(remark | repeat | (filled == 0)).to_numpy()
        return replace(self, cells=self.cells.filter(kept))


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


def _named(written: Sequence[str], context: Context) -> dict[str, str]:
    limits.check(len(written), limits.COLUMNS, "columns")
    context.seen.update(map(columns.key, written))
    roles = {column: role for role, column in columns.roles(written, context.columns).items()}
    return {roles.get(column, str(column)): header.strip() for column, header in enumerate(written)}


def _header(text: bytes, context: Context) -> tuple[int, str, list[str]]:
    """The number, separator and cells of the early line that has the most known names."""
    best: tuple[tuple[int, int], int, str, list[str]] = ((-1, 0), 0, ",", [])
    for number, raw in enumerate(islice(io.BytesIO(text), _TITLE_LINES)):
        line = raw.decode(errors="replace").strip("\r\n").replace("\r", " ")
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
        raise Unrecognised("it is empty")
    return best[1:]


def _sheet_as_text(data: bytes, context: Context) -> bytes:
    """The sheet that looks most like a table of ours, as CSV, so that it takes the same path."""
    import fastexcel

    sheets = files.unzipped(data, lambda path: path.parent.name == "worksheets")
    if not sheets:
        raise Unrecognised("this zip file is not an xlsx workbook or a Sensor Logger recording: unpack it")
    for sheet in sheets.values():  # One far cell is enough to make the sheet's whole rectangle be allocated.
        places = pl.Series([sheet.decode(errors="replace")]).str.extract_all(r"""\sr=["'][A-Za-z]+\d+""")[0]
        letters = places.str.extract("([A-Za-z]+)[0-9]").str.to_uppercase().unique().to_list()
        width = max((int(name[:8], 36) for name in letters), default=0) // 2  # base 36 counts columns about twice
        height = places.str.extract(r"(\d+)").cast(pl.Float64).to_numpy().max(initial=0)
        limits.check(width * height, limits.CELLS // 10, "cells in a sheet")
    try:
        book = fastexcel.read_excel(data)
        frames = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars() for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise RadiotreadError(f"the workbook is damaged: {error}") from None

    def known(name: str) -> int:
        rows = frames[name].head(_TITLE_LINES).iter_rows()
        return max((sum(columns.is_known(cell, context.columns) for cell in row if cell) for row in rows), default=0)

    best, *others = sorted(frames, key=known, reverse=True)
    context.note("sheet", best)
    for name in others:
        if known(name) == known(best) > 1:
            raise RadiotreadError(f"sheets {best!r} and {name!r} both hold a table: save each as a file of its own")
        context.skip(f"sheet {name!r}", not frames[name].is_empty())
    return frames[best].write_csv(include_header=False).encode()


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
