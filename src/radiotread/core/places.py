"""What a map knows of the places that positions fall in."""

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
        names: Texts = self.names[_looked_up(self.keys, self.numbers, xy - self.origin, floor)]
        return names


@dataclass(frozen=True, eq=False)
class Leeway:
    """A sparse raster of how far the map itself may be misplaced, where an update rather than a survey placed it."""

    origin: Floats
    keys: Ints
    metres: Floats

    def at(self, xy: Floats, floor: Ints) -> Floats:
        return _looked_up(self.keys, self.metres, xy - self.origin, floor)


def _looked_up(keys: Ints, values: Floats, xy: Floats, floor: Ints) -> Floats:
    wanted = cell_keys(xy, floor)
    found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    there: Floats = values[found] * (keys[found] == wanted)
    return there


def cell_keys(xy: Floats, floor: Ints) -> Ints:
    """Cell (0, 0) is centred on the origin. Keys are distinct within 2,000 km of it."""
    index = np.rint(xy / CELL_M).astype(np.int64)
    keys: Ints = (floor << 46) + (index[:, 0] << 23) + index[:, 1]
    return keys
