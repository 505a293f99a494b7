"""Delimited text to a table: its header, its separator and the lines that are not rows."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.tables import columns
from radiotread.formats.tables.cells import texts
from radiotread.formats.tables.table import Table, named

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_BYTES, _COUNTED_BYTES = 1 << 16, 1 << 20
_MANY_ROWS = 100
_WHOLE = {"time_ms": pl.Int64, "floor": pl.Int16, "rss_dbm": pl.Int16}
# A cell that shows the table to have decimal commas. Semicolons are chosen for that reason, so any comma will do.
_DECIMAL_COMMA = {
    ";": rb'(?m)(^|;)[ "]*-?[\d.]+,\d+[ "]*(;|\r?$)',
    "\t": rb"(?m)(^|\t)-?[\d.]+,(\d\d?|\d{4,})(\t|\r?$)",
}
_QUOTED_DECIMAL_COMMA = rb'"-?\d[\d.]*,(\d\d?|\d{4,})"'
# A negative number, which no header has.
_READING = re.compile(r'(^|[:,;\t|])[ "]*([-\u2212]\d+(\.\d+)?|\(\d+(\.\d+)?\))[ "]*($|[,;\t|}\]])')
_NUMBERS = re.compile(r'(?!(\d{12}\b\W*)+$)[-+.,;|"\seE]*\d[-+.,;|"\seE\d]*')  # but for addresses
_REMARK = r"(?i)^(#[^\t]*(\t[^\t\d]*)*|```\s*|(total|sum)\t.*|([(\[]?(dbm?|ms?|s|min|deg|°|m/s|-)[)\]]?|\s)+)$"


def delimited(text: bytes, context: Context, whole: Path | None = None) -> Table:
    """From UTF-8 text, which need only be the start of a file if the `whole` is given."""
    return Parser.under_header(text, context).table(whole or text, context)


class Parser:
    """Parses one file, whole or block by block. How the file is written is told from its `start`."""

    def __init__(self, start: bytes, separator: str, written: Sequence[str], context: Context, above: int = 0) -> None:
        """`written` names the columns, and `above` counts the lines before the first row."""
        self._separator, self._above, self._rows, self._started = separator, above, 0, False
        self._headers = named(written, context)
        self._lines_a_byte = start.count(b"\n", 0, _COUNTED_BYTES) / max(1, min(len(start), _COUNTED_BYTES))
        sample = start[:_SAMPLE_BYTES]
        self._decimal_comma = bool(re.search(_DECIMAL_COMMA.get(separator, _QUOTED_DECIMAL_COMMA), sample))
        self._as_text: dict[str, Any] = dict.fromkeys([*self._headers, "beyond"], pl.String)
        self._whole: dict[str, Any] = {}
        if self._decimal_comma:
            context.note("numbers", "with decimal commas")
        if len(start) > len(sample):
            with suppress(pl.exceptions.ComputeError):  # the sample may end within quotes
                first = split(sample.rpartition(b"\n")[0], separator, self._as_text, skip_lines=above)
                self._whole = {name: dtype for name, dtype in _WHOLE.items() if _is_whole(first, name)}

    @classmethod
    def under_header(cls, start: bytes, context: Context) -> Self:
        line, separator, written = _header(start, context)
        context.note("format", f"table separated by {_SEPARATORS[separator]}, with its header on line {line + 1}")
        return cls(start, separator, written, context, above=line + 1)

    def table(self, text: bytes | Path, context: Context, last: bool = True) -> Table:
        """The rows of the file's next lines."""
        first = not self._rows
        # Where every column is an emitter, a blank row is a scan that heard nothing.
        bare = all(map(str.isdigit, self._headers))
        if bare and last:
            text = (text.read_bytes() if isinstance(text, Path) else text).rstrip(b"\r\n") + b"\n"
        cells = self._cells(text, 0 if self._started else self._above)
        self._started = True
        if cells["beyond"].null_count() < len(cells) and len(long := np.flatnonzero(texts(cells["beyond"]))):
            raise RadiotreadError(
                f"line {self._above + self._rows + long[0] + 1} has more cells than the header: "
                f"quote cells that hold {self._separator!r}"
            )
        self._rows += len(cells)
        cells = cells.drop("beyond")
        cells = cells if bare else self._without_filler(cells, context, first, last)
        return Table(cells, self._headers, context, self._decimal_comma)

    def _cells(self, text: bytes | Path, skip_lines: int) -> pl.DataFrame:
        # Short rows are filled out, so bytes do not bound cells. The start of the file gives an estimate of its rows,
        # and the parser stops at the limit in case that is low.
        width = len(self._headers)
        data = np.memmap(text, mode="r") if isinstance(text, Path) else np.frombuffer(text, np.uint8)
        limits.check(int(self._lines_a_byte * len(data)) * width, limits.cells(), "cells")
        opens_quote = bytes(data[-2:]) in (f'{self._separator}"'.encode(), b'\n"')
        if opens_quote and np.count_nonzero(data == ord('"')) % 2:  # polars would panic
            raise RadiotreadError("it ends just after an opening quote, so it was cut short")
        parse = partial(split, text, self._separator, skip_lines=skip_lines, n_rows=limits.cells() // width + 1)
        typed = {} if self._decimal_comma else {name: _dtype(name, header) for name, header in self._headers.items()}
        try:  # Numbers parse fastest in place, but then one that is oddly written stops the parser.
            cells = parse(self._as_text | typed | self._whole | {"beyond": pl.Boolean})  # which takes next to no room
        except pl.exceptions.ComputeError:
            cells = parse(self._as_text)
        limits.check(len(cells) * width, limits.cells(), "cells")
        return cells

    def _without_filler(self, cells: pl.DataFrame, context: Context, first: bool, last: bool) -> pl.DataFrame:
        """Without empty rows, comments, a row of units or of totals, and the header's repeats in joined files."""
        name, header = next(iter(self._headers.items()))
        odd, opening = pl.col(name).is_null(), pl.col(name).cast(pl.String)
        if "rss_dbm" in cells and cells["rss_dbm"].dtype.is_numeric():  # which is quicker to see that a row lacks
            odd = pl.col("rss_dbm").is_null()
        elif not cells[name].dtype.is_numeric():
            odd |= (opening == header) | (opening < "$")  # blanks and # sort before $
        suspect = cells.lazy().select(odd).collect().to_series().to_numpy(writable=True)
        suspect[:1] |= first
        suspect[-1:] |= last
        if not suspect.any():
            return cells
        rows = cells[np.flatnonzero(suspect)].cast(pl.String)
        lines = rows.select(pl.concat_str(pl.all().fill_null(""), separator="\t")).to_series().str.strip_chars(" ")
        empty = lines.str.strip_chars() == ""
        repeat = lines.str.replace_all(" *\t *", "\t") == "\t".join(self._headers.values())
        remark = ~empty & (repeat | lines.str.contains(_REMARK))
        if not (empty | remark).any():
            return cells
        context.skip("comment, units, totals or repeated header", remark.sum())
        suspect[suspect] = (empty | remark).to_numpy()
        return cells.filter(~suspect)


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
    return name in cells and len(cells) > _MANY_ROWS and bool(cells[name].str.contains(r"^(0|-?[1-9]\d*)$").all())


def _header(text: bytes, context: Context) -> tuple[int, str, list[str]]:
    """The number, separator and cells of the early line that has the most known names."""
    best: tuple[tuple[int, int], int, str, list[str]] = ((-1, 0), 0, ",", [])
    for number, raw in enumerate(islice(io.BytesIO(text), columns.TITLE_LINES)):
        line = raw.decode(errors="replace").strip("\r\n").replace("\r", " ")
        if _READING.search(line) or _NUMBERS.fullmatch(line):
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
