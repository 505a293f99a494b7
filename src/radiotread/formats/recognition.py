"""Which reader a file needs, told by its contents."""

import re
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
    data = files.contents(path)
    if data.startswith(files.ZIP) and (export := files.unzipped(data, lambda p: sensor_logger.FILES.fullmatch(p.name))):
        return sensor_logger.read_export(export, path.stem, context)
    if data.startswith((files.ZIP, files.PARQUET)):
        return table_scans(Table.parse(data, context))
    text = files.utf8(data)
    head = text[:_HEAD_BYTES]
    if traces.SIGNATURE.search(head):
        return traces.read_trace(text, path, context, motion)
    if getsensordata.SIGNATURE.search(head):
        return getsensordata.read_log(text, path, context, motion)
    if dumps.ANYPLACE.match(head):
        return dumps.read_anyplace(text, context)
    if dumps.JSON.match(head):
        return dumps.read_json(text, context)
    if "rss" in path.name.lower() and dumps.MATRIX.match(text):
        return dumps.read_matrix(text, path, context)
    return table_scans(Table.delimited(text, context))
