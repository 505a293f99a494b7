"""The places of fixed receivers, which are the anchors of a venue's maps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sqlalchemy import Engine, select

from radiotread.core.arrays import Floats
from radiotread.core.frames import Frame
from radiotread.core.venue import Venue
from radiotread.store import labels, venues
from radiotread.store.schema import receivers
from radiotread.store.tokens import ADMIN


class Place(NamedTuple):
    floor: int
    x: float
    y: float
    degrees: bool

    def xy(self, frame: Frame | None) -> Floats:
        """In a map's metres, which for a place in degrees are NaN until there is a frame."""
        if not self.degrees:
            return np.array([self.x, self.y])
        return frame.to_metres(np.array(self.y), np.array(self.x)) if frame else np.full(2, np.nan)


def put(engine: Engine, venue: str, name: str, place: Place) -> None:
    with venues.locked(engine, venue, create=True) as (connection, row):
        labels.admit(connection, row, ["degrees" if place.degrees else "metres"], ADMIN.id)
        connection.execute(receivers.delete().filter_by(venue=venue, name=name))
        connection.execute(receivers.insert().values(venue=venue, name=name, **place._asdict()))


def remove(engine: Engine, venue: str, name: str) -> bool:
    """Whether it had a place."""
    with venues.locked(engine, venue) as (connection, _):
        own = receivers.update().filter_by(venue=venue, name=name).where(receivers.c.floor.is_not(None))
        return bool(connection.execute(own.values(floor=None, x=None, y=None)).rowcount)


def placed(engine: Engine, venue: str) -> dict[str, Place]:
    return {name: place for name, place in _listed(engine, venue).items() if place}


def laid_over(engine: Engine, name: str, venue: Venue, frame: Frame | None) -> Venue:
    """With the receivers as anchors, in the frame given or else in one about them."""
    listed = _listed(engine, name)
    places = {receiver: place for receiver, place in listed.items() if place}
    if first := next((place for place in places.values() if place.degrees), None):
        venue = venue.in_frame(frame or venue.frame or Frame(first.y, first.x))
    floors = []
    for level in sorted({floor.level for floor in venue.floors} | {place.floor for place in places.values()}):
        others = {anchor: xy for anchor, xy in venue.floor(level).anchors.items() if anchor not in listed}
        here = {receiver: place.xy(venue.frame) for receiver, place in places.items() if place.floor == level}
        floors.append(replace(venue.floor(level), anchors=others | here))
    return replace(venue, floors=tuple(floors))


def _listed(engine: Engine, venue: str) -> dict[str, Place | None]:
    query = select(receivers.c.name, *receivers.c[Place._fields]).filter_by(venue=venue).order_by(receivers.c.name)
    with engine.connect() as connection:
        return {row.name: None if row.floor is None else Place(*row[1:]) for row in connection.execute(query)}
