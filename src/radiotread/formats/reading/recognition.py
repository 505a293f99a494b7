"""Which reader a file needs, told by its contents."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from pathlib import Path

import polars as pl

from radiotread.core import limits
from radiotread.core.scans import Scans
from radiotread.formats import files
from radiotread.formats.context import Context
from radiotread.formats.reading import blocks
from radiotread.formats.reading.batches import json_batches, table_batches
from radiotread.formats.recordings import getsensordata, sensor_logger, traces
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scanners import listings, message_logs, wardriving
from radiotread.formats.scans import dumps, matrices
from radiotread.formats.scans.scan_tables import table_scans
from radiotread.formats.tables.delimited import delimited
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.workbooks import sheet_as_text

_AUXILIARY = re.compile(
    r".*(readme|licen[cs]e).*|floor_info\.json|geojson_map\.json|manifest\.json|thumbs\.db|desktop\.ini"
    r"|.*\.(geojson|png|jpe?g|gif|svg|pdf|md|html|radiomap)"
)
_HEAD_BYTES = 16_384
_FASTER_WHOLE = 8  # batches of text cost a third more time, which a few are not worth if all scans are kept anyway


def is_auxiliary(path: Path) -> bool:
    """Whether a file met in a folder is one that accompanies data, such as a venue file, a picture or a README."""
    return bool(_AUXILIARY.fullmatch(path.name.lower()))


def companions(path: Path) -> list[Path]:
    """The files that are read along with this one, and not on their own."""
    if path.name.lower() == "metadata.csv":  # of an unpacked Sensor Logger export
        sensors = [other for other in path.parent.glob("*.csv") if other != path]
        return sensors if any(sensor_logger.FILES.fullmatch(other.name.lower()) for other in sensors) else []
    return list(matrices.companions(path))


def recognised(path: Path, context: Context, motion: bool) -> Scans | Recording:
    """What a file holds. Without `motion`, a recording's motion may be left unread."""
    if path.name.lower() == "metadata.csv" and (sensors := companions(path)):
        wanted = [file for file in (path, *sorted(sensors)) if sensor_logger.FILES.fullmatch(file.name.lower())]
        export = {file.name.lower(): files.contents(file) for file in wanted}
        return sensor_logger.read_export(export, path.absolute().parent.name, context)
    if (head := files.plain_head(path, context)) and _reader(head, path, context) is None:
        notes = len(context.notes)
        try:
            table = delimited(head.decode().encode(), context, whole=path)
        except (UnicodeDecodeError, pl.exceptions.ComputeError):  # it is not UTF-8
            del context.notes[notes:]
        else:
            return table_scans(table)
    data = files.contents(path)
    if data.startswith(files.ZIP) and (export := files.unzipped(data, lambda p: sensor_logger.FILES.fullmatch(p.name))):
        return sensor_logger.read_export(export, path.stem, context)
    if data.startswith((files.ZIP, files.PARQUET)):
        return table_scans(parsed_table(data, context))
    if data.startswith(wardriving.SQLITE):
        return wardriving.read_kismet(data, context)
    text = files.utf8(data, context)
    reader = _reader(text, path, context, motion)
    return reader(text, context=context) if reader else table_scans(delimited(text, context))


def in_batches(path: Path, context: Context, *, gathering: bool) -> Iterator[Scans] | None:
    """The scans of a large file. None if it is small, or of a kind that can only be read whole.

    `gathering` says that all batches will be held at once.
    """
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8) + file.readline(limits.BATCH_BYTES)
    if head.startswith(files.PARQUET):
        frame = pl.scan_parquet(path.absolute(), glob=False)
        if (cells := prod(blocks.shape(frame))) * blocks.CELL_BYTES <= limits.BATCH_BYTES:
            return None
        if gathering:  # A small file can hold any number of blank cells, which take time though they take no room.
            limits.check(cells, 10 * limits.cells(), "cells")
        return table_batches(blocks.parquet_blocks(frame, context))
    small = limits.BATCH_BYTES * (_FASTER_WHOLE if gathering else 1)
    if path.stat().st_size <= small or head.startswith((files.ZIP, files.GZIP)) or b"\0" in head:
        return None
    if dumps.has_scan_a_line(head, context) and not message_logs.is_log(head, context):
        return json_batches(blocks.json_blocks(path, context))
    return None if _reader(head, path, context) else table_batches(blocks.delimited_blocks(path, context))


def parsed_table(data: bytes, context: Context) -> Table:
    """From the bytes of a Parquet, xlsx or delimited text file."""
    if data.startswith(files.PARQUET):
        context.note("format", "Parquet")
        frame = pl.scan_parquet(io.BytesIO(data))
        limits.check(prod(blocks.shape(frame)), limits.cells(), "cells")
        return Table.of(frame, context)
    return delimited(sheet_as_text(data, context) if data.startswith(files.ZIP) else files.utf8(data, context), context)


def _reader(text: bytes, path: Path, context: Context, motion: bool = False) -> Callable[..., Scans | Recording] | None:
    """None for what can only be a table with a header."""
    head = text[:_HEAD_BYTES]
    if traces.SIGNATURE.search(head):
        return partial(traces.read_trace, path=path, motion=motion)
    if getsensordata.SIGNATURE.search(head):
        return partial(getsensordata.read_log, path=path, motion=motion)
    if sensor_logger.JSON_SIGNATURE.match(head):
        return partial(sensor_logger.read_json_export, path=path)
    if dumps.ANYPLACE.match(head):
        return dumps.read_anyplace
    if wardriving.WIGLE.search(head):
        return wardriving.read_wigle
    if wardriving.AIRODUMP.search(head):
        return wardriving.read_airodump
    if tool := listings.tool_of(head.decode(errors="replace")):
        return partial(listings.read_listing, tool=tool)
    if message_logs.is_log(head, context):
        return partial(message_logs.read_log, path=path)
    if files.JSON.match(head):
        return dumps.read_json
    if "rss" in path.name.lower() and matrices.SIGNATURE.match(text):
        return partial(matrices.read_matrix, path=path)
    return None
