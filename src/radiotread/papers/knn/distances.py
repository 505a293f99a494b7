"""The surveyed scans that are nearest in signal space, by any of several distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from radiotread.core.arrays import Floats, Ints, batches
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import FLOORS, SITE_M, indexes, within
from radiotread.papers.wknn.neighbours import voted

DISTANCES = {"sorensen": np.e, "cosine": 2.0, "euclidean": 1.0}  # each with the power of the levels that it compares
_UNHEARD_DBM = -105.0
_VALUES_AT_ONCE = 2**22
_UNLIKE = 1e9  # the distance between scans that share no emitter


@dataclass(frozen=True, eq=False)
class NearestScans(Model):
    """With a and b the powers of two scans' dB above silence, of readings no older than `oldest_ms`,

    sorensen = Σ|a - b| / Σ(a + b)    cosine = √(1 - a·b / (|a|·|b|))    euclidean = |a - b|
    """

    readings: Readings
    xy: Annotated[Floats, "scans", 2]
    floor: Annotated[Ints, "scans"]
    emitter_count: int
    count: int
    distance: str
    oldest_ms: float | None

    def estimate(self, readings: Readings) -> Estimates:
        rows, distances = self.nearest(readings, self.count)
        found = voted(self.xy[rows], self.floor[rows], distances)
        found.xy[distances[:, 0] == _UNLIKE] = np.nan
        return found

    def nearest(self, readings: Readings, count: int, groups: tuple[Ints, Ints] | None = None) -> tuple[Ints, Floats]:
        """(scans, count) rows and distances, nearest first. Given the `groups` of these scans and of the surveyed
        ones, each scan's own group is left out."""
        shape = len(readings), min(count, len(self.xy))
        rows, nearest = np.empty(shape, np.int64), np.empty(shape)
        for some in batches(len(readings), max(1, _VALUES_AT_ONCE // len(self.xy))):
            distances = self._distances(self._levels(readings[some]))
            if groups:
                distances[groups[0][some, None] == groups[1]] = _UNLIKE**2
            best = distances.argpartition(shape[1] - 1)[:, : shape[1]]
            rows[some] = np.take_along_axis(best, np.take_along_axis(distances, best, 1).argsort(kind="stable"), 1)
            nearest[some] = np.take_along_axis(distances, rows[some], 1)
        return rows, nearest

    def suits(self, emitter_count: int) -> bool:
        return self.emitter_count == emitter_count

    def invariants(self) -> Iterator[bool]:
        yield len(self.readings) == len(self.xy) > 0 and indexes(self.readings.emitter, self.emitter_count)
        yield self.count > 0 and self.distance in DISTANCES
        yield within(self.floor, -FLOORS, FLOORS) and within(np.ptp(self.xy, axis=0), 0, SITE_M)

    def _levels(self, readings: Readings) -> csr_array:
        if self.oldest_ms is not None:  # a scan with nothing so fresh keeps its freshest
            freshest_ms = readings.spread(readings.reduce(np.minimum, readings.age_ms))
            readings = readings.where(readings.age_ms <= np.maximum(freshest_ms, self.oldest_ms))
        levels = (readings.rss_dbm.astype(float) - _UNHEARD_DBM).clip(1) ** DISTANCES[self.distance]
        return readings.matrix(levels, self.emitter_count).copy()  # some operations sort a matrix in place

    def _distances(self, scans: csr_array) -> Floats:
        known = self._by_emitter
        if self.distance == "sorensen":  # |a - b| = a + b - 2·min(a, b), and the last is 0 unless both heard it
            shared, by_emitter = np.zeros((known.shape[1], scans.shape[0])), scans.T.tocsr()
            for emitter in np.flatnonzero(np.diff(by_emitter.indptr)):
                theirs, ours = (slice(*matrix.indptr[emitter : emitter + 2]) for matrix in (known, by_emitter))
                pairs = np.ix_(known.indices[theirs], by_emitter.indices[ours])
                shared[pairs] += np.minimum.outer(known.data[theirs], by_emitter.data[ours])
            shared = shared.T
            distances = 1 - 2 * shared / (scans.sum(1)[:, None] + known.sum(0))
        else:
            shared, ours2, theirs2 = (scans @ known).toarray(), scans.power(2).sum(1)[:, None], known.power(2).sum(0)
            squares = (
                1 - shared / np.sqrt(ours2 * theirs2) if self.distance == "cosine" else ours2 + theirs2 - 2 * shared
            )
            distances = np.sqrt(squares.clip(0))
        return np.where(shared > 0, distances.clip(0), _UNLIKE)

    @cached_property
    def _by_emitter(self) -> csr_array:
        return csr_array(self._levels(self.readings).T)
