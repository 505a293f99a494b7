"""Steps from the accelerometer, or from a table of speed and heading."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.walk import Motion
from radiotread.motion.compass import Compass
from radiotread.motion.sampling import TICK_MS, Hold, Smoother

_LEAST_BOUNCE = 0.4  # m/s²
_QUICKEST_MS, _SLOWEST_MS = 300.0, 900.0
_SWING_TICKS = 25
_GAP_MS = 500.0
_REPORT_MS = 1000.0
_VELOCITY_MS, _VELOCITY_HOLDS_MS = 500.0, 30_000.0


@dataclass(frozen=True, eq=False)
class Strides:
    """A row for each step, and one of size 0 for each second spent standing. No row means that nothing was sensed.

    `size` is in metres if `metric`, and otherwise in the units that a `Gait` scales.
    """

    time_ms: Floats
    size: Floats
    heading: Floats  # radians clockwise from the device's north; NaN if it cannot tell
    metric: Bools

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0), np.empty(0), np.empty(0), np.empty(0, bool))

    def __len__(self) -> int:
        return len(self.time_ms)


def strides_of(motion: Motion) -> Strides:
    return Pedometer().feed(motion)


class Pedometer:
    """Feed it motion in order of time. However that is cut into pieces, the strides are the same."""

    def __init__(self) -> None:
        self.acceleration, self.velocity, self.compass = Hold(3), Hold(2), Compass()
        self.quick, self.quicker, self.slow = Smoother(50), Smoother(50), Smoother(1000)
        self.recent = np.zeros(_SWING_TICKS)
        self.last_step_ms = self.done_ms = -np.inf

    @property
    def coasting(self) -> bool:
        """Whether it goes by speeds, and so can have new strides without new motion."""
        return not self.velocity.empty

    def feed(self, motion: Motion, until_ms: float = -np.inf) -> Strides:
        """The new strides. A speed holds until the next, so `until_ms` may say how far time has got."""
        self.acceleration.add(motion.acceleration)
        self.velocity.add(motion.velocity)
        self.compass.add(motion)
        if self.coasting:
            ticks_ms = self._ticks(self.velocity, _VELOCITY_MS, _VELOCITY_HOLDS_MS, until_ms)
            return self._paced(ticks_ms) if len(ticks_ms) else Strides.none()
        ticks_ms = self._ticks(self.acceleration, TICK_MS, _GAP_MS, -np.inf)
        return self._stepped(ticks_ms) if len(ticks_ms) else Strides.none()

    def _ticks(self, sensor: Hold, tick_ms: float, holds_ms: float, until_ms: float) -> Floats:
        """The ticks not yet read at which the sensor has a recent row. A gap of any length costs nothing."""
        time_ms = sensor.rows.time_ms[np.isfinite(sensor.rows.time_ms)]
        if not len(time_ms):
            return time_ms
        breaks = np.flatnonzero(np.diff(time_ms) > holds_ms)
        end_ms = min(max(time_ms[-1], until_ms), time_ms[-1] + holds_ms)
        spans = zip(time_ms[np.append(0, breaks + 1)], np.append(time_ms[breaks] + holds_ms, end_ms), strict=True)
        ticks = [np.arange(np.ceil(max(start, self.done_ms + 1) / tick_ms), end // tick_ms + 1) for start, end in spans]
        self.done_ms = max(self.done_ms, end_ms // tick_ms * tick_ms)
        ticks_ms: Floats = np.concatenate(ticks) * tick_ms
        return ticks_ms

    def _paced(self, ticks_ms: Floats) -> Strides:
        speed, heading = self.velocity.read(ticks_ms - 1)[0].T
        return Strides(ticks_ms, speed * _VELOCITY_MS / 1000, heading, np.ones(len(ticks_ms), bool))

    def _stepped(self, ticks_ms: Floats) -> Strides:
        acceleration = self.acceleration.read(ticks_ms)[0]
        heading = self.compass.read(ticks_ms, acceleration)
        magnitude = np.linalg.norm(acceleration, axis=1)
        bounce = np.append(self.recent, self.quicker(self.quick(magnitude)) - self.slow(magnitude))
        self.recent = bounce[-_SWING_TICKS:]
        # A peak is known one tick after it, and the step is dated then.
        before, peak, now = bounce[_SWING_TICKS - 2 : -2], bounce[_SWING_TICKS - 1 : -1], bounce[_SWING_TICKS:]
        peaks = (peak > _LEAST_BOUNCE) & (peak >= before) & (peak > now)
        ticks, sizes = [], []
        for tick in np.flatnonzero(peaks | (ticks_ms % _REPORT_MS == 0)).tolist():
            period_ms = ticks_ms[tick] - self.last_step_ms
            if peaks[tick] and period_ms >= _QUICKEST_MS:
                # Weinberg's rule, with the time taken: a harder bounce and a longer swing both cover more ground.
                swing = np.ptp(bounce[tick : tick + _SWING_TICKS])
                sizes.append(swing**0.25 * np.sqrt((period_ms if period_ms < _SLOWEST_MS else 550) / 1000))
                ticks.append(tick)
                self.last_step_ms = ticks_ms[tick]
            elif period_ms >= _REPORT_MS:
                sizes.append(0.0)
                ticks.append(tick)
        return Strides(ticks_ms[ticks], np.array(sizes), heading[ticks], np.zeros(len(ticks), bool))
