"""What a map knows of the places that positions fall in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from radiotread.core.arrays import Floats, Ints, Texts, lengths
from radiotread.core.stored import SITE_M, indexes, stored, within

CELL_M = 0.5
DEVIATIONS = 2.45  # on one axis, in the radius that holds 95% of a round Gaussian
_MOST_MARKS, _WORTH_MARKING_M = 5, 1.0
_LONGEST_NAME = 10_000


@stored
@dataclass(frozen=True, eq=False)
class Places:
    """A sparse raster: sorted cell keys, and the number of each one's name. Name 0 is "", for nowhere."""

    origin: Annotated[Floats, 2]
    keys: Annotated[Ints, "cells"]
    numbers: Annotated[Ints, "cells"]
    names: Annotated[Texts, "names"]

    def at(self, xy: Floats, floor: Ints) -> Texts:
        if not len(self.keys):
            return self.names.repeat(len(xy))
        names: Texts = self.names[_looked_up(self.keys, self.numbers, xy - self.origin, floor)]
        return names

    def invariants(self) -> Iterator[bool]:
        yield len(self.names) > 0 and max(map(len, self.names)) <= _LONGEST_NAME
        yield indexes(self.numbers, len(self.names)) and (len(self.keys) > 0 or self.names[0] == "")


@stored
@dataclass(frozen=True, eq=False)
class Leeway:
    """A sparse raster of how far the map itself may be misplaced, 95% of the time, where no label placed it."""

    origin: Annotated[Floats, 2]
    keys: Annotated[Ints, "cells"]
    metres: Annotated[Floats, "cells"]
    cell_m: float = CELL_M

    def at(self, xy: Floats, floor: Ints) -> Floats:
        return _looked_up(self.keys, self.metres, (xy - self.origin) * (CELL_M / self.cell_m), floor)

    def worst(self, xy: Floats, floor: Ints) -> Floats:
        """The few of some places that are most in doubt, and well apart: rows of x, y, floor and standard deviation."""
        left_m, found = self.at(xy, floor) / DEVIATIONS, list[list[float]]()
        while len(found) < _MOST_MARKS and left_m[best := left_m.argmax()] > _WORTH_MARKING_M:
            found.append([*xy[best], floor[best], left_m[best]])
            # A mark steadies the ground around it, and the farther the more that was in doubt.
            left_m = left_m * ((floor != floor[best]) | (lengths(xy - xy[best]) > 2 * DEVIATIONS * left_m[best]))
        return np.reshape(found, (-1, 4))

    def invariants(self) -> Iterator[bool]:
        yield len(self.keys) > 0 and within(self.metres, 0, SITE_M) and self.cell_m >= CELL_M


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
