"""The default tracker's filter: a cloud of guesses at a walker's position, step length and heading error."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import Readings
from radiotread.models.fields import TILE_CELLS, Fields, Scores
from radiotread.radio_map import RadioMap
from radiotread.tracking.events import Event, Sighting, Stride
from radiotread.tracking.terrain import Terrain

# Scans this close in time err together, and count as one.
_ONE_LOOK_S = 16.0
_BLUETOOTH_LOOK_S = 25.0
_FIRST_LOOK = 0.3
_TAIL, _DEPTH = 3.0, 40.0  # a cell's log-likelihood counts ever less as it falls, and not at all past the depth
_STEP_NOISE_M, _SCALE_NOISE, _TURN_NOISE, _GAIN_RETURN = 0.25, 0.005, 0.05, 0.01
_SCALE_SHARE = 0.5
_SWAY, _TURN_WEIGHT = 0.08, 1.8
_UNSENSED_S = 1.6
_PACES, _PACE_S, _COURSE_S = (0.0, 0.35, 0.9), 40.0, 6.0
_LOST, _RESEEDED = 1e-3, 1 / 30
_CLIMBING_M, _CLIMB_S = 1.0, 10.0
_HOPS_CLIMBING, _HOPS_BLIND = 0.15, 0.002  # a second
_NORTH_UNKNOWN = 0.5
_NORTH_WRONG = 0.05


class Seen(NamedTuple):
    """One scan's shortlist of tiles, and its cells' log-likelihoods below the best."""

    tiles: Ints
    cells: Floats


class Cloud(NamedTuple):
    """The particles after an event. Arrays are never changed once they are in a cloud."""

    position: Floats
    storey: Ints
    weight: Floats  # sums to 1
    parent: Ints | None  # each one's place in the cloud before, if they were resampled
    newborn: Ints | None  # those that have no past


@dataclass(frozen=True, eq=False)
class World:
    """What all walks on one map share."""

    models: list[Fields]
    terrain: Terrain
    least_match: list[float]

    @staticmethod
    def of(radio_map: RadioMap) -> "World":
        if radio_map not in _WORLDS:
            models = [layer.model for layer in radio_map.layers if isinstance(layer.model, Fields)]
            if not models:
                raise RadiotreadError(
                    f"the default tracker needs a map fitted by the default method, not {radio_map.method}: "
                    "refit it, or track with the kalman method"
                )
            least_match = [layer.calibration.least_match for layer in radio_map.layers]
            _WORLDS[radio_map] = World(models, Terrain(radio_map, models), least_match)
        return _WORLDS[radio_map]

    def look(self, layer: int, readings: Readings) -> list[Seen | None]:
        scores: Scores = self.models[layer].scores(readings)
        cells = scores.cells - scores.cells.max((1, 2), keepdims=True)
        matched = scores.match >= self.least_match[layer]
        return [Seen(*pair) if good else None for *pair, good in zip(scores.tiles, cells, matched, strict=True)]


_WORLDS: WeakKeyDictionary[RadioMap, World] = WeakKeyDictionary()


@cache
def _noise() -> Floats:
    """Complex normal numbers. A slice at a random place is much quicker than drawing anew."""
    return np.random.default_rng(0).standard_normal(2**18, np.float32).view(np.complex64)


class Particles:
    """Events may also come in reverse, with their times and moves negated."""

    def __init__(self, radio_map: RadioMap, count: int, seed: int = 0) -> None:
        self.world, self.gait, self.count = World.of(radio_map), radio_map.gait, count
        self.terrain, self.rng = self.world.terrain, np.random.default_rng(seed)
        self.look_s = [
            _BLUETOOTH_LOOK_S if layer.bluetooth and number else _ONE_LOOK_S
            for number, layer in enumerate(radio_map.layers)
        ]
        self.north_wrong = _NORTH_WRONG if self.gait.learnt or radio_map.frame else _NORTH_UNKNOWN
        self.cloud: Cloud | None = None
        self.looked_s = [-math.inf] * len(self.look_s)
        self.time_s = self.strode_s = -math.inf
        self.usual_height_m, self.last_move = math.nan, 0j

    def advance(self, event: Event) -> Cloud | None:
        """None until a scan has been of use."""
        time_s = max(event.time_ms / 1000, self.time_s)
        elapsed_s, self.time_s = time_s - self.time_s, time_s
        if self.cloud is None:
            if isinstance(event.what, Sighting):
                self.looked_s[event.what.layer] = time_s
                self.position, self.storey, self.gain, self.velocity, self.pace = self._born(event.what, self.count)
                self.weight = np.full(self.count, 1 / self.count, np.float32)
                if _FIRST_LOOK < 1:
                    self._weigh(event.what, 1 - _FIRST_LOOK)
                self.cloud = Cloud(self.position, self.storey, self.weight, None, None)
            return self.cloud
        parent, newborn = self._resampled(), None
        level = self._climb(event.height_m, elapsed_s)
        if isinstance(event.what, Stride) and event.what.move == event.what.move:
            self._stride(event.what.move)
        elif time_s - self.strode_s > _UNSENSED_S and elapsed_s > 0:
            self._drift(elapsed_s)
        if isinstance(event.what, Sighting):
            layer = event.what.layer
            share = min(1.0, (time_s - self.looked_s[layer]) / self.look_s[layer])
            self.looked_s[layer] = time_s
            newborn = self._reseed(event.what, share, self._weigh(event.what, share), level)
        self.cloud = Cloud(self.position, self.storey, self.weight, parent, newborn)
        return self.cloud

    def _stride(self, move: complex) -> None:
        self.strode_s = self.time_s
        if not move:
            return
        turn = abs(np.angle(move * self.last_move.conjugate())) if self.last_move else 0.0
        self.last_move = move
        noise = self._normal(self.count)
        self.gain = self.gain * (
            1 - _GAIN_RETURN + _SCALE_NOISE * noise.real + 1j * _TURN_NOISE * noise.imag
        ) + _GAIN_RETURN * self.gain / np.abs(self.gain)
        self.position = self.position + move * self.gain + _STEP_NOISE_M * self._normal(self.count)
        pixels = self.terrain.pixels(self.position, self.storey)
        log_weight = self.terrain.cost.take(pixels) * -abs(move)
        if turn > _SWAY:
            log_weight += _TURN_WEIGHT * min(float(turn) - _SWAY, 0.8) * self.terrain.turning.take(pixels)
        self._reweigh(log_weight)

    def _drift(self, elapsed_s: float) -> None:
        """With no steps to go by: each guess keeps its pace (standing, strolling or walking) and course for a while."""
        changed = self.rng.integers(self.count, size=self.rng.binomial(self.count, -math.expm1(-elapsed_s / _PACE_S)))
        self.pace[changed] = self.rng.choice(_PACES, len(changed))
        kept = math.exp(-elapsed_s / _COURSE_S)
        self.velocity = kept * self.velocity + math.sqrt(1 - kept**2) * self._normal(self.count)
        # Over a long silence the course wanders, so distance grows only as the root of time.
        reach_s = elapsed_s / math.sqrt(1 + elapsed_s / (4 * _COURSE_S))
        self.position = self.position + reach_s * self.pace * self.velocity
        self._reweigh(
            self.terrain.cost.take(self.terrain.pixels(self.position, self.storey)) * (-_STAND * min(elapsed_s, 5))
        )

    def _climb(self, height_m: float, elapsed_s: float) -> bool:
        """Send some guesses to the next floor. True if a barometer says that the walker stays level."""
        if len(self.terrain.levels) == 1:
            return False
        climb_m = height_m - self.usual_height_m
        self.usual_height_m = height_m - (0 if math.isnan(climb_m) else climb_m * math.exp(-elapsed_s / _CLIMB_S))
        if abs(climb_m) < _CLIMBING_M:
            return True
        rate = _HOPS_BLIND if math.isnan(climb_m) else _HOPS_CLIMBING
        if hops := self.rng.binomial(self.count, -math.expm1(-rate * elapsed_s)):
            chosen = self.rng.integers(self.count, size=hops)
            way = self.rng.choice([-1, 1], hops) if math.isnan(climb_m) else int(np.sign(climb_m))
            self.storey = self.storey.copy()
            self.storey[chosen] = (self.storey[chosen] + way).clip(0, len(self.terrain.levels) - 1)
        return False

    def _weigh(self, sighting: Sighting, share: float) -> float:
        """Returns how well the cloud explained the scan, where its best cell would score 1."""
        seen: Seen = sighting.seen
        table = np.full(
            (len(self.world.models[sighting.layer].tiles) + 1, TILE_CELLS),
            -_TAIL * math.log1p(_DEPTH / _TAIL),
            np.float32,
        )
        table[seen.tiles] = -_TAIL * np.log1p(np.minimum(seen.cells * (-1 / _TAIL), _DEPTH / _TAIL))
        cells = self.terrain.nearest[sighting.layer].take(self.terrain.pixels(self.position, self.storey))
        return self._reweigh(share * table.take(cells))

    def _reseed(self, sighting: Sighting, share: float, explained: float, level: bool) -> Ints:
        """Put the least likely guesses where the scan points, so that a wrong start or a jump is recovered from."""
        count = int(self.count * _RESEEDED)
        newborn = np.argpartition(self.weight, count)[:count]
        storey = self.storey[self.weight.argmax()]
        self.position, self.storey = self.position.copy(), self.storey.copy()
        states = self.position, self.storey, self.gain, self.velocity, self.pace
        for state, born in zip(states, self._born(sighting, count), strict=True):
            state[newborn] = born
        chance = _LOST * share / (count * explained)
        self.weight[newborn] = np.where(self.storey[newborn] != storey, chance / 100, chance) if level else chance
        self.weight /= self.weight.sum()
        return newborn

    def _born(self, sighting: Sighting, count: int) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        seen: Seen = sighting.seen
        fields = self.world.models[sighting.layer]
        cumulative = np.exp(np.maximum(seen.cells.ravel() * _FIRST_LOOK, -60)).cumsum()
        rank, cell = np.divmod(cumulative.searchsorted(self.rng.random(count) * cumulative[-1]), TILE_CELLS)
        tile = seen.tiles[rank]
        xy = (fields.cell_xy(tile, cell) - self.terrain.origin).astype(np.float32)
        noise, draw = self._normal(count), self.rng.random(count, np.float32)
        turn = np.where(
            draw < self.north_wrong, draw * (2 * np.pi / self.north_wrong), 1.3 * self.gait.north_spread * noise.imag
        )
        return (
            xy.view(np.complex64)[:, 0] + fields.step_m / 2 * self._normal(count),
            self.terrain.levels.searchsorted(fields.floors[tile]).astype(np.int32),
            np.exp(_SCALE_SHARE * self.gait.scale_spread * noise.real + 1j * turn),
            self._normal(count).copy(),
            np.resize(np.array(_PACES, np.float32), count),
        )

    def _resampled(self) -> Ints | None:
        if self.count * float(self.weight @ self.weight) < 2:
            return None
        ends = (self.weight.cumsum(dtype=float) * self.count + self.rng.random()).astype(int).clip(0, self.count)
        parent = np.bincount(ends[:-1], minlength=self.count + 1)[:-1].cumsum()
        states = self.position, self.storey, self.gain, self.velocity, self.pace
        self.position, self.storey, self.gain, self.velocity, self.pace = (state.take(parent) for state in states)
        self.weight = np.full(self.count, 1 / self.count, np.float32)
        return parent

    def _reweigh(self, log_likelihood: Floats) -> float:
        weight = self.weight * np.exp(np.maximum(log_likelihood, -30)) + 1e-25
        total = float(weight.sum())
        self.weight = weight / total
        return total

    def _normal(self, count: int) -> Floats:
        start = int(self.rng.random() * (len(_noise()) - count))
        return _noise()[start : start + count]


_STAND = 0.5
