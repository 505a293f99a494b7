"""The default tracker's filter: a cloud of guesses at a walker's position, step length and heading error."""

import cmath
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.models.cues import TILE_CELLS
from radiotread.tracking.events import Event, Sighting, Stride
from radiotread.tracking.world import World

_STEP_NOISE_M, _SCALE_NOISE, _TURN_NOISE, _SCALE_RETURN = 0.26, 0.005, 0.035, 0.01  # each step
_SWAY, _SHARP_TURN, _TURN_WEIGHT = 0.12, 0.8, 3.3  # radians, and the weight of each
_UNSENSED_S, _BLIND_LOOK_S = 1.6, 3.0
_PACES_M_S, _PACE_S, _COURSE_S = np.array([0.0, 0.25, 0.25, 0.8], np.float32), 80.0, 15.0
_DRIFT_M_S = 4.0  # what a second without steps pays for its ground, as metres walked
_BIRTH = 0.25  # the power of a scan's likelihood that new guesses are drawn from
_SECOND_SHARE = 0.3
_LOST, _RESEEDED = 8e-3, 1 / 30
_ANY_NORTH, _ANY_NORTH_IF_UNKNOWN = 0.05, 0.5
_CLIMBING_M, _CLIMB_S = 1.0, 10.0
_HOPS_CLIMBING, _HOPS_BLIND = 0.15, 0.002  # a second


class Guesses(NamedTuple):
    position: Floats  # x + iy about the terrain's origin
    storey: Ints
    gain: Floats  # what a sensed stride is multiplied by: a scale and a rotation
    course: Floats  # times the pace, the velocity while no steps are sensed
    pace: Floats


class Cloud(NamedTuple):
    """The particles after an event. Arrays are never changed once they are in a cloud."""

    position: Floats
    storey: Ints
    weight: Floats  # sums to 1
    stepping: bool
    parent: Ints | None  # each one's place in the cloud before, if they were resampled
    newborn: Ints | None  # those that have no past


class Particles:
    """Events may also come in reverse, with their times and moves negated. Less `patience` heeds scans sooner."""

    def __init__(self, world: World, count: int, seed: int = 0, patience: float = 1.0) -> None:
        self.patience = patience
        self.world, self.terrain, self.count, self.rng = world, world.terrain, count, np.random.default_rng(seed)
        self.weight: Floats = np.empty(0)
        self.looked_s = [-math.inf] * len(world.models)
        self.time_s = self.strode_s = -math.inf
        self.usual_height_m, self.last_move = math.nan, 0j

    def advance(self, event: Event) -> Cloud | None:
        """None until a scan has been of use."""
        what, parent, newborn = event.what, None, None
        elapsed_s = max(event.time_ms / 1000 - self.time_s, 0)
        self.time_s = max(event.time_ms / 1000, self.time_s)
        move = what.move if isinstance(what, Stride) and not cmath.isnan(what.move) else None
        if move is not None:
            self.strode_s = self.time_s
        stepping = self.time_s - self.strode_s <= _UNSENSED_S
        if len(self.weight):
            parent = self._resample()
            level = self._climb(event.height_m, elapsed_s)
            if move:
                self._stride(move)
            elif elapsed_s and not stepping:
                self._drift(elapsed_s)
            if isinstance(what, Sighting):
                look_s = self.world.look_s(what.layer) * self.patience
                if not stepping:  # scans are then all there is to follow the walker by
                    look_s = min(look_s, _BLIND_LOOK_S * (1 + 2 * what.layer))
                share = min(_most_share(what), (self.time_s - self.looked_s[what.layer]) / look_s)
                newborn = self._reseed(what, _LOST * share / self._weigh(what, share), level)
        elif isinstance(what, Sighting):
            self.guesses, self.weight = self._born(what, self.count), self._even()
            self._weigh(what, _most_share(what) - _BIRTH)
        else:
            return None
        return Cloud(self.guesses.position, self.guesses.storey, self.weight, stepping, parent, newborn)

    def _stride(self, move: complex) -> None:
        turn = abs(cmath.phase(move * self.last_move.conjugate())) if self.last_move else 0.0
        self.last_move = move
        gain, noise = self.guesses.gain, self._normal(self.count)
        change = 1 + _SCALE_RETURN * (1 / np.abs(gain) - 1) + _SCALE_NOISE * noise.real
        gain = gain * (change + 1j * _TURN_NOISE * noise.imag) * (1 - _TURN_NOISE**2 / 2)
        position = self.guesses.position + move * gain + _STEP_NOISE_M * self._normal(self.count)
        self.guesses = self.guesses._replace(position=position, gain=gain)
        pixels = self._pixels()
        log_likelihood = self.terrain.cost.take(pixels) * -abs(move)
        if turn > _SWAY:
            log_likelihood += _TURN_WEIGHT * min(turn - _SWAY, _SHARP_TURN) * self.terrain.turning.take(pixels)
        self._reweigh(log_likelihood)

    def _drift(self, elapsed_s: float) -> None:
        """With no steps to go by, each guess keeps its pace (standing, strolling or walking) and course for a while."""
        guesses, kept = self.guesses, math.exp(-elapsed_s / _COURSE_S)
        changed = self._some(elapsed_s / _PACE_S)
        guesses.pace[changed] = _PACES_M_S[self.rng.integers(len(_PACES_M_S), size=len(changed))]
        course = kept * guesses.course + math.sqrt(1 - kept**2) * self._normal(self.count)
        # Over a long silence the course wanders, so distance grows only as the root of time.
        reach_s = elapsed_s / math.sqrt(1 + elapsed_s / (4 * _COURSE_S))
        self.guesses = guesses._replace(position=guesses.position + reach_s * guesses.pace * course, course=course)
        self._reweigh(self.terrain.cost.take(self._pixels()) * (-_DRIFT_M_S * min(elapsed_s, 2)))

    def _climb(self, height_m: float, elapsed_s: float) -> bool:
        """Send some guesses to the next floor. True if a barometer says that the walker stays level."""
        climb_m = height_m - self.usual_height_m
        blind = math.isnan(climb_m)
        self.usual_height_m = height_m - (0 if blind else climb_m * math.exp(-elapsed_s / _CLIMB_S))
        if abs(climb_m) < _CLIMBING_M or len(self.terrain.levels) == 1:
            return True
        if len(chosen := self._some(elapsed_s * (_HOPS_BLIND if blind else _HOPS_CLIMBING))):
            way = np.sign(self.rng.random(len(chosen)) - 0.5 if blind else climb_m)
            storey = self.guesses.storey.copy()
            storey[chosen] = (storey[chosen] + way).clip(0, len(self.terrain.levels) - 1)
            self.guesses = self.guesses._replace(storey=storey)
        return False

    def _weigh(self, sighting: Sighting, share: float) -> float:
        """Returns how well the cloud explained the scan, where its best cell would score 1."""
        self.looked_s[sighting.layer] = self.time_s
        return self._reweigh(share * self.world.log_likelihood(sighting.layer, sighting.seen, self._pixels()))

    def _reseed(self, sighting: Sighting, chance: float, level: bool) -> Ints:
        """Put the least likely guesses where the scan points, so that a wrong start or a jump is recovered from."""
        count = int(self.count * _RESEEDED)
        newborn, born = np.argpartition(self.weight, count)[:count], self._born(sighting, count)
        stays = born.storey == self.guesses.storey[self.weight.argmax()]
        self.guesses = self.guesses._replace(position=self.guesses.position.copy(), storey=self.guesses.storey.copy())
        for state, values in zip(self.guesses, born, strict=True):
            state[newborn] = values
        self.weight[newborn] = chance / count * (np.where(stays, 1, 0.01) if level else 1)
        self.weight /= self.weight.sum()
        return newborn

    def _born(self, sighting: Sighting, count: int) -> Guesses:
        fields, gait = self.world.models[sighting.layer], self.world.gait
        cumulative = np.exp(np.maximum(sighting.seen.cells.ravel() * _BIRTH, -60)).cumsum()
        rank, cell = np.divmod(cumulative.searchsorted(self.rng.random(count) * cumulative[-1]), TILE_CELLS)
        tile = sighting.seen.tiles[rank]
        xy = (fields.cell_xy(tile, cell) - self.terrain.origin).astype(np.float32)
        noise = self._normal(count)
        # Some guesses face any way: the phone may be in a pocket, or the map not drawn north up.
        draw = self.rng.random(count, np.float32) / (_ANY_NORTH if self.world.knows_north else _ANY_NORTH_IF_UNKNOWN)
        turn = np.where(draw < 1, draw * math.tau, 1.3 * gait.north_spread * noise.imag)
        return Guesses(
            xy.view(np.complex64)[:, 0] + fields.step_m / 2 * self._normal(count),
            self.terrain.levels.searchsorted(fields.floors[tile]).astype(np.int32),
            # Fixes crowd towards the middle of a survey, so a free scale would shrink the walk to fit them.
            np.exp(gait.scale_spread / 2 * noise.real + 1j * turn),
            self._normal(count).copy(),
            _PACES_M_S.take(np.arange(count), mode="wrap"),
        )

    def _resample(self) -> Ints | None:
        """Systematic resampling, once half the guesses no longer count."""
        if self.count * float(self.weight @ self.weight) < 2:
            return None
        ends = (self.weight[:-1].cumsum(dtype=float) * self.count + self.rng.random()).astype(int)
        parent = np.bincount(ends, minlength=self.count)[: self.count].cumsum(dtype=np.int32)
        self.guesses, self.weight = Guesses(*(state.take(parent) for state in self.guesses)), self._even()
        return parent

    def _reweigh(self, log_likelihood: Floats) -> float:
        weight = self.weight * np.exp(np.maximum(log_likelihood, -30)) + 1e-25
        total = float(weight.sum())
        self.weight = weight / total
        return total

    def _even(self) -> Floats:
        return np.full(self.count, 1 / self.count, np.float32)

    def _pixels(self) -> Ints:
        return self.terrain.pixels(self.guesses.position, self.guesses.storey)

    def _some(self, expected: float) -> Ints:
        """The guesses that something happens to, which happens `expected` times to each."""
        return self.rng.integers(self.count, size=self.rng.binomial(self.count, -math.expm1(-expected)))

    def _normal(self, count: int) -> Floats:
        start = int(self.rng.random() * (len(_noise()) - count))
        return _noise()[start : start + count]


def _most_share(sighting: Sighting) -> float:
    """The second radio's scans are short and sparse. None of them may settle on its own where the walker is."""
    return _SECOND_SHARE if sighting.layer else 1.0


@cache
def _noise() -> Floats:
    """Complex normal numbers. A slice from a random place is much quicker than drawing anew."""
    return np.random.default_rng(0).standard_normal(2**18, np.float32).view(np.complex64)
