"""Following a device from room to room, by a hidden Markov model (Rabiner, 1989)."""

import math

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.fixes import Fixes
from radiotread.core.scans import Scans
from radiotread.locating.rooms import RoomAnswer, room_answer, room_fixes
from radiotread.locating.verdicts import FOUND, known_readings
from radiotread.radio_map import RadioMap

STAY_S = 60.0  # the usual time in one room
CORRELATION_S = 1.0  # scans within this time err together, and count as one
MARGIN = 2.0  # how many times likelier another room must be before the name changes, so that a doorway does not flap


class RoomFilter:
    """belief ← (kept · belief + (1 - kept) / rooms) · p(room | scan)^τ, where kept = exp(-time / STAY_S).

    τ = min(1, time / CORRELATION_S) tempers a scan that follows closely on the last.
    """

    def __init__(self, radio_map: RadioMap, walk_id: str) -> None:
        self.radio_map, self.walk_id, count = radio_map, walk_id, len(radio_map.rooms.names) - 1
        self.belief, self.on_map, self.time_s, self.room = np.full(count, 1 / count), 1.0, -math.inf, -1

    def feed(self, scans: Scans, *, hindsight: bool = False) -> Fixes:
        """A row for each scan. With `hindsight`, later scans count too: the forward-backward algorithm."""
        scans = scans[np.argsort(scans.time_ms, kind="stable")]
        answer = room_answer(self.radio_map, [known_readings(layer, scans) for layer in self.radio_map.layers])
        beliefs, on_map, steps = np.full_like(answer.probability, np.nan), answer.on_map.copy(), []
        for row in np.flatnonzero(answer.verdict == FOUND).tolist():
            elapsed_s, self.time_s = abs(scans.time_ms[row] / 1000 - self.time_s), scans.time_ms[row] / 1000
            kept, tempering = math.exp(-elapsed_s / STAY_S), min(1, elapsed_s / CORRELATION_S)
            likelihood = (on_map[row] * answer.probability[row] + (1.001 - on_map[row]) / len(self.belief)) ** tempering
            beliefs[row] = self.belief = _normalised(_moved(self.belief, kept) * likelihood)
            on_map[row] = self.on_map = self.on_map + tempering * (on_map[row] - self.on_map)
            steps.append((row, kept, likelihood))
        later: Floats = np.ones_like(self.belief)
        for row, kept, likelihood in reversed(steps) if hindsight else ():
            beliefs[row], later = _normalised(beliefs[row] * later), _moved(_normalised(later * likelihood), kept)
        keys = {"walk_id": np.full(len(scans), self.walk_id, object), "time_ms": scans.time_ms}
        for row, _, _ in steps:
            belief, best = beliefs[row], int(beliefs[row].argmax())
            if self.room < 0 or belief[best] > MARGIN * belief[self.room]:
                self.room = best
            elif best != self.room:  # too close to call, so the two are called even
                belief[[best, self.room]] = belief[[best, self.room]].mean() * np.array([1 - 1e-6, 1 + 1e-6])
        return room_fixes(self.radio_map, RoomAnswer(answer.verdict, beliefs, on_map), keys)


def _moved(belief: Floats, kept: float) -> Floats:
    return kept * belief + (1 - kept) / len(belief)


def _normalised(odds: Floats) -> Floats:
    probability: Floats = odds / odds.sum()
    return probability
