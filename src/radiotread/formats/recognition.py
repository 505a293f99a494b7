"""Which reader a file needs, told by its contents."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from radiotread.core.scans import Scans
from radiotread.formats import dumps, files
from radiotread.formats.context import Context
from radiotread.formats.recordings import getsensordata, sensor_logger, traces
from radiotread.formats.recordings.assembly import Recording
from radiotread.formats.scan_tables import table_scans
from radiotread.formats.table import Table

_AUXILIARY = re.compile(
    r".*(readme|licen[cs]e).*|floor_info\.json|geojson_map\.json|manifest\.json|thumbs\.db|desktop\.ini"
    r"|.*\.(geojson|png|jpe?g|gif|svg|pdf|md|html|radiomap)"
)
_HEAD_BYTES = 16_384


def is_auxiliary(path: Path) -> bool:
    """Whether a file met in a folder is one that accompanies data, such as a venue file, a picture or a README."""
    return bool(_AUXILIARY.fullmatch(path.name.lower()))


def companions(path: Path) -> list[Path]:
    """The files that are read along with this one, and not on their own."""
    if path.name == "Metadata.csv":  # of an unpacked Sensor Logger export
        sensors = [other for other in path.parent.glob("*.csv") if other != path]
        return sensors if any(sensor_logger.FILES.fullmatch(other.name.lower()) for other in sensors) else []
    return list(dumps.matrix_companions(path))


def recognised(path: Path, context: Context, motion: bool) -> Scans | Recording:
    """What a file holds. Without `motion`, a recording's motion may be left unread."""
    if path.name == "Metadata.csv" and (sensors := companions(path)):
        wanted = [file for file in (path, *sorted(sensors)) if sensor_logger.FILES.fullmatch(file.name.lower())]
        export = {file.name.lower(): files.contents(file) for file in wanted}
        return sensor_logger.read_export(export, path.absolute().parent.name, context)
    if (head := files.plain_head(path)) and _reader(head, path) is None:
        return table_scans(Table.delimited(head, context, whole=path))
    data = files.contents(path)
    if data.startswith(files.ZIP) and (export := files.unzipped(data, lambda p: sensor_logger.FILES.fullmatch(p.name))):
        return sensor_logger.read_export(export, path.stem, context)
    if data.startswith((files.ZIP, files.PARQUET)):
        return table_scans(Table.parse(data, context))
    text = files.utf8(data)
    reader = _reader(text, path, motion)
    return reader(text, context=context) if reader else table_scans(Table.delimited(text, context))


def _reader(text: bytes, path: Path, motion: bool = False) -> Callable[..., Scans | Recording] | None:
    """None for what can only be a table with a header."""
    head = text[:_HEAD_BYTES]
    if traces.SIGNATURE.search(head):
        return partial(traces.read_trace, path=path, motion=motion)
    if getsensordata.SIGNATURE.search(head):
        return partial(getsensordata.read_log, path=path, motion=motion)
    if dumps.ANYPLACE.match(head):
        return dumps.read_anyplace
    if files.JSON.match(head):
        return dumps.read_json
    return partial(dumps.read_matrix, path=path) if "rss" in path.name.lower() and dumps.MATRIX.match(text) else None
