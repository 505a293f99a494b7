"""Turning a model's raw confidence into a radius and a probability that hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.model import Estimates
from radiotread.core.stored import SITE_M, stored, within

COVERAGE = 0.95
OFF_MAP_SHARE = 1 - COVERAGE  # of all scans, before any is looked at: as many as a radius may miss


@stored
@dataclass(frozen=True)
class Calibration:
    """As measured on held-out samples. With π the chance that a scan is from off the map,

        radius = hypot(scale · hypot(spread, base_m), off_map_m · log⁺(π / 0.05))

    The second part is the distance that 5% of all such scans exceed, if errors off the map are exponential.
    """

    scale: float
    base_m: float
    typical_error_m: float  # the median
    overconfidence: float = 1.0  # that, over the median spread
    off_map_m: float = 0.0
    floor_sharpness: float = 1.0
    least_known_share: float = 0.0  # a scan with a smaller share of its emitters on the map is from elsewhere
    needs_two: bool = True  # False where most surveyed scans heard one emitter alone

    def radius_m(self, estimates: Estimates) -> Floats:
        off_map_m = self.off_map_m * np.log(np.maximum(estimates.off_map / OFF_MAP_SHARE, 1))
        radius_m: Floats = np.hypot(self.scale * np.hypot(estimates.spread_m, self.base_m), off_map_m)
        return radius_m

    def floor_probability(self, estimates: Estimates) -> Floats:
        """The model's odds to the power of the sharpness, and then less the chance of a floor that was not surveyed."""
        raw = np.minimum(estimates.floor_probability, 1.0)
        right = raw**self.floor_sharpness
        probability: Floats = on_map(estimates.off_map) * right / (right + (1 - raw) ** self.floor_sharpness)
        return probability

    def invariants(self) -> Iterator[bool]:
        yield within(np.array([self.scale, self.base_m, self.typical_error_m, self.off_map_m]), 0, SITE_M)
        yield 1e-9 < self.overconfidence < 1e9 and 0 < self.floor_sharpness < 100


def on_map(off_map: Floats) -> Floats:
    """1 unless a scan speaks for being off the map: the share that is off it regardless was in the calibration."""
    share: Floats = np.minimum((1 - off_map) / (1 - OFF_MAP_SHARE), 1)
    return share
