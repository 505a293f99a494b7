"""The names of the rooms and buildings that positions fall in."""

from dataclasses import dataclass

import numpy as np

from radiotread.core.arrays import Floats, Ints, Texts

CELL_M = 0.5


@dataclass(frozen=True, eq=False)
class Places:
    """A sparse raster: sorted cell keys, and the number of each one's name. Name 0 is "", for nowhere."""

    origin: Floats
    keys: Ints
    numbers: Ints
    names: Texts

    def at(self, xy: Floats, floor: Ints) -> Texts:
        if not len(self.keys):
            return self.names.repeat(len(xy))
        keys = cell_keys(xy - self.origin, floor)
        found = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        names: Texts = self.names[self.numbers[found] * (self.keys[found] == keys)]
        return names


def cell_keys(xy: Floats, floor: Ints) -> Ints:
    """Cell (0, 0) is centred on the origin. Keys are distinct within 2,000 km of it."""
    index = np.rint(xy / CELL_M).astype(np.int64)
    keys: Ints = (floor << 46) + (index[:, 0] << 23) + index[:, 1]
    return keys
