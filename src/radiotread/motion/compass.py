"""Which way a phone points."""

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.walk import Motion
from radiotread.motion.sampling import TICK_MS, Hold, Smoother

_FRESH_MS = 1000.0


class Compass:
    """The phone's own orientation where it has one. Else the gyroscope's turns, drawn slowly to magnetic north."""

    def __init__(self) -> None:
        self.orientation, self.gyroscope, self.magnetic = Hold(4), Hold(3), Hold(3)
        self.gravity, self.north, self.steadied = Smoother(700), Smoother(4000), Smoother(250)
        self.turned = 0.0

    def add(self, motion: Motion) -> None:
        self.orientation.add(motion.orientation)
        self.gyroscope.add(motion.gyroscope)
        self.magnetic.add(motion.magnetic)

    def read(self, ticks_ms: Floats, acceleration: Floats) -> Floats:
        """Radians clockwise from north, or NaN where no sensor can tell."""
        up = self.gravity(acceleration)
        up /= np.linalg.norm(up, axis=1, keepdims=True) + 1e-9
        rate, rate_age_ms = self.gyroscope.read(ticks_ms)
        field, field_age_ms = self.magnetic.read(ticks_ms)
        quaternion, own_age_ms = self.orientation.read(ticks_ms)
        has_rate, has_field, has_own = (age_ms < _FRESH_MS for age_ms in (rate_age_ms, field_age_ms, own_age_ms))

        turns = (rate * up).sum(1) * has_rate * (-TICK_MS / 1000)
        turned = np.cumsum(np.append(self.turned, turns))[1:]
        self.turned = turned[-1]
        east = np.cross(field, up)
        magnetic = (np.cross(up, east)[:, 1] + 1j * east[:, 1]) * has_field
        offset = self.north(magnetic * np.exp(-1j * turned))
        fused = np.where(has_rate, turned + np.angle(offset), np.angle(magnetic))

        x, y, z, w = quaternion.T
        heading = np.where(has_own, np.arctan2(2 * (x * y - z * w), 1 - 2 * (x * x + z * z)), fused)
        known = has_own | has_rate | has_field
        # The hand sways from side to side with every step.
        heading = np.angle(self.steadied(np.exp(1j * heading) * known))
        return np.where(known, heading, np.nan)
