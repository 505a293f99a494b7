"""A label as the database holds it, and what a venue's labels must agree on."""

import math
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, Row, exists, select

from radiotread.core.errors import RadiotreadError
from radiotread.store import venues
from radiotread.store.database import Conflict, insert_new
from radiotread.store.schema import records, rooms
from radiotread.store.tokens import ADMIN

AXES = {"metres": ("x_m", "y_m"), "degrees": ("lon", "lat")}
_CENTIMETRE = {"metres": 0.01, "degrees": 1e-7}
_IN_WORDS = {"metres": "metres", "degrees": "latitude and longitude"}


class Label(NamedTuple):
    label: str = ""  # its kind: "", "room", "metres" or "degrees"
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    room: str | None = None
    building: str | None = None

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        """From the API's fields."""
        given = {name for axes in AXES.values() for name in axes if fields.get(name) is not None}
        room, building = (
            text.replace("\0", "") or None for text in (fields.get(n) or "" for n in ("room", "building"))
        )
        if not given:
            return cls("room" if room else "", room=room, building=building)
        for kind, (x, y) in AXES.items():
            if given == {x, y}:
                return cls(kind, fields[x], fields[y], fields.get("floor") or 0, room, building)
        raise RadiotreadError("a position is either x_m and y_m, or lat and lon")

    @classmethod
    def in_row(cls, row: Any) -> Self:
        return cls(row.label, row.x, row.y, row.floor, row.room, row.building)

    @property
    def position(self) -> tuple[float, float, int] | None:
        return None if self.x is None or self.y is None else (float(self.x), float(self.y), self.floor or 0)

    def contradicts(self, other: "Label") -> bool:
        """Whether both have a position, and these differ by more than rounding."""
        if not (self.position and other.position):
            return False
        return self.label != other.label or math.dist(self.position, other.position) > _CENTIMETRE[self.label]

    def fields(self) -> dict[str, Any]:
        """As the API has them."""
        named: dict[str, Any] = dict(zip(AXES.get(self.label, ()), (self.x, self.y), strict=False))
        named |= {"floor": self.floor, "room": self.room, "building": self.building}
        return {name: value for name, value in named.items() if value is not None}


def room_key(name: str) -> str:
    """The same for names that differ only in letter case, spaces or the way an accent is encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def spellings(connection: Connection, venue: str, names: Collection[str], imported: bool = False) -> dict[str, str]:
    """Each room's name as the venue first had it."""
    if not names:
        return {}
    first = {room_key(name): name for name in reversed(list(names))}
    rows = [{"venue": venue, "key": key, "name": name, "imported": imported} for key, name in first.items()]
    connection.execute(insert_new(connection, rooms), rows)
    if imported:
        connection.execute(rooms.update().where(rooms.c.venue == venue, rooms.c.key.in_(first)).values(imported=True))
    known = dict(connection.execute(select(rooms.c.key, rooms.c.name).where(rooms.c.venue == venue)).all())
    return {name: known[room_key(name)] for name in names}


def admit(connection: Connection, venue: Row[Any], kinds: Collection[str], contributor: str) -> None:
    """Refuse positions of a second kind. Until a map or the admin settles it, a contributor binds only itself."""
    if not (sent := set(kinds) & set(AXES)) or sent == {venue.positions}:
        return
    own = records.c.venue == venue.name, records.c.contributor == contributor, records.c.label.in_(set(AXES) - sent)
    if venue.positions or len(sent) > 1 or connection.scalar(select(exists().where(*own))):
        raise Conflict("a venue's labels are all in metres or all in latitude and longitude, and these would mix")
    if contributor == ADMIN.id:
        settle(connection, venue.name, min(sent))


def settle(connection: Connection, venue: str, kind: str) -> None:
    venues.change(connection, venue, positions=kind)
    others = records.update().where(records.c.venue == venue, records.c.label.in_(set(AXES) - {kind}))
    connection.execute(others.values(state="rejected", reason=f"this venue's positions are in {_IN_WORDS[kind]}"))
