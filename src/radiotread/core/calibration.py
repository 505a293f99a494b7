"""Turning a model's raw confidence into a radius and a probability that hold."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Floats
from radiotread.core.model import Estimates

COVERAGE = 0.95


@dataclass(frozen=True)
class Calibration:
    """radius = scale * hypot(spread, base_m) * (best_match - match) ** doubt, as measured on held-out samples."""

    scale: float
    base_m: float
    typical_error_m: float  # the median
    overconfidence: float = 1.0  # that, over the median spread
    doubt: float = 0.0
    floor_sharpness: float = 1.0
    least_match: float = 0.0  # a scan that matches worse is from nowhere on the map
    least_known_share: float = 0.0  # as is one with a smaller share of its emitters on the map
    best_match: float = 1.0

    def radius_m(self, estimates: Estimates) -> Floats:
        unexplained = np.maximum(self.best_match - estimates.match, 0) + 0.02
        radius_m: Floats = self.scale * np.hypot(estimates.spread_m, self.base_m) * unexplained**self.doubt
        return radius_m

    def floor_probability(self, estimates: Estimates) -> Floats:
        raw = np.minimum(estimates.floor_probability, 1.0)
        right = raw**self.floor_sharpness
        probability: Floats = right / (right + (1 - raw) ** self.floor_sharpness)
        return probability
