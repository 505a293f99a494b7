"""What data a map version holds."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Ints

NO_RECORD, DELETED = 0, -1
NOTHING = np.empty(0, np.int64)


class Holding(NamedTuple):
    record_ids: Ints = NOTHING  # of all that it or its ancestors learnt from, in ascending order
    links: Ints = NOTHING  # for each sample: its record's id, NO_RECORD or DELETED
    forgotten: int = 0  # how much it learnt from that is not in `record_ids`: what was imported, or had expired
    updated: bool = False  # whether its samples may know more than their records do
    renames: Sequence[Sequence[str]] = ()  # each room's old and new name, for those renamed since it was made

    @classmethod
    def in_row(cls, row: Any) -> Self:
        return cls(unpacked(row.record_ids), unpacked(row.links), row.forgotten, row.updated, row.renames)

    def columns(self) -> dict[str, Any]:
        return self._asdict() | {"record_ids": packed(self.record_ids), "links": packed(self.links)}

    def lost(self, stored: Ints) -> int:
        """How much of what it learnt could not be learnt again from the records that are `stored`."""
        return self.forgotten + int(np.isin(self.record_ids, stored, invert=True).sum())


def packed(ids: Ints) -> bytes:
    """Ids mostly come in runs, whose differences take next to no room."""
    return zlib.compress(np.diff(ids, prepend=0).astype("<i8").tobytes(), 1)


def unpacked(content: bytes | None) -> Ints:
    return np.frombuffer(zlib.decompress(content), "<i8").cumsum() if content else NOTHING
