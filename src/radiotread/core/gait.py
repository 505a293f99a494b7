"""How strides turn into metres on a map."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from radiotread.core.arrays import Bools, Floats
from radiotread.core.stored import stored


@stored
@dataclass(frozen=True, eq=False)
class Gait:
    """Learnt from labelled walks where a survey has some. The spreads are between walks, and a tracker narrows them."""

    metres_per_size: float = 0.6
    north: float = 0.0  # radians to add to a device's heading to get the map's
    scale_spread: float = 0.15
    north_spread: float = 0.25
    learnt: bool = False
    # x, y and floor where surveyors turned
    corners: Annotated[Floats, "corners", 3] = field(default_factory=lambda: np.empty((0, 3)))

    def moves(self, size: Floats, heading: Floats, metric: Bools) -> Floats:
        """Each stride as x + iy in metres. NaN where the walker moved and the heading is unknown."""
        bearing = np.where(size == 0, 0, heading) + self.north
        moves: Floats = np.where(metric, 1, self.metres_per_size) * size * (np.sin(bearing) + 1j * np.cos(bearing))
        return moves

    def invariants(self) -> Iterator[bool]:
        yield 0 < self.metres_per_size < 100 and 0 <= self.scale_spread < 10 and 0 <= self.north_spread < 10
