"""Which way a phone points."""

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.walk import Motion
from radiotread.motion.sampling import TICK_MS, Hold, Smoother

_FRESH_MS = 1000.0


class Compass:
    """The phone's own orientation, once it gives one. Until then the gyroscope's, drawn to magnetic north."""

    def __init__(self) -> None:
        self.orientation, self.gyroscope, self.magnetic = Hold(4), Hold(3), Hold(3)
        self.gravity, self.north, self.steadied = Smoother(700), Smoother(4000), Smoother(250)
        self.turned = 0.0

    def add(self, motion: Motion) -> None:
        if self.orientation.empty:
            self.gyroscope.add(motion.gyroscope)
            self.magnetic.add(motion.magnetic)
        self.orientation.add(motion.orientation)

    def read(self, ticks_ms: Floats, acceleration: Floats) -> Floats:
        """Radians clockwise from north, or NaN where no sensor can tell."""
        quaternion, age_ms = self.orientation.read(ticks_ms)
        x, y, z, w = quaternion.T
        heading, known = np.arctan2(2 * (x * y - z * w), 1 - 2 * (x * x + z * z)), age_ms < _FRESH_MS
        if before := int(np.isinf(age_ms).sum()):
            heading[:before], known[:before] = self._fused(ticks_ms[:before], acceleration[:before])
        # The hand sways from side to side with every step.
        return np.where(known, np.angle(self.steadied(np.exp(1j * heading) * known)), np.nan)

    def _fused(self, ticks_ms: Floats, acceleration: Floats) -> tuple[Floats, Bools]:
        up = self.gravity(acceleration)
        up /= np.linalg.norm(up, axis=1, keepdims=True) + 1e-9
        rate, rate_age_ms = self.gyroscope.read(ticks_ms)
        field, field_age_ms = self.magnetic.read(ticks_ms)
        has_rate, has_field = rate_age_ms < _FRESH_MS, field_age_ms < _FRESH_MS
        turned = np.cumsum(np.append(self.turned, (rate * up).sum(1) * has_rate * (-TICK_MS / 1000)))[1:]
        self.turned = turned[-1]
        east = np.cross(field, up)
        magnetic = (np.cross(up, east)[:, 1] + 1j * east[:, 1]) * has_field
        offset = self.north(magnetic * np.exp(-1j * turned))
        return np.where(has_rate, turned + np.angle(offset), np.angle(magnetic)), has_rate | has_field
