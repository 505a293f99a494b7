"""Where a simulated person goes, and when."""

import numpy as np

from radiotread.core.arrays import Floats, lengths
from radiotread.core.walk import Series
from radiotread.simulation.building import Building

_PAUSE_S = (3.0, 10.0)
_FLIGHT_M = 5.0


def route(
    building: Building, duration_s: float, rng: np.random.Generator, *, pauses: float = 0.0, stairs: float = 0.0
) -> Series:
    """x, y and floor at each corner of a stroll between random walkable points, from time 0, at about 1.2 m/s.

    `pauses` is the chance of standing at a point, and `stairs` that of the next being a floor up or down.
    """
    layout, speed = building.layout, rng.uniform(1.0, 1.4)
    level = int(rng.integers(building.floors))
    times_s, corners = [0.0], [np.append(layout.points(1, rng, walkable=True)[0], level)]
    while times_s[-1] < duration_s:
        way = [np.append(xy, level) for xy in layout.way_out(corners[-1][:2])[1:]]
        if building.floors > 1 and rng.random() < stairs:
            climb = int(rng.choice([step for step in (-1, 1) if 0 <= level + step < building.floors]))
            way += list(_stairs(way[-1][1], level, climb))
            level += climb
        way += [np.append(xy, level) for xy in layout.way_out(layout.points(1, rng, walkable=True)[0])[::-1]]
        for corner in way:
            if (metres := float(lengths(corner - corners[-1]))) > 0:
                times_s.append(times_s[-1] + metres / speed)
                corners.append(corner)
        if rng.random() < pauses:
            times_s.append(times_s[-1] + rng.uniform(*_PAUSE_S))
            corners.append(corners[-1])
    return Series(1000 * np.array(times_s), np.array(corners))


def _stairs(y: float, level: int, climb: int) -> Floats:
    """Two flights and a landing, at the corridor's west end."""
    foot, landing, half = 1 + _FLIGHT_M, 1.0, level + climb / 2
    return np.array([[foot, y, level], [landing, y - 0.6, half], [landing, y + 0.6, half], [foot, y, level + climb]])
