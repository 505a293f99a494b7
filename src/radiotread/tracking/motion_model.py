"""How a walker moves, with steps to go by or without."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints

STEP_NOISE_M = 0.26
TURN_NOISE = 0.035  # radians a step, by which the heading's error wanders
SCALE_NOISE, SCALE_RETURN = 0.005, 0.01  # a step, by which the stride's error wanders, and returns to none
PACES_M_S = np.array([0.0, 0.3, 0.9], np.float32)  # standing, strolling and walking
WANDER_M, SWERVE_S = 0.3, 0.6  # off the course in a second: when standing, and for each m/s of pace
PACE_S, COURSE_S = 80.0, 15.0  # for which each is kept


class State(NamedTuple):
    """Of each particle."""

    position: Floats  # x + iy about the terrain's origin
    storey: Ints
    transform: Floats  # what a sensed stride is multiplied by: a scale and a rotation
    course: Floats  # times the pace, the velocity while no steps are sensed
    pace: Floats
    follows: Floats  # 1 while it keeps to the surveyors' paths, else 0


class Draws:
    """Random numbers for a cloud of particles."""

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.rng = count, np.random.default_rng(seed)

    def normal(self, count: int | None = None) -> Floats:
        """Complex. A slice from a random place in a table is much quicker than drawing anew."""
        start = int(self.rng.random() * (len(_noise()) - self.count))
        return _noise()[start : start + (count or self.count)]

    def some(self, expected: float) -> Ints:
        """The particles that something happens to, which happens `expected` times to each."""
        return self.rng.integers(self.count, size=self.rng.binomial(self.count, -math.expm1(-expected)))


def stepped(state: State, move: complex, draws: Draws) -> State:
    """position += transform · move + noise, while the transform takes a random walk."""
    transform, noise = state.transform, draws.normal()
    change = 1 + SCALE_RETURN * (1 / np.abs(transform) - 1) + SCALE_NOISE * noise.real
    transform = transform * (change + 1j * TURN_NOISE * noise.imag) * (1 - TURN_NOISE**2 / 2)
    position = state.position + move * transform + STEP_NOISE_M * draws.normal()
    return state._replace(position=position, transform=transform)


def drifted(state: State, elapsed_s: float, draws: Draws) -> State:
    """position += pace · course · time + noise. The course is an Ornstein-Uhlenbeck process, and the pace jumps."""
    kept, changed = math.exp(-elapsed_s / COURSE_S), draws.some(elapsed_s / PACE_S)
    state.pace[changed] = draws.rng.choice(PACES_M_S, len(changed))
    course = kept * state.course + math.sqrt(1 - kept**2) * draws.normal()
    # Over a long silence the course wanders, so distance grows only as the root of time.
    reach_s = elapsed_s / math.sqrt(1 + elapsed_s / (2 * COURSE_S))
    wander_m = (WANDER_M + SWERVE_S * state.pace) * math.sqrt(elapsed_s)
    position = state.position + reach_s * state.pace * course + wander_m * draws.normal()
    return state._replace(position=position, course=course)


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal(2**18, np.float32).view(np.complex64)
