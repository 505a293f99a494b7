"""What a walk's own order and steps say about its labels: people do not jump, and their paths are smooth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats, Ints, lengths
from radiotread.mapping.graph import placed
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.repair.links import Labels

BRISK_M_S = 1.5
SLACK_M, SLACK_JITTERS = 2.0, 2.5  # past where a brisk walker could be, a label still agrees with its neighbour
LEAST_SUPPORT = 0.2  # the share of its neighbours that a right label agrees with, when up to half are wrong
LEAST_JITTER_M = 0.5  # corners and changes of pace look like this much
REACH_S = 20.0
_AROUND = np.array([*range(-8, 0), *range(1, 9)])


@dataclass(frozen=True, eq=False)
class Paths:
    """Each node's neighbours in time on the same walk. `lag_s` is infinite where there is none."""

    neighbour: Ints
    lag_s: Floats

    @classmethod
    def of(cls, nodes: Nodes) -> Self:
        walk, time_ms = nodes.walk, nodes.scans.time_ms
        order = np.lexsort((time_ms, walk))
        at = np.argsort(order)[:, None] + _AROUND
        neighbour = order[at.clip(0, len(order) - 1)]
        lag_s = np.abs(time_ms[neighbour] - time_ms[:, None]) / 1000
        valid = (at >= 0) & (at < len(order)) & (walk[neighbour] == walk[:, None]) & (lag_s <= REACH_S)
        return cls(neighbour, np.where(valid, lag_s, np.inf))

    def mean(self, values: Floats) -> Floats:
        """Over each node's neighbours, drawn towards 0 if it has few."""
        present = np.isfinite(self.lag_s)
        mean: Floats = (values[self.neighbour] * present).sum(1) / np.maximum(present.sum(1), len(_AROUND) / 2)
        return mean

    def mended(self, nodes: Nodes) -> Labels:
        """The pose graph of each walk by itself. Labels that jump are freed, and jittered ones are only evidence."""
        scans = nodes.scans
        jumped, mended = (
            self._jumped(Labels(scans.xy, scans.floor), _jitter_m(nodes)),
            Labels(scans.xy.copy(), scans.floor.copy()),
        )
        jitter_m = _jitter_m(nodes[~jumped]) if jumped.any() else _jitter_m(nodes)
        free = jumped | (np.isfinite(self.lag_s).any(1) & (jitter_m > LEAST_JITTER_M))
        if len(rows := np.flatnonzero(np.isin(nodes.walk, nodes.walk[free]))):
            soft, given = np.flatnonzero((free & ~jumped)[rows]), mended[rows]
            labels = Fixed(soft, given.xy[soft], given.floor[soft], np.full(len(soft), jitter_m), np.ones(len(soft)))
            found = placed(
                nodes[rows].holding(np.where(free[rows, None], np.nan, given.xy), given.floor), labels, draws=0
            )
            mended.xy[rows], mended.floor[rows] = found.xy, np.where(jumped[rows], found.floor, given.floor)
        return mended

    def _jumped(self, labels: Labels, jitter_m: float) -> Bools:
        """The labels that few of their neighbours agree with, beside some that are sound."""
        others, closeness = labels[self.neighbour], np.exp(-4 * self.lag_s / REACH_S)
        reach_m = BRISK_M_S * self.lag_s + SLACK_M + SLACK_JITTERS * jitter_m
        agrees = (lengths(others.xy - labels.xy[:, None]) < reach_m) & (others.floor == labels.floor[:, None])
        sound = (agrees * closeness).sum(1) >= LEAST_SUPPORT * closeness.sum(1)
        jumped: Bools = ~sound & (np.isfinite(self.lag_s) & sound[self.neighbour]).any(1)
        return jumped


def _jitter_m(nodes: Nodes) -> float:
    """On one axis, from how far labels lie from midway between their neighbours in time.

    The lower quartile of that is 0.93 standard deviations, and shows little of labels that jump.
    """
    before, after = nodes.successive
    inner, xy, time_ms = np.flatnonzero(after[:-1] == before[1:]), nodes.scans.xy, nodes.scans.time_ms
    inner = inner[time_ms[after[inner + 1]] - time_ms[before[inner]] <= 1000 * REACH_S]
    off_m = lengths(xy[after[inner]] - (xy[before[inner]] + xy[after[inner + 1]]) / 2)
    return float(np.quantile(off_m, 0.25)) / 0.93 if len(inner) else 0.0
