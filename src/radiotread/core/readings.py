"""The signal strengths of a batch of scans, stored sparsely."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, offsets_of, ranges
from radiotread.core.stored import LARGEST, stored, within

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CHANCE_READINGS = 5  # fewer can recur exactly by chance; as many are a cached result


@stored
@dataclass(frozen=True, eq=False)
class Readings:
    """Scan i holds the readings `offsets[i]:offsets[i + 1]`, each of a different emitter.

    `emitter` indexes a list of names kept elsewhere. `age_ms` is how long before its scan a reading was taken, and
    0 where that is unknown.
    """

    offsets: Annotated[Ints, "scans + 1"]
    emitter: Annotated[Ints, "readings"]
    rss_dbm: Annotated[Floats, "readings"]
    age_ms: Annotated[Floats, "readings"]

    @classmethod
    def from_rows(cls, size: int, row: Ints, emitter: Ints, rss_dbm: Floats, age_ms: Floats | None = None) -> Self:
        """`size` scans from readings in any order, each naming its scan's row."""
        order = slice(None) if (row[1:] >= row[:-1]).all() else np.argsort(row, kind="stable")
        age_ms = np.zeros(len(row), np.float32) if age_ms is None else age_ms
        return cls(
            row[order].searchsorted(np.arange(size + 1, dtype=row.dtype)),
            emitter[order].astype(np.int32, copy=False),
            rss_dbm[order].astype(np.float32, copy=False),
            age_ms[order].astype(np.float32, copy=False),
        )

    @classmethod
    def from_dense(cls, rss_dbm: Floats) -> Self:
        """From a (scans, emitters) matrix with NaN for "not heard"."""
        row, emitter = np.nonzero(~np.isnan(rss_dbm))
        return cls.from_rows(len(rss_dbm), row, emitter, rss_dbm[row, emitter])

    @classmethod
    def silent(cls, size: int = 0) -> Self:
        """So many scans that heard nothing."""
        return cls.from_dense(np.empty((size, 0)))

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> Self:
        return cls(
            offsets_of(np.concatenate([part.counts for part in parts])),
            np.concatenate([part.emitter for part in parts]),
            np.concatenate([part.rss_dbm for part in parts]),
            np.concatenate([part.age_ms for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Ints:
        """The number of readings in each scan."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def row(self) -> Ints:
        """The scan of each reading."""
        return np.arange(len(self)).repeat(self.counts)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Readings":
        if isinstance(rows, slice) and rows.step is None and len(span := range(len(self))[rows]):
            offsets = self.offsets[span.start : span.stop + 1]
            return self._picked(offsets - offsets[0], slice(offsets[0], offsets[-1]))
        counts = self.counts[rows]
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            return self._picked(offsets_of(counts), rows.repeat(self.counts))
        return self._picked(offsets_of(counts), ranges(self.offsets[:-1][rows], counts))

    def where(self, kept: Bools) -> "Readings":
        """The same scans with only some of their readings."""
        if kept.all():
            return self
        picked = np.flatnonzero(kept)
        return self._picked(picked.searchsorted(self.offsets), picked)

    def renumbered(self, number: Ints) -> "Readings":
        """Emitter i becomes `number[i]`. Readings of those that become -1 are dropped."""
        emitter = number.astype(np.int32, copy=False)[self.emitter]
        return Readings(self.offsets, emitter, self.rss_dbm, self.age_ms).where(emitter >= 0)

    def shifted(self, gain_db: Floats) -> "Readings":
        """With each scan's gain added to its readings."""
        return Readings(self.offsets, self.emitter, self.rss_dbm + self.spread(gain_db), self.age_ms)

    def spread(self, per_scan: Floats) -> Floats:
        """Each scan's value, for each of its readings."""
        return per_scan.astype(np.float32, copy=False).repeat(self.counts)

    def reduce(self, operation: np.ufunc, per_reading: Floats, empty: float = 0.0) -> Floats:
        """One value for each scan, such as the sum (`np.add`) or the largest (`np.maximum`) over its readings."""
        result = np.full(len(self), empty, np.promote_types(per_reading.dtype, np.float32))
        heard = self.counts > 0
        result[heard] = operation.reduceat(per_reading, self.offsets[:-1][heard])
        return result

    def largest(self, per_reading: Floats) -> Ints:
        """Each scan's last reading with its largest value. No scan may be empty."""
        tops = np.flatnonzero(per_reading == np.maximum.reduceat(per_reading, self.offsets[:-1]).repeat(self.counts))
        return tops[tops.searchsorted(self.offsets[1:]) - 1]

    def matrix(self, per_reading: Floats, emitters: int) -> "csr_array":
        """A sparse (scans, emitters) matrix that shares these arrays."""
        from scipy.sparse import csr_array  # slow to import, and the default method locates without it

        return csr_array((per_reading, self.emitter, self.offsets.astype(np.int32)), (len(self), emitters))

    def dense(self, emitters: int, fill: float = np.nan) -> Floats:
        """A (scans, emitters) matrix of dBm."""
        matrix = np.full((len(self), emitters), fill, np.float32)
        matrix[self.row, self.emitter] = self.rss_dbm
        return matrix

    def _picked(self, offsets: Ints, picked: Ints | slice) -> "Readings":
        return Readings(offsets, self.emitter[picked], self.rss_dbm[picked], self.age_ms[picked])

    def invariants(self) -> Iterator[bool]:
        yield len(self.offsets) > 0 and self.offsets[0] == 0 and self.offsets[-1] == len(self.emitter)
        yield bool((self.offsets[1:] >= self.offsets[:-1]).all())
        yield within(self.rss_dbm, -300, 100) and within(self.age_ms, 0, LARGEST)
