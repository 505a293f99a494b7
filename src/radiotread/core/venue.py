"""What is known about a building apart from its signals."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Annotated, Any

import numpy as np
import shapely

from radiotread.core.arrays import Floats
from radiotread.core.emitters import matching
from radiotread.core.frames import Frame, reframed
from radiotread.core.stored import FLOORS, LARGEST, stored, within

PLAN_TYPES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}  # by how the file begins


@stored
@dataclass(frozen=True, eq=False)
class Plan:
    """A PNG or JPEG picture of a floor, north up. `corners` are its south-west and north-east corners."""

    image: bytes
    corners: Annotated[Floats, 2, 2]


@stored
@dataclass(frozen=True, eq=False)
class Floor:
    """Rooms name the fixes that fall in them. Anchors are emitters at known places, by normalised name."""

    level: int
    plan: Plan | None = None
    walkable: shapely.Geometry | None = None
    rooms: dict[str, shapely.Geometry] = field(default_factory=dict)
    anchors: dict[str, Annotated[Floats, 2]] = field(default_factory=dict)

    def invariants(self) -> Iterator[bool]:
        yield abs(self.level) <= FLOORS
        yield within(shapely.get_coordinates([self.walkable, *self.rooms.values()]), -LARGEST, LARGEST)


@stored
@dataclass(frozen=True, eq=False)
class Venue:
    """Floors, in metres: the site's own when `frame` is None. No verb requires one."""

    floors: tuple[Floor, ...] = ()
    frame: Frame | None = None

    @staticmethod
    def read(*paths: str | PathLike[str], **options: Any) -> "Venue":
        """From the files or folders that docs/formats.md lists, with the options of `radiotread.read`."""
        from radiotread.formats import read_venue

        return read_venue(*paths, **options)

    def floor(self, level: int) -> Floor:
        """That floor, or a blank one."""
        return next((floor for floor in self.floors if floor.level == level), Floor(level))

    def naming(self, emitters: Collection[str]) -> "Venue":
        """With its anchors named as these emitters are."""
        names = matching((name for floor in self.floors for name in floor.anchors), emitters)
        renamed = (
            replace(floor, anchors={names[name]: xy for name, xy in floor.anchors.items()}) for floor in self.floors
        )
        return replace(self, floors=tuple(renamed))

    def in_frame(self, frame: Frame | None) -> "Venue":
        def moved(xy: Floats) -> Floats:
            return reframed(np.asarray(xy), self.frame, frame)

        floors = tuple(
            Floor(
                floor.level,
                floor.plan and replace(floor.plan, corners=moved(floor.plan.corners)),
                shapely.transform(floor.walkable, moved),
                {name: shapely.transform(room, moved) for name, room in floor.rooms.items()},
                {name: moved(xy) for name, xy in floor.anchors.items()},
            )
            for floor in self.floors
        )
        return Venue(floors, frame)
