"""What a floor plan says of where each stretch of walk can lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from radiotread.core.arrays import Floats, Ints, at_most, codes, members
from radiotread.core.venue import Venue
from radiotread.mapping.graph.nodes import Nodes

SURROUNDINGS_M = 8.0  # people fill a narrow corridor more densely than a hall, by its share of this much ground
TRESPASS = 0.05  # the density of walkers where the plan has a wall or a shop
EVIDENCE = 0.8  # nats for each √metre walked, and each nat of mean log density
SEARCH_M = np.geomspace(12.0, 2.0, 12)  # the standard deviation of a stretch's shift, round by round
_REACH_M = int(3 * SEARCH_M[0])  # in pixels too: a metre is about as exact as plans and steps are
_MOST_POINTS = 24  # of a stretch
_DISTRICT_M = 200.0  # drawn at a time, so that memory follows the walks and not their bounds


@dataclass(frozen=True, eq=False)
class Walkable:
    """The likelihood of each shift of each free stretch with steps:

        log L(shift) = EVIDENCE · √length · mean log density(position + shift)

    The density is 1 on walkable ground, plus TRESPASS, over its own mean in the surroundings.
    """

    node: Ints
    stretch: Ints  # of each of those nodes, numbered from 0
    start: Floats  # their first positions
    likelihood: Floats  # (stretches, x shifts, y shifts)

    @classmethod
    def of(cls, venue: Venue, nodes: Nodes, floor: Ints, position: Floats) -> Self | None:
        """None if no such stretch is on a floor with a plan."""
        areas = {own.level: own.walkable for own in venue.floors if own.walkable is not None}
        node = np.flatnonzero(nodes.free & nodes.stepped & np.isin(floor, list(areas)))
        if not len(node):
            return None
        node = node[np.argsort(nodes.scans.time_ms[node], kind="stable")]
        stretch = codes(nodes.stretch[node], floor[node])
        paths = [at_most(node[rows], _MOST_POINTS) for rows in members(stretch)]
        first = np.array([path[0] for path in paths])
        likelihood = np.empty((len(paths), *[2 * _REACH_M + 1] * 2), np.float32)
        for some in members(
            codes(floor[first], position[first].real // _DISTRICT_M, position[first].imag // _DISTRICT_M)
        ):
            likelihood[some] = list(_likelihoods(areas[floor[first[some[0]]]], [position[paths[i]] for i in some]))
        return cls(node, stretch, position[node], likelihood)

    @property
    def share(self) -> Floats:
        """Each node's part of its stretch."""
        share: Floats = 1 / np.bincount(self.stretch)[self.stretch]
        return share

    def shifts(self, position: Floats, search_m: float) -> Floats:
        """For each node, its stretch's posterior mean shift under a Gaussian prior about where it is now."""
        moved = (position[self.node] - self.start) * self.share
        x, y = (
            np.arange(-_REACH_M, _REACH_M + 1) - np.bincount(self.stretch, m)[:, None] for m in (moved.real, moved.imag)
        )
        along_x, along_y = (np.exp(-0.5 * (away / search_m) ** 2) for away in (x, y))
        by_x = along_x * np.einsum("sxy,sy->sx", self.likelihood, along_y)
        by_y = along_y * np.einsum("sxy,sx->sy", self.likelihood, along_x)
        shifts: Floats = ((by_x * x).sum(1) + 1j * (by_y * y).sum(1)) / (by_x.sum(1) + 1e-300)
        return shifts[self.stretch]


def _likelihoods(area: shapely.Geometry, paths: list[Floats]) -> Iterator[Floats]:
    pixels = [np.array([path.real, path.imag]).round().astype(int) for path in paths]
    low, high = np.hstack(pixels).min(1), np.hstack(pixels).max(1) + 1
    x, y = np.mgrid[low[0] - _REACH_M : high[0] + _REACH_M, low[1] - _REACH_M : high[1] + _REACH_M]
    density = gaussian_filter(1.0 * shapely.intersects_xy(area, x, y), 1) + TRESPASS
    windows = sliding_window_view(np.log(density / gaussian_filter(density, SURROUNDINGS_M)), [2 * _REACH_M + 1] * 2)
    for path, at in zip(paths, pixels, strict=True):
        score = EVIDENCE * np.sqrt(np.abs(np.diff(path)).sum()) * windows[*(at - low[:, None])].mean(0)
        yield np.exp(score - score.max())
