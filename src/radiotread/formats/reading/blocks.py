"""A large file, cut into blocks of about equal size. Each has a context of its own, and says if it is the last."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context
from radiotread.formats.files import utf8
from radiotread.formats.tables.delimited import Parser
from radiotread.formats.tables.table import Table

CELL_BYTES = 8  # about what a cell takes in a text file
_JSON_GROWTH = 8  # how much more room than a table JSON takes, once parsed


def shape(frame: pl.LazyFrame) -> tuple[int, int]:
    return frame.select(pl.len()).collect().item(), len(frame.collect_schema())


def parquet_blocks(frame: pl.LazyFrame, context: Context) -> Iterator[tuple[Table, bool]]:
    context.note("format", "Parquet")
    rows, width = shape(frame)
    size = ceil(rows / ceil(rows * width * CELL_BYTES / limits.BATCH_BYTES))
    for start in range(0, rows, size):
        yield Table.of(frame.slice(start, size), context.fresh()), start + size >= rows


def delimited_blocks(path: Path, context: Context) -> Iterator[tuple[Table, bool]]:
    parser = None
    for text, own, last in _lines(path, limits.BATCH_BYTES, context, quoted=True):
        parser = parser or Parser.under_header(text, context)
        yield parser.table(text, own, last), last


def json_blocks(path: Path, context: Context) -> Iterator[tuple[bytes, Context, bool]]:
    return _lines(path, limits.BATCH_BYTES // _JSON_GROWTH, context, quoted=False)


def _lines(path: Path, most: int, context: Context, *, quoted: bool) -> Iterator[tuple[bytes, Context, bool]]:
    """Whole lines, as UTF-8. If cells may be `quoted`, a line break within quotes ends no block."""
    size, start = path.stat().st_size, 0
    with path.open("rb") as file:
        while start < size:
            step = (size - start) // ceil((size - start) / most)
            # Finding the end first saves joining, and so copying, the block.
            file.seek(start + step - 1)
            file.readline(most)
            end = file.tell()
            file.seek(start)
            lines = [file.read(end - start)]
            unclosed = quoted and b'"' in lines[0] and lines[0].count(b'"') % 2
            while unclosed and file.tell() < min(size, end + most):
                lines.append(file.readline(most))
                unclosed ^= lines[-1].count(b'"') % 2
            start = file.tell()
            if start < size and (unclosed or not lines[-1].endswith(b"\n")):
                raise RadiotreadError(f"a line or a quoted cell before byte {start:,} does not end")
            own = context.fresh()
            yield utf8(b"".join(lines), own), own, start >= size
