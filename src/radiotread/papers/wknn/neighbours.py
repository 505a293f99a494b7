"""Weighted nearest neighbours in signal space."""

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

MOST_NEIGHBOURS = 100
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Neighbours(Model):
    """Reference points with a fingerprint each. Whatever is unheard, or weaker, counts as `unheard_dbm`."""

    fingerprints: Readings
    xy: Annotated[Floats, "points", 2]
    floor: Annotated[Ints, "points"]
    emitter_count: int
    unheard_dbm: float
    count: int

    def estimate(self, readings: Readings) -> Estimates:
        return self.search(readings)[0]

    def search(self, readings: Readings) -> tuple[Estimates, Floats]:
        """From the nearest `count` points. Also gives the squared distance to the nearest, in dB²."""
        estimates, cost = Estimates.blank(len(readings)), np.empty(len(readings))
        for rows in batches(len(readings), max(1, _VALUES_AT_ONCE // max(len(self.xy), self.emitter_count))):
            found, cost[rows] = self._averaged(readings[rows])
            estimates.fill(rows, found)
        return estimates, cost

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        heard = np.flatnonzero(self.fingerprints.emitter == emitter)
        points = self.fingerprints.row[heard]
        return self.xy[points], self.floor[points], self.fingerprints.rss_dbm[heard]

    def suits(self, emitter_count: int) -> bool:
        return self.emitter_count == emitter_count

    def _averaged(self, readings: Readings) -> tuple[Estimates, Floats]:
        scans = above_unheard(readings, self.emitter_count, self.unheard_dbm).toarray()
        overlap = (self._points @ scans.T).T
        squares = (scans**2).sum(1)[:, None] - 2 * overlap + self._point_squares
        nearest = np.argsort(squares, kind="stable")[:, : self.count]
        found = voted(self.xy[nearest], self.floor[nearest], np.sqrt(np.take_along_axis(squares, nearest, 1).clip(0)))
        found.xy[~overlap.any(1)] = np.nan
        return found, squares.min(1).clip(0)

    @cached_property
    def _points(self) -> csr_array:
        return above_unheard(self.fingerprints, self.emitter_count, self.unheard_dbm)

    @cached_property
    def _point_squares(self) -> Floats:
        return np.asarray(self._points.power(2).sum(1))

    def invariants(self) -> Iterator[bool]:
        yield len(self.fingerprints) == len(self.xy) > 0 and 0 < self.count <= MOST_NEIGHBOURS
        yield indexes(self.fingerprints.emitter, self.emitter_count) and -300 < self.unheard_dbm < 0
        yield within(self.floor, -FLOORS, FLOORS) and within(np.ptp(self.xy, axis=0), 0, SITE_M)


def voted(xy: Floats, floors: Ints, distances: Floats) -> Estimates:
    """Each scan's row of neighbours, weighted by 1 / distance, votes for a floor; those on it are averaged."""
    weight, levels = 1 / (distances + 1e-6), np.unique(floors)
    votes = np.array([(weight * (floors == level)).sum(1) for level in levels]).reshape(len(levels), len(floors))
    floor = levels[votes.argmax(0)] if len(levels) else levels
    weight = weight * (floors == floor[:, None])
    weight /= weight.sum(1, keepdims=True)
    mean = np.einsum("si,sij->sj", weight, xy)
    spread_m = np.sqrt(np.einsum("si,sij->s", weight, (xy - mean[:, None]) ** 2))
    return Estimates.at(mean, floor, floor_probability=votes.max(0, initial=0) / votes.sum(0), spread_m=spread_m)


def above_unheard(readings: Readings, emitter_count: int, unheard_dbm: float) -> csr_array:
    """A (scans, emitters) matrix of dB above the unheard value, in which silence takes no room."""
    decibels = (readings.rss_dbm.astype(float) - unheard_dbm).clip(0)
    return readings.matrix(decibels, emitter_count).copy()  # some operations sort a matrix in place
