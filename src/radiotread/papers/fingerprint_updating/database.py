"""Reference points and the fingerprints pooled at them (eqs. 14-16)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, cast

import numpy as np
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, codes, members
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.core.stored import indexes, stored
from radiotread.locating.verdicts import known_readings
from radiotread.mapping.fitting import fit
from radiotread.papers import wknn
from radiotread.papers.fingerprint_updating.clustering import renewed
from radiotread.papers.wknn.neighbours import Neighbours, above_unheard
from radiotread.radio_map import Layer, RadioMap

ENOUGH = 10  # candidates at a point, before it is clustered
MOST = 1000  # fingerprints at a point, since clustering takes their square in time and memory
_LEAST_SPACING_M, _GRID_M = 1.0, 2.0


@stored
@dataclass(frozen=True, eq=False)
class Pool:
    """One layer's fingerprints, each at a reference point of its model. `waiting` ones have not been clustered yet."""

    fingerprints: Readings
    point: Annotated[Ints, "fingerprints"]
    waiting: Annotated[Bools, "fingerprints"]

    def invariants(self) -> Iterator[bool]:
        yield len(self.fingerprints) == len(self.point)


@stored
@dataclass(frozen=True, eq=False)
class Pools:
    """What a map keeps between rounds."""

    spacing_m: float  # between reference points
    layers: tuple[Pool, ...]

    def suits(self, layers: tuple[Layer, ...]) -> bool:
        return len(layers) == len(self.layers) and all(
            isinstance(model := layer.model, Neighbours)
            and indexes(pool.point, len(model.xy))
            and indexes(pool.fingerprints.emitter, model.emitter_count)
            for pool, layer in zip(self.layers, layers, strict=True)
        )

    def invariants(self) -> Iterator[bool]:
        yield self.spacing_m > 0


class Round(NamedTuple):
    """A layer and its pool after a round, and what became of each reference point."""

    layer: Layer
    pool: Pool
    clustered: Bools
    shift_db: Floats  # the most that any emitter's level moved
    thinned: int


def as_database(radio_map: RadioMap) -> tuple[RadioMap, Pools]:
    """The map as WKNN over reference points, with its samples as their original fingerprints."""
    if isinstance(radio_map.memory, Pools):
        return radio_map, radio_map.memory
    samples = radio_map.samples
    xy, spacing_m = reference_points(samples.corrected_xy, samples.corrected_floor)
    database = fit(replace(samples.scans, xy=xy, floor=samples.corrected_floor), method="wknn")
    pools = []
    for layer in database.layers:
        fingerprints, point = _matched(layer, database.samples.scans)
        pools.append(Pool(fingerprints, point, np.zeros(len(point), bool)))
    memory = Pools(spacing_m, tuple(pools))
    return replace(radio_map, method=database.method, layers=database.layers, memory=memory), memory


def reference_points(xy: Floats, floor: Ints, least_spacing_m: float = 0.0) -> tuple[Floats, float]:
    """Each sample's point, and the points' spacing. Labels too dense to be such points are gathered on a grid."""
    spots = [np.unique(xy[rows], axis=0) for rows in members(floor)]
    spacing_m = float(np.median(np.concatenate([KDTree(own).query(own, [2])[0] for own in spots])))
    if max(_LEAST_SPACING_M, least_spacing_m) <= spacing_m < np.inf:
        return xy, spacing_m
    cell = codes(floor, *(xy // (grid_m := max(_GRID_M, least_spacing_m))).T)
    return (wknn.averaging(cell) @ xy)[cell], grid_m


def nearest_points(points_xy: Floats, points_floor: Ints, xy: Floats, floor: Ints) -> Ints:
    """Eqs. 14-15, on each position's own floor: -1 if that has no point."""
    point = np.full(len(xy), -1)
    for level in np.intersect1d(floor, points_floor):
        points = np.flatnonzero(points_floor == level)
        point[floor == level] = points[KDTree(points_xy[points]).query(xy[floor == level])[1]]
    return point


def points_of(layer: Layer) -> Neighbours:
    return cast(Neighbours, layer.model)


def refreshed(layer: Layer, pool: Pool, candidates: Scans) -> Round:
    """Cluster old and new fingerprints together wherever enough are waiting, and keep all that are not noise."""
    model, (new, new_point) = points_of(layer), _matched(layer, candidates)
    pooled, point = Readings.join([pool.fingerprints, new]), np.concatenate([pool.point, new_point])
    waiting, kept = np.append(pool.waiting, np.ones(len(new), bool)), np.ones(len(point), bool)
    clustered = np.bincount(point[waiting], minlength=len(model.xy)) >= ENOUGH
    levels, before = (
        above_unheard(readings, model.emitter_count, model.unheard_dbm) for readings in (pooled, model.fingerprints)
    )
    means: list[Readings] = []
    source, shift_db, thinned = np.arange(len(model.xy)), np.zeros(len(model.xy)), 0
    for rows in members(point):
        if clustered[number := point[rows[0]]]:
            some = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST)).astype(int)]
            kept[rows], thinned = False, thinned + len(rows) - len(some)
            heard, mean = np.unique(levels[some].indices), np.zeros(model.emitter_count)
            mean[heard], kept[some] = renewed(levels[some][:, heard].toarray())
            source[number], shift_db[number] = len(model.xy) + len(means), np.abs(mean - before[[number]]).max()
            means.append(Readings.from_dense(np.where(mean > 0, mean + model.unheard_dbm, np.nan)[None]))
    layer = replace(layer, model=replace(model, fingerprints=Readings.join([model.fingerprints, *means])[source]))
    pool = Pool(pooled[kept], point[kept], (waiting & ~clustered[point])[kept])
    return Round(layer, pool, clustered, shift_db, thinned)


def _matched(layer: Layer, scans: Scans) -> tuple[Readings, Ints]:
    """The fingerprints of the labelled scans that a layer hears, and the point of each."""
    readings, model = known_readings(layer, scans)[0], points_of(layer)
    point = nearest_points(model.xy, model.floor, scans.xy, scans.floor)
    usable = (readings.counts > 0) & (point >= 0)
    return readings[usable], point[usable]
