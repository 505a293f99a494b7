"""xlsx workbooks."""

import polars as pl

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats import files
from radiotread.formats.context import Context, Unrecognised
from radiotread.formats.tables import columns


def sheet_as_text(data: bytes, context: Context) -> bytes:
    """The chosen sheet, or else the one that looks most like a table of ours, as CSV so that it takes the same path."""
    frames = _sheets(data)

    def known(name: str) -> int:
        rows = frames[name].head(columns.TITLE_LINES).iter_rows()
        return max((sum(columns.is_known(cell, context.columns) for cell in row if cell) for row in rows), default=0)

    best, *others = ranked = sorted(frames, key=known, reverse=True)
    tables = [name for name in ranked if known(name) > 1]
    wanted = (context.options.get("sheet") or "").strip()
    if chosen := [name for name in frames if name.strip().casefold() == wanted.casefold()]:
        best, others = chosen[0], []
    elif len(tables) > 1 and (wanted or known(tables[1]) == known(best)):
        cause = f"it has no sheet {wanted!r}" if wanted else f"sheets {best!r} and {tables[1]!r} both hold a table"
        raise RadiotreadError(f"{cause}: set sheet to {' or '.join(map(repr, tables[:12]))}")
    elif wanted or len(tables) > 1:
        context.warn(f"Only the sheet {best!r} of a workbook was read: set sheet to NAME for another")
    context.note("sheet", best)
    for name in others:
        context.skip(f"sheet {name!r}", not frames[name].is_empty())
    return frames[best].write_csv(include_header=False).encode()


def _sheets(data: bytes) -> dict[str, pl.DataFrame]:
    import fastexcel

    sheets = files.unzipped(data, lambda path: path.parent.name == "worksheets")
    if not sheets:
        raise Unrecognised("this zip file is not an xlsx workbook or a Sensor Logger recording: unpack it")
    for sheet in sheets.values():  # One far cell is enough to make the sheet's whole rectangle be allocated.
        places = pl.Series([sheet.decode(errors="replace")]).str.extract_all(r"""\sr=["'][A-Za-z]+\d+""")[0]
        letters = places.str.extract("([A-Za-z]+)[0-9]").str.to_uppercase().unique().to_list()
        width = max((int(name[:8], 36) for name in letters), default=0) // 2  # base 36 counts columns about twice
        height = places.str.extract(r"(\d+)").cast(pl.Float64).to_numpy().max(initial=0)
        limits.check(width * height, limits.cells() // 10, "cells in a sheet")
    try:
        book = fastexcel.read_excel(data)
        return {name: book.load_sheet(name, header_row=None, dtypes="string").to_polars() for name in book.sheet_names}
    except fastexcel.FastExcelError as error:
        raise RadiotreadError(f"the workbook is damaged: {error}") from None
