"""The tiles of a map with positions: each emitter's fields by Gaussian process regression, and the fingerprints."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiotread.core.arrays import Floats, Ints, at_most, codes, firsts, members
from radiotread.core.tasks import each
from radiotread.mapping.training.assembly import assembled, reference_level, tile_of
from radiotread.mapping.training.gaussian_process import STOREY_M, smoother
from radiotread.mapping.training.grid import Grid, stacked
from radiotread.mapping.training.samples import TrainingSet
from radiotread.mapping.training.sites import Sites
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import Tile

MARGIN = 5.0  # in resolutions: sites farther from a tile are screened by nearer ones
_MOST_SITES, _MOST_FINGERPRINTS = 400, 96  # of a tile
_BESIDE = 1.5  # in cells: how far outside a tile a fingerprint still speaks for it
_DISTRICT_TILES = 12


class _Plot(NamedTuple):
    """A tile's cells, and the sites and fingerprints that speak for them."""

    floor: int
    xy: Floats
    outside_m: Floats  # of the convex hull of its floor's samples
    sites: Ints
    fingerprints: Ints


def build(
    samples: TrainingSet, grid: Grid, part: list[tuple[int, Floats]] | None = None, reference_dbm: float | None = None
) -> MeasurementModel:
    """Every sample must have some weight. The prior's terms are minus a cell's distance, in resolutions, from the
    nearest site and from the hull of its floor's. A fingerprint's kernel is Student's t, half a cell wide.

    `part` is some tiles of a larger map, whose `reference_dbm` they must share.
    """
    xy, floor, rows = samples.xy, samples.floor, np.arange(len(samples))
    reference_dbm = reference_level(samples) if reference_dbm is None else reference_dbm
    sites = Sites.of(samples, rows, codes(floor, *grid.index(xy).T), reference_dbm)
    # A fingerprint is the mean of one source's samples at one spot.
    spot = codes(floor, *grid.index(xy, 2).T, samples.source)
    first = firsts(spot)
    plots = list(_plots(grid, part or grid.tiles(xy, floor), sites, stacked(xy[first], floor[first])))
    used = np.unique(np.concatenate([plot.fingerprints for plot in plots]))
    chosen = np.isin(spot, used)
    fingerprints = Sites.of(samples, rows[chosen], used.searchsorted(spot[chosen]), reference_dbm, tables=1)
    plots = [plot._replace(fingerprints=used.searchsorted(plot.fingerprints)) for plot in plots]
    tiles = list(chain.from_iterable(each(_tiles, _districts(grid, plots, sites, fingerprints))))
    cells = stacked(np.concatenate([t.xy for t in tiles]), np.concatenate([np.full(len(t.xy), t.floor) for t in tiles]))
    away_m, cell = map(np.asarray, KDTree(cells).query(stacked(xy, floor)))
    if part:
        samples, cell = samples[away_m < grid.step_m], cell[away_m < grid.step_m]
    return assembled(tiles, samples, cell, reference_dbm, grid.step_m)


def _plots(grid: Grid, tiles: list[tuple[int, Floats]], sites: Sites, spots: Floats) -> Iterator[_Plot]:
    trees = KDTree(stacked(sites.xy, sites.floor, STOREY_M)), KDTree(spots)
    hulls = {int(sites.floor[own[0]]): shapely.MultiPoint(sites.xy[own]).convex_hull for own in members(sites.floor)}
    for floor, xy in tiles:
        level = np.full(len(xy), floor)
        around, away_m = _around(trees[0], stacked(xy, level, STOREY_M), grid.reach_m + MARGIN * grid.resolution_m)
        beside = _around(trees[1], stacked(xy, level), _BESIDE * grid.step_m)[0]
        nearest = around[np.argsort(away_m, kind="stable")[:_MOST_SITES]]
        outside_m = np.asarray(shapely.distance(hulls[floor], shapely.points(xy)))
        yield _Plot(floor, xy, outside_m, nearest, at_most(beside, _MOST_FINGERPRINTS))


def _around(tree: KDTree, cells: Floats, margin_m: float) -> tuple[Ints, Floats]:
    """The tree's points within a margin of some cell, and how far each is."""
    centre = cells.mean(0)
    found = np.array(sorted(tree.query_ball_point(centre, cdist([centre], cells).max() + margin_m)), int)
    away_m = cdist(cells, tree.data[found]).min(0)
    return found[away_m <= margin_m], away_m[away_m <= margin_m]


def _districts(
    grid: Grid, plots: list[_Plot], sites: Sites, fingerprints: Sites
) -> Iterator[tuple[Grid, Sites, Sites, list[_Plot]]]:
    """A few neighbouring tiles at a time, with only what they need."""
    for _, group in groupby(plots, lambda plot: plot.floor):
        storey = list(group)
        for numbers in np.array_split(np.arange(len(storey)), -(-len(storey) // _DISTRICT_TILES)):
            some = [storey[number] for number in numbers]
            near, beside = (np.unique(np.concatenate(column)) for column in list(zip(*some, strict=True))[3:])
            renumbered = [
                one._replace(sites=near.searchsorted(one.sites), fingerprints=beside.searchsorted(one.fingerprints))
                for one in some
            ]
            yield grid, sites[near], fingerprints[beside], renumbered


def _tiles(grid: Grid, sites: Sites, fingerprints: Sites, plots: list[_Plot]) -> list[Tile]:
    heard = np.flatnonzero(np.bincount(sites.tables[1].indices)).astype(np.int32)
    tables = [table[:, heard].toarray() for table in sites.tables]
    patterns, energy = fingerprints.tables[0][:, heard].toarray(), fingerprints.tables[0].power(2).sum(1)

    def tile(floor: int, xy: Floats, outside_m: Floats, near: Ints, beside: Ints) -> Tile:
        points = stacked(sites.xy[near], sites.floor[near], STOREY_M)
        cells = stacked(xy, np.full(len(xy), floor), STOREY_M)
        mix = smoother(points / grid.resolution_m, sites.weight[near], cells / grid.resolution_m)
        site_m = cdist(sites.xy[near[sites.floor[near] == floor]], xy)
        gaps_m = site_m.min(0, initial=grid.reach_m + grid.step_m), outside_m
        prior = np.array(gaps_m) / -grid.resolution_m
        kernel = (1 + (2 * cdist(fingerprints.xy[beside], xy) / grid.step_m) ** 2 / 3) ** -2.5
        own = patterns[beside], energy[beside], kernel
        return tile_of(floor, xy, prior, heard, [table[near] for table in tables], mix, *own)

    return [tile(*plot) for plot in plots]
