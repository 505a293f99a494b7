"""The plan that all floors of a simulated building share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from radiotread.core.arrays import Floats, Ints, Texts

_CLEARANCE_M = 0.3
_AISLE_M = 1.4
_AISLES_APART_M = 3.0


@dataclass(frozen=True)
class Layout:
    """A corridor from west to east, with a row of equal rooms to its north and, if `two_sided`, to its south.

    Each room has a door in the middle of its corridor wall. With `desks`, only its aisles are walkable: one from the
    door to the far wall, and others across that. The south-west corner is (0, 0).
    """

    width_m: float = 48.0
    depth_m: float = 20.0
    rooms_per_side: int = 6
    two_sided: bool = True
    desks: bool = True
    corridor_m: float = 3.0

    @classmethod
    def hall(cls, width_m: float = 65.0, depth_m: float = 17.0) -> "Layout":
        """One open hall beside the corridor."""
        return cls(width_m, depth_m, rooms_per_side=1, two_sided=False, desks=False)

    @property
    def corridor_y(self) -> tuple[float, float]:
        south = (self.depth_m - self.corridor_m) / 2 if self.two_sided else 0.0
        return south, south + self.corridor_m

    @cached_property
    def rooms(self) -> dict[str, shapely.Geometry]:
        """The corridor, then the rooms."""
        south, north = self.corridor_y
        sides = {"north": (north, self.depth_m)} | ({"south": (0.0, south)} if self.two_sided else {})
        walls = np.linspace(0, self.width_m, self.rooms_per_side + 1)
        return {"corridor": shapely.box(0, south, self.width_m, north)} | {
            f"{side} {i + 1}": shapely.box(walls[i], low, walls[i + 1], high)
            for side, (low, high) in sides.items()
            for i in range(self.rooms_per_side)
        }

    @cached_property
    def walkable(self) -> shapely.Geometry:
        corridor, *rooms = (shapely.buffer(room, -_CLEARANCE_M) for room in self.rooms.values())
        middle, half = corridor.centroid.y, _AISLE_M / 2
        parts = [corridor]
        for room in rooms:
            west, south, east, north = room.bounds
            door = room.centroid.x
            parts.append(shapely.box(door - half, min(south, middle), door + half, max(north, middle)))
            across = np.arange(south + half, north - half, _AISLES_APART_M)
            parts += [shapely.box(west, y - half, east, y + half) for y in across] if self.desks else [room]
        return shapely.union_all(parts)

    def points(self, count: int, rng: np.random.Generator, walkable: bool = False) -> Floats:
        """Uniform over the floor, or over its walkable part."""
        xy = np.empty((0, 2))
        while len(xy) < count:
            drawn = rng.uniform(0, (self.width_m, self.depth_m), (count + 8, 2))
            xy = np.vstack([xy, drawn[shapely.contains_xy(self.walkable, drawn)] if walkable else drawn])
        return xy[:count]

    def room_at(self, xy: Floats) -> Texts:
        south, north = self.corridor_y
        side = np.where(xy[:, 1] > north, 0, 1)
        in_room = (xy[:, 1] > north) | (self.two_sided & (xy[:, 1] < south))
        number = np.where(in_room, 1 + side * self.rooms_per_side + self._column(xy[:, 0]), 0)
        return np.array(list(self.rooms), object).take(number.astype(int))

    def way_out(self, xy: Floats) -> Floats:
        """The corners of the way from a walkable point to the middle of the corridor, both ends included."""
        (x, y), middle = xy, sum(self.corridor_y) / 2
        if abs(y - middle) <= self.corridor_m / 2:
            return np.array([[x, y], [x, middle]])
        door = (self._column(x) + 0.5) * self.width_m / self.rooms_per_side
        inside = y if self.desks else middle + np.sign(y - middle) * (self.corridor_m / 2 + _AISLE_M)
        return np.array([[x, y], [door, inside], [door, middle]])

    def walls_between(self, start: Floats, end: Floats) -> Floats:
        """How many walls each straight line crosses, doors counting as wall. The arguments broadcast."""
        x0, y0, x1, y1 = start[..., 0], start[..., 1], end[..., 0], end[..., 1]
        south, north = self.corridor_y
        along = sum((y0 > wall) != (y1 > wall) for wall in (south, north))
        # Walls between rooms stop at the corridor: leave out those passed while the line is inside it.
        rise = np.where(y0 == y1, np.float32(1e-6), y1 - y0)
        enter, leave = (self._column(x0 + np.clip((wall - y0) / rise, 0, 1) * (x1 - x0)) for wall in (south, north))
        walls: Floats = np.abs(self._column(x1) - self._column(x0)) - np.abs(leave - enter) + np.int8(along)
        return walls

    def _column(self, x: Floats) -> Ints:
        return np.clip(np.floor(x * (self.rooms_per_side / self.width_m)), 0, self.rooms_per_side - 1)
