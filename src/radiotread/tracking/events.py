"""A recording as one sequence of strides and observations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from radiotread.core.arrays import Floats, Ints
from radiotread.core.gait import Gait
from radiotread.core.readings import CHANCE_READINGS, Readings
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.locating.verdicts import REASONS, Verdict, known_readings, screened
from radiotread.motion.sampling import Hold
from radiotread.motion.strides import Pedometer
from radiotread.radio_map import Layer

LATE_MS = 3000.0  # data may come out of order by this much, with no change of clock
_METRES_PER_HPA = 8.3
_BAROMETER_FRESH_MS = 5000.0


class Stride(NamedTuple):
    move: complex  # x + iy in metres; NaN if the heading is unknown


class Observation(NamedTuple):
    layer: int
    seen: Any  # what the tracker's own way of looking made of the scan


class Event(NamedTuple):
    time_ms: float
    height_m: float  # by the barometer, from any zero; NaN without one
    what: Stride | Observation | None  # None for a scan that says nothing, which still gets its row


# For a layer's number and some scans: what is seen in each, or None where they match nothing.
Observe = Callable[[int, Readings], Sequence[Any]]


class Senses:
    """Turns scans and motion into events. Feed it in order of time, whole or in pieces."""

    def __init__(self, layers: Sequence[Layer], gait: Gait, observe: Observe) -> None:
        self.layers, self.gait, self.observe = layers, gait, observe
        self.pedometer, self.barometer = Pedometer(), Hold(1)
        self.last_heard: list[tuple[Ints, Floats]] = [(np.empty(0), np.empty(0))] * len(layers)
        self.ended_ms, self.set_back_ms = dict[str, float](), 0.0
        self.verdict = Verdict.EMPTY.value  # of the scan that got furthest

    @property
    def reason(self) -> str:
        """Why there is no position, while no scan has been of use."""
        return "no usable scan" + f": {REASONS[self.verdict]}" * (Verdict.EMPTY < self.verdict < Verdict.FOUND)

    def events(self, scans: Scans | None, motion: Motion | None) -> list[Event]:
        found: list[tuple[float, Stride | Observation | None]] = []
        latest_ms = scans.time_ms.max() if scans else -np.inf
        self._follow_clock(scans, motion)
        if motion is not None or self.pedometer.coasting:
            strides = self.pedometer.feed(motion or Motion(), latest_ms)
            moves = self.gait.moves(strides.size, strides.heading, strides.metric)
            found += zip(strides.time_ms.tolist(), map(Stride, moves.tolist()), strict=True)
            self.barometer.add(motion.pressure if motion else None)
        if scans:
            found += self._observations(scans)
        found.sort(key=lambda pair: pair[0])
        if not found or self.barometer.empty:
            return [Event(time_ms, np.nan, what) for time_ms, what in found]
        hpa, age_ms = self.barometer.read(np.array([time_ms for time_ms, _ in found]))
        heights_m = np.where(age_ms < _BAROMETER_FRESH_MS, -_METRES_PER_HPA * hpa[:, 0], np.nan).tolist()
        return [Event(time_ms, height_m, what) for (time_ms, what), height_m in zip(found, heights_m, strict=True)]

    def _follow_clock(self, scans: Scans | None, motion: Motion | None) -> None:
        """If scans or a sensor start before their own last ended, the clock was set back, and sensing restarts."""
        streams = {"scans": scans} | (vars(motion) if motion else {})
        spans = {name: (rows.time_ms.min(), rows.time_ms.max()) for name, rows in streams.items() if rows}
        back_ms = max((self.ended_ms.get(name, -np.inf) - start for name, (start, _) in spans.items()), default=0)
        if back_ms > LATE_MS:
            self.set_back_ms += back_ms
            self.pedometer, self.barometer, self.ended_ms = Pedometer(), Hold(1), {}
        self.ended_ms |= {name: max(end, self.ended_ms.get(name, end)) for name, (_, end) in spans.items()}

    def _observations(self, scans: Scans) -> list[tuple[float, Observation | None]]:
        times_ms = scans.time_ms.tolist()
        found: list[tuple[float, Observation | None]] = []
        silent = set(range(len(scans)))
        for number, layer in enumerate(self.layers):
            readings, heard = known_readings(layer, scans)
            verdict = screened(layer, readings, heard)
            self.verdict = max(self.verdict, min(int(verdict.max()), Verdict.UNMATCHED))
            rows = [
                row
                for row in np.flatnonzero(verdict == Verdict.FOUND.value).tolist()
                if self._is_new(number, readings, row)
            ]
            if rows:
                observed = self.observe(number, readings if len(rows) == len(scans) else readings[np.array(rows)])
                for row, seen in zip(rows, observed, strict=True):
                    if seen is not None:
                        found.append((times_ms[row], Observation(number, seen)))
                        silent.discard(row)
        return found + [(times_ms[row], None) for row in sorted(silent)]

    def _is_new(self, layer: int, readings: Readings, row: int) -> bool:
        """A throttled phone hands back its last result under a new time. A few readings can recur by chance."""
        span = slice(*readings.offsets[row : row + 2])
        before, now = self.last_heard[layer], (readings.emitter[span], readings.rss_dbm[span])
        self.last_heard[layer] = now
        return len(now[0]) < CHANCE_READINGS or not all(map(np.array_equal, before, now))
