"""What one scan says about every place on a map, as a particle filter needs it."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.calibration import Calibration, on_map
from radiotread.core.gait import Gait
from radiotread.core.readings import Readings
from radiotread.measurement.model import MeasurementModel
from radiotread.measurement.tiles import CELLS
from radiotread.radio_map import RadioMap
from radiotread.tracking.rows import Row
from radiotread.tracking.terrain import Terrain

TAIL, DEPTH = 5.0, 35.0  # nats: a cell counts ever less as it falls below the best, and no less past the depth
MISJUDGED = 0.01  # the likelihood, within the cells, of a scan that seems to be from off the map
RADIUS_IN_SPREADS = 2.0  # of a cloud, whose tails are a little heavier than a Gaussian's 1.73
LEAST_LASTING, LASTING = 0.2, (1.7, 0.75)  # a share of a fix's radius, and its factor without steps and with them
SCATTER_SCANS, SCATTER_MARGIN = 8, 1.5  # the memory of that mean, and its allowance for errors that last a few scans
SEARCH_DEPTH = 3.0  # deeper than for a fix, since the walker may be where a scan fits only fairly


class Likelihood(NamedTuple):
    """Of one scan: the tiles searched, and their cells' log posteriors less the best."""

    tiles: Ints
    cells: Floats
    on_map: float
    fix: Row
    spread_m: float  # of the posterior about the fix


@dataclass(frozen=True, eq=False)
class Site:
    """What all walks on one map share."""

    models: list[MeasurementModel]
    calibrations: list[Calibration]
    terrain: Terrain
    gait: Gait
    knows_north: bool

    @staticmethod
    def of(radio_map: RadioMap) -> "Site":
        if radio_map not in _SITES:
            models = [layer.model for layer in radio_map.layers if isinstance(layer.model, MeasurementModel)]
            calibrations = [layer.calibration for layer in radio_map.layers]
            knows_north = radio_map.gait.learnt or radio_map.frame is not None
            _SITES[radio_map] = Site(models, calibrations, Terrain(radio_map, models), radio_map.gait, knows_north)
        return _SITES[radio_map]

    def observe(self, layer: int, readings: Readings) -> list[Likelihood]:
        model, calibration = self.models[layer], self.calibrations[layer]
        scores = model.scores(readings, SEARCH_DEPTH)
        cells, found = scores.cells, model.summary(scores)
        columns = *found.xy.T, found.floor, calibration.radius_m(found), calibration.floor_probability(found)
        fixes = map(Row, *(column.tolist() for column in columns))
        spread_m = np.hypot(found.spread_m, model.step_m / 2).tolist()
        return list(map(Likelihood, scores.tiles, cells, on_map(found.off_map).tolist(), fixes, spread_m))

    def about_fix(self, fix: Row, scatter_m: float, position: Floats, storey: Ints) -> Floats:
        """The log of Student's t about a scan's own fix, times the chance of the floor.

        Without steps, a cloud that followed the cells' likelihood would settle on whichever of its peaks the map's
        errors favour. This keeps a track among its fixes.
        """
        away = np.abs(position - (complex(fix.x_m, fix.y_m) - complex(*self.terrain.origin))) * (1 / scatter_m)
        wrong_floor = math.log(min(1, (1.01 - fix.floor_probability) / (fix.floor_probability + 0.01)))
        found: Floats = -(TAIL / 2 + 1) * np.log1p(away * away * (1 / TAIL))
        found[self.terrain.levels.take(storey) != fix.floor] += wrong_floor
        return found

    def log_likelihood(self, layer: int, scan: Likelihood, pixels: Ints) -> Floats:
        """log((1 - π)·(1 + Δ / TAIL)^-TAIL + π·outside), where Δ is how far a pixel's cell falls below the best.

        A scan from off the map fits any pixel outside the cells, so steps can carry a track there.
        """
        below = np.full((len(self.models[layer].tiles) + 1, CELLS), -DEPTH, np.float32)
        below[scan.tiles] = scan.cells
        beyond = self.terrain.beyond[layer].take(pixels)
        delta = np.minimum(beyond - below.take(self.terrain.nearest[layer].take(pixels)), DEPTH)
        outside = beyond.clip(MISJUDGED, 1)
        found: Floats = np.log(scan.on_map * (1 + delta * (1 / TAIL)) ** -TAIL + (1 - scan.on_map) * outside)
        return found

    def influence(self, layer: int) -> float:
        """A radio counts by its typical error, against that of the best."""
        return self.best.typical_error_m / self.calibrations[layer].typical_error_m

    @property
    def best(self) -> Calibration:
        return min(self.calibrations, key=lambda calibration: calibration.typical_error_m)

    @property
    def lasting(self) -> float:
        """The share of a fix's squared error that its own spread does not explain: the map's, which the next shares."""
        return max(LEAST_LASTING, 1 - self.best.overconfidence**-2)

    def radius_m(self, variance_m2: float, stepping: bool, fix_radius_m: float) -> float:
        """A cloud knows nothing of the lasting errors. Steps average some of those away; more scans do not."""
        lasting_m = LASTING[stepping] * self.lasting * fix_radius_m
        return math.hypot(RADIUS_IN_SPREADS * math.sqrt(variance_m2), lasting_m)


_SITES: WeakKeyDictionary[RadioMap, Site] = WeakKeyDictionary()


class Scatter:
    """How much one radio's fixes jump about, which is the part of their error that smoothing can remove.

    The variance on each axis is a running mean of |second difference|² / 12, which steady motion does not enter.
    """

    def __init__(self) -> None:
        self.places: deque[complex] = deque(maxlen=3)
        self.variance_m2 = math.nan

    def with_fix(self, scan: Likelihood) -> float:
        """The standard deviation in metres, which stays near the scan's own spread."""
        self.places.append(complex(scan.fix.x_m, scan.fix.y_m))
        if len(self.places) < 3:
            self.variance_m2 = scan.spread_m**2 / 2
        else:
            first, second, third = self.places
            self.variance_m2 += (abs(first - 2 * second + third) ** 2 / 12 - self.variance_m2) / SCATTER_SCANS
        return min(max(SCATTER_MARGIN * math.sqrt(self.variance_m2), scan.spread_m / 4), 2 * scan.spread_m)
