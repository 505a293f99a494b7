"""How strides turn into metres on a map."""

from dataclasses import dataclass, field

import numpy as np

from radiotread.core.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Gait:
    """Learnt from labelled walks where a survey has some. The spreads are between walks, and a tracker narrows them."""

    metres_per_size: float = 0.6
    north: float = 0.0  # radians to add to a device's heading to get the map's
    scale_spread: float = 0.15
    north_spread: float = 0.25
    learnt: bool = False
    corners: Floats = field(default_factory=lambda: np.empty((0, 3)))  # x, y and floor where surveyors turned

    def moves(self, size: Floats, heading: Floats, metric: Bools) -> Floats:
        """Each stride as x + iy in metres. NaN where the walker moved and the heading is unknown."""
        bearing = np.where(size == 0, 0, heading) + self.north
        moves: Floats = np.where(metric, 1, self.metres_per_size) * size * (np.sin(bearing) + 1j * np.cos(bearing))
        return moves
