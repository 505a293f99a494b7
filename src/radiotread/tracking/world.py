"""What all walks on one map share, and what one scan says about every place on it."""

import math
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.calibration import Calibration
from radiotread.core.errors import RadiotreadError
from radiotread.core.gait import Gait
from radiotread.core.readings import Readings
from radiotread.models.cues import TILE_CELLS
from radiotread.models.fields import Fields
from radiotread.radio_map import RadioMap
from radiotread.tracking.terrain import Terrain

_TAIL, _DEPTH = 4.0, 35.0  # a cell's log-likelihood counts ever less as it falls, and no more past the depth
_RIVAL_SHARE = 0.65  # wider than for a fix, since the walker may be where a scan fits only fairly
_LOOK_S = (2.5, 20.0)
_SECOND_RADIO = 1.8


class Seen(NamedTuple):
    """One scan's shortlist of tiles, and its cells' log-likelihoods below the best."""

    tiles: Ints
    cells: Floats


@dataclass(frozen=True, eq=False)
class World:
    models: list[Fields]
    calibrations: list[Calibration]
    terrain: Terrain
    gait: Gait
    knows_north: bool

    @staticmethod
    def of(radio_map: RadioMap) -> "World":
        if radio_map not in _WORLDS:
            models = [layer.model for layer in radio_map.layers if isinstance(layer.model, Fields)]
            if not models:
                raise RadiotreadError(
                    "the default tracker needs a map of positions fitted by the default method: "
                    "refit it, or track with the kalman method"
                )
            calibrations = [layer.calibration for layer in radio_map.layers]
            knows_north = radio_map.gait.learnt or radio_map.frame is not None
            _WORLDS[radio_map] = World(models, calibrations, Terrain(radio_map, models), radio_map.gait, knows_north)
        return _WORLDS[radio_map]

    def look(self, layer: int, readings: Readings) -> list[Seen | None]:
        scores = self.models[layer].scores(readings, _RIVAL_SHARE)
        cells = scores.cells - scores.cells.max((1, 2), keepdims=True)
        matched = scores.match >= self.calibrations[layer].least_match
        return [Seen(*pair) if good else None for *pair, good in zip(scores.tiles, cells, matched, strict=True)]

    def look_s(self, layer: int) -> float:
        """Scans within this time count as one. Error past a scan's own spread is the map's, which the next shares."""
        look_s = min(max(7 * self.calibrations[layer].overconfidence ** 3, _LOOK_S[0]), _LOOK_S[1])
        return _SECOND_RADIO * _LOOK_S[1] if layer else look_s

    def log_likelihood(self, layer: int, seen: Seen, pixels: Ints) -> Floats:
        table = np.full((len(self.models[layer].tiles) + 1, TILE_CELLS), math.log1p(_DEPTH / _TAIL), np.float32)
        table[seen.tiles] = np.log1p(np.minimum(seen.cells * (-1 / _TAIL), _DEPTH / _TAIL))
        found: Floats = -_TAIL * table.take(self.terrain.nearest[layer].take(pixels))
        return found

    def radius_m(self, variance_m2: float, stepping: bool) -> float:
        """A cloud knows nothing of the map's own errors. Steps average some of those away; more scans do not."""
        calibration = self.calibrations[0]
        lasting_m = calibration.typical_error_m * math.sqrt(max(0, 1 - (0.7 / calibration.overconfidence) ** 2))
        scale = min(max(2 * calibration.overconfidence, 1.8), 2.6)
        return math.hypot(scale * math.sqrt(variance_m2), (1.1 if stepping else 2.4) * lasting_m)


_WORLDS: WeakKeyDictionary[RadioMap, World] = WeakKeyDictionary()
