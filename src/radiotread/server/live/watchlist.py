"""Every venue's adopted tags and drawn zones, in memory, since each message and fix is checked against them."""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from sqlalchemy import Engine

from radiotread.core.frames import Frame
from radiotread.server.live.zones import Drawn, Zone
from radiotread.store import schema, watchlist


class Tag(NamedTuple):
    id: str
    name: str | None


class Watched:
    """In one venue."""

    def __init__(self) -> None:
        self.tags: dict[str, Tag] = {}  # by `tag_id`
        self.zones: list[Zone] = []
        self._drawn: dict[Frame | None, Drawn] = {}

    def drawn(self, frame: Frame | None) -> Drawn:
        if frame not in self._drawn:
            self._drawn[frame] = Drawn(self.zones, frame)
        return self._drawn[frame]


class Watchlist:
    def __init__(self) -> None:
        self._venues: dict[str, Watched] = {}
        self._changes: int | None = None
        self._lock, self._nothing = threading.Lock(), Watched()

    def __getitem__(self, venue: str) -> Watched:
        return self._venues.get(venue, self._nothing)

    def refresh(self, engine: Engine) -> None:
        with self._lock:
            if (changes := watchlist.changes(engine)) == self._changes:
                return
            venues = defaultdict[str, Watched](Watched)
            for tag in watchlist.everywhere(engine, schema.tags):
                venues[tag.venue].tags[tag.key] = Tag(tag.id, tag.name)
            for zone in watchlist.everywhere(engine, schema.zones):
                venues[zone.venue].zones.append(Zone(zone.name, zone.floor, np.array(zone.polygon), zone.degrees))
            self._venues, self._changes = venues, changes
