"""A polynomial surface for each emitter in one subarea, and the search over them (eqs. 3 and 17-23)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import shapely
from numpy.polynomial.polynomial import polyder, polyvander2d

from radiotread.core.arrays import Floats, Ints, batches, lengths
from radiotread.core.model import Estimates, Model
from radiotread.core.readings import Readings
from radiotread.core.stored import FLOORS, indexes, stored, within

CELL_M = 1.0
_FIRST_STEP_M = 1.0
_LAST_STEP_M = 0.01
_STEPS = 100
_BATCH = 512
_SILENCE = 0.25  # the weight of an emitter that a scan did not hear, since even loud ones are sometimes missed
_MOST_VALUES = 50_000_000  # square metres times emitters, of one subarea


def cell_centres(shape: shapely.Geometry) -> Floats:
    """The centres of the grid cells in a shape, or one point of a shape too thin to hold any."""
    west, south, east, north = shapely.bounds(shape)
    axes = np.arange(west + CELL_M / 2, east, CELL_M), np.arange(south + CELL_M / 2, north, CELL_M)
    centres = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    inside = centres[shapely.intersects_xy(shape, centres)]
    return inside if len(inside) else shapely.get_coordinates(shapely.point_on_surface(shape))


def bounds_m2(shape: shapely.Geometry) -> float:
    west, south, east, north = shapely.bounds(shape)
    return float((east - west + 1) * (north - south + 1))


def monomials(xy: Floats, box: Floats, terms: tuple[int, ...]) -> Floats:
    """u^i·v^j at each position, where (u, v) spans [-1, 1]² over the box: powers of raw metres lose all precision."""
    u, v = ((2 * xy - box[0] - box[1]) / (box[1] - box[0])).T
    return polyvander2d(u, v, [terms[0] - 1, terms[1] - 1])


@stored
@dataclass(frozen=True, eq=False)
class Polynomials:
    """Eq. 3: surface n is Σ coefficients[i, j, n]·u^i·v^j. `box` holds the south-west and north-east corners.

    With `limits_dbm`, each surface is flat where it would pass below the first or above the second of its limits.
    """

    box: Annotated[Floats, 2, 2]
    coefficients: Annotated[Floats, "p", "q", "surfaces"]
    limits_dbm: Annotated[Floats, 2, "surfaces"] | None = None

    def at(self, xy: Floats) -> Floats:
        """A (positions, surfaces) matrix."""
        p, q, surfaces = self.coefficients.shape
        dbm = monomials(xy, self.box, (p, q)) @ self.coefficients.reshape(p * q, surfaces)
        return dbm if self.limits_dbm is None else dbm.clip(*self.limits_dbm)

    def cost(self, xy: Floats, dbm: Floats, weight: Floats) -> Floats:
        """Eq. 18, for one scan at each position. `weight` is rho², and 0 for what does not count."""
        cost: Floats = (weight * (self.at(xy) - dbm) ** 2).sum(1)
        return cost

    def gradient(self, xy: Floats, dbm: Floats, weight: Floats) -> Floats:
        """Eqs. 22 and 23, per metre. The exponent of x in eq. 22 is i - 2, not the printed j - 2."""
        expected = self.at(xy)
        pull = 2 * weight * (expected - dbm)
        if self.limits_dbm is not None:
            pull *= (self.limits_dbm[0] < expected) & (expected < self.limits_dbm[1])
        return np.column_stack([(pull * slope.at(xy)).sum(1) for slope in self._slopes])

    @cached_property
    def _slopes(self) -> list["Polynomials"]:
        per_metre = 2 / (self.box[1] - self.box[0])
        return [Polynomials(self.box, polyder(self.coefficients, scl=per_metre[axis], axis=axis)) for axis in (0, 1)]

    def invariants(self) -> Iterator[bool]:
        yield bool((self.box[1] > self.box[0]).all()) and within(np.array(self.coefficients.shape[:2]), 1, 10)


@dataclass(frozen=True, eq=False)
class Surfaces(Model):
    """A model of one subarea. `emitters` ascend, with a polynomial and a weight rho^loc for each."""

    shape: shapely.Geometry
    floor: int
    emitters: Annotated[Ints, "emitters"]
    polynomials: Polynomials
    weight: Annotated[Floats, "emitters"]
    unheard_dbm: float
    printed: bool = True  # the printed cost leaves out what a scan did not hear

    def estimate(self, readings: Readings) -> Estimates:
        return self.search(readings)[0]

    def search(self, readings: Readings) -> tuple[Estimates, Floats]:
        """Eq. 17: descend from the best grid cell. Also gives what is left of the cost, in dB², with the emitters
        that the subarea lacks taken as unheard there, so that the costs of different subareas can be compared."""
        estimates = Estimates.blank(len(readings))
        estimates.floor[:] = self.floor
        number = np.full(max(self.emitters[-1], readings.emitter.max(initial=0)) + 1, -1)
        number[self.emitters] = np.arange(len(self.emitters))
        unexpected_db = (readings.rss_dbm - self.unheard_dbm).clip(0) * (number[readings.emitter] < 0)
        cost = readings.reduce(np.add, unexpected_db**2)
        readings, grid = readings.renumbered(number), self.polynomials.at(self._cells).T
        silence = 0 if self.printed else _SILENCE
        for rows in batches(len(readings), _BATCH):
            heard = readings[rows].dense(len(self.emitters)).astype(float)
            dbm, weight = np.fmax(heard, self.unheard_dbm), np.where(np.isfinite(heard), 1, silence) * self.weight**2
            best = (weight @ grid**2 - 2 * (weight * dbm) @ grid).argmin(1)
            estimates.xy[rows] = xy = self.descend(self._cells[best], dbm, weight)
            cost[rows] += self.polynomials.cost(xy, dbm, weight)
        return estimates, cost

    def descend(self, start: Floats, dbm: Floats, weight: Floats) -> Floats:
        """Eqs. 19-21. Each step is 1 m downhill, halved until it lowers the cost and stays in the subarea."""
        xy, cost = start.copy(), self.polynomials.cost(start, dbm, weight)
        moving = np.arange(len(xy))
        for _ in range(_STEPS):
            gradient = self.polynomials.gradient(xy[moving], dbm[moving], weight[moving])
            downhill = -gradient / lengths(gradient).clip(np.finfo(float).tiny)[:, None]
            stuck, step_m = np.ones(len(moving), bool), _FIRST_STEP_M
            while step_m >= _LAST_STEP_M and stuck.any():
                rows = moving[stuck]
                trial = xy[rows] + step_m * downhill[stuck]
                trial_cost = self.polynomials.cost(trial, dbm[rows], weight[rows])
                better = (trial_cost < cost[rows]) & shapely.intersects_xy(self.shape, trial)
                xy[rows[better]], cost[rows[better]] = trial[better], trial_cost[better]
                stuck[stuck] = ~better
                step_m /= 2
            moving = moving[~stuck]
            if not len(moving):
                break
        return xy

    def surface(self, emitter: int) -> tuple[Floats, Ints, Floats]:
        dbm = (
            self.polynomials.at(self._cells)[:, self.emitters == emitter].ravel()
            if emitter in self.emitters
            else np.empty(0)
        )
        return self._cells[: len(dbm)], np.full(len(dbm), self.floor), dbm

    def suits(self, emitter_count: int) -> bool:
        return indexes(self.emitters, emitter_count)

    @cached_property
    def _cells(self) -> Floats:
        return cell_centres(self.shape)

    def invariants(self) -> Iterator[bool]:
        yield len(self.emitters) == self.polynomials.coefficients.shape[2] > 0 and abs(self.floor) <= FLOORS
        yield bool((np.diff(self.emitters) > 0).all())
        yield bounds_m2(self.shape) * (len(self.emitters) + 10) <= _MOST_VALUES
