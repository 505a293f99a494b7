"""The default tracker's filter, over a walker's position, floor, step length and heading error."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.measurement.tiles import CELLS
from radiotread.tracking.events import Event, Observation, Stride
from radiotread.tracking.motion_model import PACES_M_S, Draws, State, drifted, stepped
from radiotread.tracking.observing import Scatter, Site

UNSENSED_S = 1.6  # a pedometer reports every second, so after this it has stopped
BLIND_CORRELATION_S = 0.5  # without steps, scans are all there is to follow the walker by
SWAY, SHARP_TURN, TURN_WEIGHT = 0.12, 0.8, 3.3  # radians, and the nats for each between them
FOLLOWS_M = 40.0  # for which a walker keeps to the surveyors' paths, or to none
RECALL = 1 / 3  # of the correlation time: how long what the latest scans said of themselves is kept
BIRTH = 0.4  # the power of a scan's likelihood that new particles are drawn from
LOST, RESEEDED = 3e-3, 1 / 30  # the chance that the walker has jumped, and the share of particles that try it
POOR_FIT = 0.01  # of the best cell's likelihood: about what a cloud of new particles would reach
ANY_NORTH, ANY_NORTH_IF_UNKNOWN = 0.04, 0.5  # the share that face any way: the phone may be in a pocket
CLIMBING_M, CLIMB_S = 1.0, 10.0  # a barometer shows stairs by so much in so long
HOPS_CLIMBING, HOPS_BLIND = 0.15, 0.002  # changes of floor a second, on stairs and without a barometer


class Cloud(NamedTuple):
    """The particles after an event. Arrays are never changed once they are in a cloud."""

    position: Floats
    storey: Ints
    weight: Floats  # sums to 1
    stepping: bool
    on_map: float  # by the latest scans
    fix_radius_m: float  # likewise
    parent: Ints | None  # each one's place in the cloud before, if they were resampled
    newborn: Ints | None  # those that have no past


class ParticleFilter:
    """Sequential importance resampling, with weight ← weight · likelihood^τ for a scan.

    Successive scans err together, so each is tempered by τ = min(1, time since the last / correlation time).
    That time is `correlation_s` if all of a scan's error is lasting, and less by the share that is not.
    Events may also come in reverse, with their times and moves negated.
    """

    def __init__(self, site: Site, count: int, correlation_s: float, seed: int = 0) -> None:
        self.site, self.terrain, self.count, self.correlation_s = (
            site,
            site.terrain,
            count,
            correlation_s * site.lasting,
        )
        self.draws = Draws(count, seed)
        self.state: State
        self.lost, self.scatter = LOST, [Scatter() for _ in site.models]
        self.weight: Floats = np.empty(0)
        self.observed_s = [-math.inf] * len(site.models)
        self.time_s = self.strode_s = -math.inf
        self.usual_height_m, self.last_move, self.on_map, self.fix_radius_m = math.nan, 0j, 1.0, 0.0

    def advance(self, event: Event) -> Cloud | None:
        """None until a scan has been of use."""
        what, parent, newborn = event.what, None, None
        elapsed_s = max(event.time_ms / 1000 - self.time_s, 0)
        self.time_s = max(event.time_ms / 1000, self.time_s)
        move = what.move if isinstance(what, Stride) and not cmath.isnan(what.move) else None
        if move is not None:
            self.strode_s = self.time_s
        stepping = bool(self.time_s - self.strode_s <= UNSENSED_S)
        if len(self.weight):
            parent = self._resample()
            level = self._climb(event.height_m, elapsed_s)
            if move:
                self._stride(move)
            elif elapsed_s and not stepping:
                self.state = drifted(self.state, elapsed_s, self.draws)
                self._reweigh(self.terrain.walls.take(self._pixels()) * -min(elapsed_s, 1))
            if isinstance(what, Observation):
                since_s = self.time_s - self.observed_s[what.layer]
                tempering = min(1, since_s / (self.correlation_s if stepping else BLIND_CORRELATION_S))
                tempering *= self.site.influence(what.layer)
                renewed = min(1, tempering / RECALL)
                self.on_map += renewed * (what.seen.on_map - self.on_map)
                self.fix_radius_m += renewed * (what.seen.fix.radius_m - self.fix_radius_m)
                # Each scan that the cloud explains poorly adds to the odds that it is lost.
                surprise = POOR_FIT**tempering / self._weigh(what, tempering, stepping)
                self.lost = min(max(self.lost * surprise, LOST), 1 / LOST)
                newborn = self._reseed(what, self.lost * tempering * what.seen.on_map, level)
        elif isinstance(what, Observation):
            self.state, self.weight, self.on_map = self._born(what, self.count), self._even(), what.seen.on_map
            self.fix_radius_m = what.seen.fix.radius_m
            self._weigh(what, max(self.site.influence(what.layer) - BIRTH, 0), stepping)
        else:
            return None
        return Cloud(
            self.state.position,
            self.state.storey,
            self.weight,
            stepping,
            self.on_map,
            self.fix_radius_m,
            parent,
            newborn,
        )

    def _stride(self, move: complex) -> None:
        """Particles that follow the surveyors gain where those walked and turned, and lose elsewhere."""
        turn = abs(cmath.phase(move * self.last_move.conjugate())) if self.last_move else 0.0
        self.state, self.last_move = stepped(self.state, move, self.draws), move
        pixels, changed = self._pixels(), self.draws.some(abs(move) / FOLLOWS_M)
        self.state.follows[changed] = self.draws.rng.random(len(changed)) < self.terrain.trodden_share
        log_likelihood = self.terrain.cost.take(pixels) * -abs(move)
        if turn > SWAY:
            log_likelihood += TURN_WEIGHT * min(turn - SWAY, SHARP_TURN) * self.terrain.turning.take(pixels)
        self._reweigh(self.on_map * self.state.follows * log_likelihood - abs(move) * self.terrain.walls.take(pixels))

    def _climb(self, height_m: float, elapsed_s: float) -> bool:
        """Send some particles to the next floor. True if a barometer says that the walker stays level."""
        climb_m = height_m - self.usual_height_m
        blind = math.isnan(climb_m)
        self.usual_height_m = height_m - (0 if blind else climb_m * math.exp(-elapsed_s / CLIMB_S))
        if abs(climb_m) < CLIMBING_M or len(self.terrain.levels) == 1:
            return True
        if len(chosen := self.draws.some(elapsed_s * (HOPS_BLIND if blind else HOPS_CLIMBING))):
            way = np.sign(self.draws.rng.random(len(chosen)) - 0.5 if blind else climb_m)
            storey = self.state.storey.copy()
            storey[chosen] = (storey[chosen] + way).clip(0, len(self.terrain.levels) - 1)
            self.state = self.state._replace(storey=storey)
        return False

    def _weigh(self, scan: Observation, tempering: float, stepping: bool) -> float:
        """Returns how well the cloud explained the scan, where its best cell would score 1."""
        self.observed_s[scan.layer] = self.time_s
        if not stepping:
            scatter_m = self.scatter[scan.layer].with_fix(scan.seen)
            return self._reweigh(tempering * self.site.about_fix(scan.seen.fix, scatter_m, *self.state[:2]))
        return self._reweigh(tempering * self.site.log_likelihood(scan.layer, scan.seen, self._pixels()))

    def _reseed(self, scan: Observation, chance: float, level: bool) -> Ints:
        """Put the least likely particles where the scan points, so that a wrong start or a jump is recovered from."""
        count = int(self.count * RESEEDED)
        newborn, born = np.argpartition(self.weight, count)[:count], self._born(scan, count)
        stays = born.storey == self.state.storey[self.weight.argmax()]
        self.state = self.state._replace(position=self.state.position.copy(), storey=self.state.storey.copy())
        for column, values in zip(self.state, born, strict=True):
            column[newborn] = values
        self.weight[newborn] = chance / count * (np.where(stays, 1, LOST) if level else 1)
        self.weight /= self.weight.sum()
        return newborn

    def _born(self, scan: Observation, count: int) -> State:
        model, gait, rng = self.site.models[scan.layer], self.site.gait, self.draws.rng
        cumulative = np.exp(np.maximum(scan.seen.cells.ravel() * BIRTH, -60)).cumsum()
        rank, cell = np.divmod(cumulative.searchsorted(rng.random(count) * cumulative[-1]), CELLS)
        tile = scan.seen.tiles[rank]
        xy = (model.tiles.xy[tile, cell] - self.terrain.origin).astype(np.float32)
        noise = self.draws.normal(count)
        trusted = self.site.knows_north and self.lost < ANY_NORTH  # headings that are off soon lose a cloud
        draw = rng.random(count, np.float32) / (ANY_NORTH if trusted else ANY_NORTH_IF_UNKNOWN)
        turn = np.where(draw < 1, draw * math.tau, gait.north_spread * noise.imag)
        return State(
            xy.view(np.complex64)[:, 0] + model.step_m / 2 * self.draws.normal(count),
            self.terrain.levels.searchsorted(model.tiles.floor[tile]).astype(np.int32),
            # Fixes crowd towards the middle of a survey, so a free scale would shrink the walk to fit them.
            np.exp(gait.scale_spread / 2 * noise.real + 1j * turn),
            self.draws.normal(count).copy(),
            PACES_M_S.take(np.arange(count), mode="wrap"),
            (rng.random(count) < self.terrain.trodden_share).astype(np.float32),
        )

    def _resample(self) -> Ints | None:
        """Systematic resampling, once half the particles no longer count."""
        if self.count * float(self.weight @ self.weight) < 2:
            return None
        ends = (self.weight[:-1].cumsum(dtype=float) * self.count + self.draws.rng.random()).astype(int)
        parent = np.bincount(ends, minlength=self.count)[: self.count].cumsum(dtype=np.int32)
        self.state, self.weight = State(*(column.take(parent) for column in self.state)), self._even()
        return parent

    def _reweigh(self, log_likelihood: Floats) -> float:
        weight = self.weight * np.exp(np.maximum(log_likelihood, -30)) + 1e-25
        total = float(weight.sum())
        self.weight = weight / total
        return total

    def _even(self) -> Floats:
        return np.full(self.count, 1 / self.count, np.float32)

    def _pixels(self) -> Ints:
        return self.terrain.pixels(self.state.position, self.state.storey)
