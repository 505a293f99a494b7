"""Other people's files and frames to scans, walks and venues. docs/formats.md describes each format."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from radiotread.formats.context import Context, Options
from radiotread.formats.files import PathName
from radiotread.formats.reading.sources import explain, read, read_batches
from radiotread.formats.reading.walks import read_data, read_walks
from radiotread.formats.scanners.listings import scanner_scan
from radiotread.formats.scans.dumps import find3_record
from radiotread.formats.scans.memory import from_arrays, from_records

if TYPE_CHECKING:
    from radiotread.core.venue import Venue

__all__ = [
    "Options",
    "explain",
    "find3_record",
    "from_arrays",
    "from_records",
    "read",
    "read_batches",
    "read_data",
    "read_venue",
    "read_walks",
    "scanner_scan",
]


def read_venue(*paths: PathName, columns: Mapping[str, str] | None = None, **options: Unpack[Options]) -> "Venue":
    """One venue from GeoJSON, IMDF, competition floors and tables of anchors, as files or folders."""
    from radiotread.formats.venues.sources import venue_in  # shapely is slow to import, and scans do not need it

    return venue_in([Path(path) for path in paths], Context(columns or {}, options))
