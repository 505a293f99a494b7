"""One bounded set of samples that describes the building as it is now."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Ints, codes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.graph.closures import sharp
from radiotread.mapping.neighbours import nearest_neighbours
from radiotread.mapping.training.gaussian_process import STOREY_M
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.changes import Changes
from radiotread.radio_map import Layer, Samples

UPHEAVAL = 0.15  # of the readings. Past it, an old sample is worth little without a guess at the fresh emitters
BESIDE, FAR = 1.5, 6.0  # in resolutions: from an old sample to its donor, usually and after an upheaval
DETOUR = 2.0  # in resolutions: how much farther than the nearest scan the best match may lie
VISITED = 0.8  # of the old samples that would take a new emitter, whose donors must be beside them
_CELL_M = 2.0
_MOST_PLACED, _MOST_SURVEYED, _MOST_FROM_ONE = 8, 60, 3  # samples in a cell


class Donors(NamedTuple):
    """The new scans that old samples take fresh emitters from. A sample has one of each radio that it heard."""

    taker: Ints
    giver: Ints
    bluetooth: Bools
    beside: Bools
    allowed: Bools

    @classmethod
    def of(cls, layers: Sequence[Layer], old: Scans, new: Scans, change: Changes) -> "Donors":
        """The donor is the best match by the unchanged emitters if that lies near, and else the nearest."""
        parts = [(np.empty(0, int), np.empty(0, int), *np.empty((3, 0), bool))]
        for layer in layers:
            radio, resolution_m = old.bluetooth == layer.bluetooth, layer.settings["resolution_m"]
            takers, givers = (np.flatnonzero(own.hearing(radio)) for own in (old, new))
            if not (len(takers) and len(givers) and (change.fresh & radio).any()):
                continue
            both = Readings.join([old.readings[takers], new.readings[givers]])
            upheaval = change.fresh[new.readings.emitter[radio[new.readings.emitter]]].mean() > UPHEAVAL
            party = np.append(np.full(len(takers), -1), np.zeros(len(givers), int))
            [found] = nearest_neighbours(
                both.where((radio & ~change.altered)[both.emitter]), len(radio), [party], sharp, party < 0
            )
            here, there = stacked(old.xy, old.floor, STOREY_M)[takers], stacked(new.xy, new.floor, STOREY_M)[givers]
            gap_m, nearest = map(np.asarray, KDTree(there).query(here))
            alike = (found.rows[: len(takers), 0] - len(takers)).clip(0)
            apart_m = np.linalg.norm(there[alike] - here, axis=1)
            giver = np.where(
                (found.cosine[: len(takers), 0] > 0) & (apart_m < gap_m + DETOUR * resolution_m), alike, nearest
            )
            # New emitters are probably heard wherever the old ones were, and would be mapped as silent without donors.
            walked = KDTree(stacked(new.xy, new.floor)[givers]).query(stacked(old.xy, old.floor)[takers])[0]
            affected = old.hearing(change.altered & radio)[takers]
            upheaval &= (affected & (walked < FAR * resolution_m)).sum() >= VISITED * affected.sum()
            beside, allowed = (gap_m < reach * resolution_m for reach in (BESIDE, FAR if upheaval else BESIDE))
            near = gap_m < FAR * resolution_m
            columns = takers, givers[giver], np.full(len(takers), layer.bluetooth), beside | upheaval, allowed
            parts.append(tuple(column[near] for column in columns))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def given(self, new: Scans, emitters: Bools) -> Readings:
        """For each taker, its donor's readings of some emitters."""
        readings = new.readings[self.giver]
        return readings.where(
            emitters[readings.emitter] & (new.bluetooth[readings.emitter] == self.bluetooth[readings.row])
        )

    def waiting(self, new: Scans, emitters: Bools) -> Bools:
        """Those of some new emitters that would be mapped as silent on much ground that the crowd did not visit."""
        readings = self.given(new, emitters)
        waiting: Bools = np.bincount(readings.emitter, self.beside[readings.row] - VISITED, len(emitters)) < 0
        return waiting


def renewed(old: Readings, new: Scans, donors: Donors, change: Changes) -> Readings:
    """The old samples as they would read today. They keep their places, so the survey still anchors the geometry."""
    kept = old.where(~(change.gone | change.fresh)[old.emitter])
    given = donors.given(new, change.fresh)
    given = given.where(donors.allowed[given.row])
    louder = (kept.rss_dbm + change.power_db[kept.emitter]).clip(max=-1)
    parts = (
        (kept.row, kept.emitter, louder, kept.age_ms),
        (donors.taker[given.row], given.emitter, given.rss_dbm, given.age_ms),
    )
    return Readings.from_rows(len(old), *map(np.concatenate, zip(*parts, strict=True)))


def joining(new: Samples, source: Ints) -> Bools:
    """No source fills a cell."""
    return new.surveyed | _last_few(new, source, _MOST_FROM_ONE)


def staying(samples: Samples) -> Bools:
    """Newer samples push out older ones of their kind."""
    return _last_few(samples, samples.surveyed, np.where(samples.surveyed, _MOST_SURVEYED, _MOST_PLACED))


def _last_few(samples: Samples, party: Ints, most: Ints | int) -> Bools:
    """Which samples stay if each cell keeps, of each party and radio, only the last few."""
    scans = samples.scans
    cell = codes(party, scans.hearing(scans.bluetooth), samples.corrected_floor, *(samples.corrected_xy // _CELL_M).T)
    order = np.argsort(cell, kind="stable")
    later = np.empty(len(cell), np.int64)
    later[order] = np.cumsum(np.bincount(cell))[cell[order]] - 1 - np.arange(len(cell))
    kept: Bools = later < most
    return kept
