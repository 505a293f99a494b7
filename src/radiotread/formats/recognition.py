"""Which reader a file needs, told by its contents."""

import re
from pathlib import Path

from radiotread.core.scans import Scans
from radiotread.core.walk import Walk
from radiotread.formats import files
from radiotread.formats.context import Context
from radiotread.formats.scan_tables import table_scans
from radiotread.formats.table import Table

_AUXILIARY = re.compile(
    r".*(readme|licen[cs]e).*|floor_info\.json|geojson_map\.json|manifest\.json|thumbs\.db|desktop\.ini"
    r"|.*\.(geojson|png|jpe?g|gif|svg|pdf|md|html|radiomap)"
)


def is_auxiliary(path: Path) -> bool:
    """Whether a file met in a folder is one that accompanies data, such as a venue file, a picture or a README."""
    return bool(_AUXILIARY.fullmatch(path.name.lower()))


def recognised(path: Path, context: Context, motion: bool) -> Scans | Walk:
    return table_scans(Table.parse(files.contents(path), context))
