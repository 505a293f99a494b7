"""One bounded set of samples that describes the building as it is now."""

from dataclasses import fields, replace

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, codes
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.mapping.training.grid import stacked
from radiotread.mapping.updating.changes import Changes
from radiotread.radio_map import Samples

_CELL_M = 2.0
_MOST_PLACED, _MOST_SURVEYED, _MOST_FROM_ONE = 8, 60, 3  # samples in a cell
_DONOR_M, _AS_NEAR_M, _MOST_DONORS = (4.0, 15.0), 2.0, 20


def merged(old: Samples, new: Samples, source: Ints, change: Changes) -> Samples:
    """No source fills a cell, and newer samples push out older ones of their kind. Source -1 only lends readings."""
    old = _renewed(old, new, change.gone, change.fresh, change.power_db)
    both = _appended(old, _picked(new, new.surveyed | (_last_few(new, source, _MOST_FROM_ONE) & (source >= 0))))
    return _picked(both, _last_few(both, both.surveyed, np.where(both.surveyed, _MOST_SURVEYED, _MOST_PLACED)))


def _picked(samples: Samples, rows: Ints | Bools) -> Samples:
    return Samples(*(getattr(samples, column.name)[rows] for column in fields(samples)))


def _appended(old: Samples, new: Samples) -> Samples:
    columns = (np.concatenate([getattr(old, column.name), getattr(new, column.name)]) for column in fields(old)[1:])
    return Samples(Scans.join([old.scans, new.scans]), *columns)


def _renewed(old: Samples, new: Samples, gone: Bools, fresh: Bools, power_db: Floats) -> Samples:
    """The old samples as they would read today. They keep their places, so the survey still anchors the geometry.

    What they heard of emitters that are gone or `fresh` (moved or new) is dropped. For the fresh ones, each takes the
    readings of a nearby new sample of its radio.
    """
    scans = old.scans
    readings = scans.readings.where(~(gone | fresh)[scans.readings.emitter])
    louder = (readings.rss_dbm + power_db[readings.emitter]).clip(max=-1)
    parts = [(readings.row, readings.emitter, louder, readings.age_ms)]
    for bluetooth in (False, True):
        radio = scans.bluetooth == bluetooth
        takers, givers = (np.flatnonzero(each.scans.hearing(radio) & (each.weight > 0)) for each in (old, new))
        if len(takers) and len(givers) and (fresh & radio).any():
            heard = new.scans.readings.emitter[radio[new.scans.readings.emitter]]
            # The more of the air is fresh, the less an old sample is worth without it.
            reach_m = np.interp(fresh[heard].mean(), [0, 0.5], _DONOR_M)
            tree = KDTree(stacked(new.corrected_xy, new.corrected_floor)[givers])
            places, ranks = stacked(old.corrected_xy, old.corrected_floor)[takers], range(1, _MOST_DONORS + 1)
            away_m, giver = map(np.asarray, tree.query(places, ranks, distance_upper_bound=reach_m))
            # Samples at one place take turns among the nearest, so that they do not all copy a few scans' noise.
            turn = np.arange(len(takers)) % np.maximum((away_m <= away_m[:, :1] + _AS_NEAR_M).sum(1), 1)
            near = np.isfinite(away_m[:, 0])
            given = new.scans.readings[givers[giver[near, turn[near]]]]
            given = given.where((fresh & radio)[given.emitter])
            parts.append((takers[near][given.row], given.emitter, given.rss_dbm, given.age_ms))
    row, emitter, rss_dbm, age_ms = map(np.concatenate, zip(*parts, strict=True))
    return replace(old, scans=replace(scans, readings=Readings.from_rows(len(scans), row, emitter, rss_dbm, age_ms)))


def _last_few(samples: Samples, party: Ints, most: Ints | int) -> Bools:
    """Which samples stay if each cell keeps, of each party and radio, only the last few."""
    scans = samples.scans
    cell = codes(party, scans.hearing(scans.bluetooth), samples.corrected_floor, *(samples.corrected_xy // _CELL_M).T)
    order = np.argsort(cell, kind="stable")
    later = np.empty(len(cell), np.int64)
    later[order] = np.cumsum(np.bincount(cell))[cell[order]] - 1 - np.arange(len(cell))
    kept: Bools = later < most
    return kept
