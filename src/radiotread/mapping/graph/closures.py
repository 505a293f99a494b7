"""Loop closures: scans of different walks that sound alike were taken near each other."""

from typing import NamedTuple, Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, codes, lengths
from radiotread.core.readings import Readings
from radiotread.mapping.graph.nodes import Nodes
from radiotread.mapping.neighbours import nearest_neighbours
from radiotread.measurement.features import MEMORY_MS, strength

COUNT = 4  # for each scan. More reach into the next corridor, and draw it closer
SHARPNESS = 5 / 3  # a power of the likelihood's pattern: loud emitters say best whether two places are the very same
SAME_PLACE = 0.02  # the dissimilarity of two scans at one spot
POWER = 1.5
RECIPROCITY = 15.0
USUAL_M = 5.0  # between a scan and its best match, where no labels show it
_ENOUGH = 20  # labelled pairs, to measure that


class Closures(NamedTuple):
    """With u = 1 - cosine + SAME_PLACE, and ū its median over each scan's best match,

        deviation = usual distance · (u / ū)^POWER,    share = exp(-RECIPROCITY · (u - v) / u)

    where v is the best that the other scan has with this one's walk. Two walks that only meet at their ends would else
    be drawn over one another, and the map would shrink.
    """

    one: Ints
    other: Ints
    strangeness: Floats  # u / ū
    deviation_m: Floats
    share: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0), np.empty(0))

    @classmethod
    def join(cls, *parts: "Closures") -> Self:
        return cls(*map(np.concatenate, zip(cls.none(), *parts, strict=True)))

    @classmethod
    def among(cls, nodes: Nodes, rows: Bools, emitters: Bools) -> Self:
        """Between some nodes, by some emitters."""
        scans = nodes.scans
        readings = scans.readings.where(emitters[scans.readings.emitter] & rows[scans.readings.row])
        [found] = nearest_neighbours(readings, len(emitters), [nodes.stretch], sharp)
        one, rank = np.nonzero(found.cosine[:, :COUNT])
        if not len(one):
            return cls.none()
        other, unlike = found.rows[one, rank], 1 + SAME_PLACE - found.cosine[one, rank].astype(float)
        apart_m = lengths(scans.xy[one] - scans.xy[other])[(rank == 0) & ~nodes.free[one] & ~nodes.free[other]]
        usual_m = max(float(np.median(apart_m)), 1.0) if len(apart_m) >= _ENOUGH else USUAL_M
        strangeness = unlike / np.median(unlike[rank == 0])
        every, ranks = np.nonzero(found.cosine)
        ends = np.concatenate([other, found.rows[every, ranks], every])
        starts = np.concatenate([one, every, found.rows[every, ranks]])
        pair = codes(ends, nodes.stretch[starts])
        best = np.ones(pair.max() + 1)
        np.minimum.at(best, pair[len(one) :], np.tile(1 + SAME_PLACE - found.cosine[every, ranks].astype(float), 2))
        share = np.exp(-RECIPROCITY * (1 - best[pair[: len(one)]] / unlike))
        return cls(one, other, strangeness, usual_m * strangeness**POWER, share)

    @classmethod
    def by_best_radio(cls, nodes: Nodes, rows: Bools, emitters: Bools | bool = True) -> "Closures":
        """Wi-Fi tells places apart far better, so Bluetooth only ties the walks that have none."""
        scans = nodes.scans
        wifi = np.bincount(nodes.stretch, scans.hearing(~scans.bluetooth))[nodes.stretch] > 0
        parts: list[Closures] = [cls.among(nodes, rows, ~scans.bluetooth & emitters)]
        if (rows & nodes.free & ~wifi).any():
            found = cls.among(nodes, rows, scans.bluetooth & emitters)
            parts.append(found.where(~wifi[found.one]))
        return cls.join(*parts)

    def within(self, floor: Ints) -> "Closures":
        """Those whose two ends are on one floor."""
        return self.where(floor[self.one] == floor[self.other])

    def where(self, kept: Bools) -> "Closures":
        return Closures(*(column[kept] for column in self))


def sharp(readings: Readings) -> Floats:
    """Each reading's part in a scan's pattern. It fades slower than in the likelihood: a pair of scans has no map
    to fill in what is missing."""
    pattern: Floats = strength(readings.rss_dbm) ** SHARPNESS * np.exp(np.maximum(readings.age_ms / -MEMORY_MS, -10))
    return pattern
