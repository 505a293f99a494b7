"""Other people's files and frames to scans, walks and venues. docs/formats.md describes each format."""

from radiotread.formats.context import Options
from radiotread.formats.sources import explain, read

__all__ = ["Options", "explain", "read"]
