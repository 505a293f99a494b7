"""Signal fields from weighted samples, by Gaussian process regression around each tile."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Floats, Ints
from radiotread.core.tasks import each
from radiotread.fitting.default.evidence import LEAST_WEIGHT, Evidence, Settings
from radiotread.fitting.default.grid import Grid, stacked
from radiotread.fitting.default.sites import Sites
from radiotread.fitting.default.whitening import whitened
from radiotread.models.cues import Tile, strength
from radiotread.models.fields import Fields

_RANGE_M = 100.0
_MARGIN_M = 24.0
_MOST_SITES = 500
_LEAST_PRESENCE = 0.05
_DISTRICT_TILES = 12


class _Plot(NamedTuple):
    """A tile's cells as points in space, and the sites that speak for them."""

    floor: int
    cells: Floats
    near: Ints


def build(evidence: Evidence, grid: Grid, settings: Settings) -> Fields:
    emphasis, counted = _emphasis(evidence), evidence.counted
    sites = Sites.of(evidence, emphasis, grid, settings)
    districts = _districts(sites, grid.tiles(evidence.xy[counted], evidence.floor[counted]), settings.storey_m)
    tiles = tuple(chain.from_iterable(each(_tiles, districts)))
    outline = np.zeros((evidence.emitters, len(tiles)), np.float32)
    for i, tile in enumerate(tiles):
        outline[tile.emitters, i] = (tile.pattern / np.sqrt(tile.energy)).max(1).clip(0)
    return whitened(Fields(tiles, outline, emphasis, settings.memory_ms, grid.step_m, settings.blend), evidence)


def _emphasis(evidence: Evidence) -> Floats:
    """An emitter that is never loud is still worth hearing at its loudest."""
    readings, loudest_dbm = evidence.readings, np.full(evidence.emitters, -np.inf, np.float32)
    counted = (evidence.weight > LEAST_WEIGHT).repeat(readings.counts)
    np.maximum.at(loudest_dbm, readings.emitter, np.where(counted, readings.rss_dbm, -np.inf))
    emphasis: Floats = (strength(loudest_dbm) * np.isfinite(loudest_dbm) + 0.1) ** -0.5
    return emphasis


def _districts(sites: Sites, tiles: list[tuple[int, Floats]], storey_m: float) -> Iterator[tuple[Sites, list[_Plot]]]:
    """A few neighbouring tiles at a time, with only the sites that they need."""
    tree = KDTree(sites.points)

    def plot(floor: int, xy: Floats) -> _Plot:
        cells = stacked(xy, np.full(len(xy), floor), storey_m)
        centre = cells.mean(0)
        around = np.sort(tree.query_ball_point(centre, cdist([centre], cells).max() + _MARGIN_M))
        distance = cdist(cells, sites.points[around]).min(0)
        nearest = np.argsort(distance, kind="stable")[:_MOST_SITES]
        return _Plot(floor, cells, around[nearest[distance[nearest] < _MARGIN_M]])

    for _, group in groupby(tiles, lambda tile: tile[0]):
        storey = list(group)
        for numbers in np.array_split(np.arange(len(storey)), -(-len(storey) // _DISTRICT_TILES)):
            plots = [plot(*storey[number]) for number in numbers]
            needed = np.unique(np.concatenate([one.near for one in plots]))
            yield sites[needed], [one._replace(near=needed.searchsorted(one.near)) for one in plots]


def _tiles(sites: Sites, plots: list[_Plot]) -> list[Tile]:
    heard = np.flatnonzero(np.bincount(sites.tables[1].indices)).astype(np.int32)
    patterns, presences, levels = (table[:, heard].toarray() for table in sites.tables)

    def tile(floor: int, cells: Floats, near: Ints) -> Tile:
        points = sites.points[near]
        covariance = np.exp(cdist(points, points) / -_RANGE_M) + np.diag(sites.noise[near])
        towards = np.exp(cdist(points, cells) / -_RANGE_M)
        factor = linalg.cho_factor(covariance.T, overwrite_a=True, check_finite=False)
        mix = linalg.cho_solve(factor, towards, check_finite=False).astype(np.float32)
        presence = presences[near].T @ mix
        most = presence.max(1)
        kept = np.flatnonzero(most >= _LEAST_PRESENCE * most.max(initial=0))
        pattern, level = (table[near].take(kept, 1).T @ mix for table in (patterns, levels))
        presence = presence[kept].clip(0, 1)
        level = (level / (presence + 0.01)).clip(-20, 92)
        energy, variance = (pattern**2).sum(0) + 1e-9, 1 - (mix * towards).sum(0, dtype=np.float32)
        return Tile(floor, cells[:, :2].copy(), heard[kept], pattern, energy, presence, level, variance)

    return [tile(*plot) for plot in plots]
