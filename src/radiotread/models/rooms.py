"""Which room a scan is from, for surveys that have no positions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from radiotread.core.arrays import Floats, Ints, batches
from radiotread.core.model import Estimates
from radiotread.core.readings import Readings

_SILENT_DBM = -105.0
_VALUES_AT_ONCE = 2**22
_DOUBT = 0.02  # a survey shows nothing of other days and other phones, so no room is ever certain


@dataclass(frozen=True, eq=False)
class Rooms:
    """A kernel density for each room, over the cosine between scans. A room gains nothing by having more scans."""

    fingerprints: Readings
    room: Ints
    room_count: int
    emitter_count: int
    sharpness: float

    def guess(self, readings: Readings, blocks: tuple[Ints, Ints] | None = None) -> tuple[Floats, Floats]:
        """For each scan the probability of each room, and its cosine with the likest fingerprint.

        Given the `blocks` of the scans and of the fingerprints, no scan is judged by its own block.
        """
        probability, match = np.empty((len(readings), self.room_count)), np.empty(len(readings))
        for rows in batches(len(readings), max(1, _VALUES_AT_ONCE // len(self.room))):
            cosine = (_directions(readings[rows], self.emitter_count) @ self._by_emitter).toarray()
            if blocks:
                cosine *= blocks[0][rows, None] != blocks[1]
            match[rows] = cosine.max(1)
            density = np.exp(self.sharpness * (cosine - match[rows, None])) @ self._members + 1e-30
            probability[rows] = density / density.sum(1, keepdims=True)
        return (1 - _DOUBT) * probability + _DOUBT / self.room_count, match

    def estimate(self, readings: Readings) -> Estimates:
        return Estimates.blank(len(readings))

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        return np.empty((0, 2)), np.empty(0, int), np.empty(0)

    @cached_property
    def _by_emitter(self) -> csr_array:
        return _directions(self.fingerprints, self.emitter_count).T.tocsr()

    @cached_property
    def _members(self) -> csr_array:
        share = 1 / np.bincount(self.room)[self.room]
        return csr_array((share, (np.arange(len(share)), self.room)), (len(share), self.room_count))


def _directions(readings: Readings, emitter_count: int) -> csr_array:
    """Unit vectors in which loud emitters count most, and a phone's gain hardly at all."""
    power = (readings.rss_dbm.astype(float) - _SILENT_DBM).clip(1) ** 2
    power /= np.sqrt(np.bincount(readings.row, power**2))[readings.row]
    return readings.matrix(power, emitter_count)
