"""The current maps that this process holds in memory."""

import threading
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Engine

from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server import limits
from radiotread.store import venues, versions
from radiotread.store.database import Conflict, Missing


class Current(NamedTuple):
    version: int
    radio_map: RadioMap


class Maps:
    """A map is loaded when first needed. It keeps serving until its successor is ready."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self.loaded: dict[str, Current] = {}

    def get(self, venue: str) -> Current | None:
        return self.loaded.get(venue) or self.fresh(venue)

    def require(self, venue: str) -> Current:
        if (current := self.get(venue)) is None:
            raise Conflict(f"the venue {venue!r} has no map yet: send labelled scans, and fit one")
        return current

    def fresh(self, venue: str) -> Current | None:
        """The map that the database names now."""
        with self._lock:
            if (version := venues.current_version(self._engine, venue)) is None:
                self.loaded.pop(venue, None)
            elif venue not in self.loaded or self.loaded[venue].version != version:
                radio_map = versions.load(self._engine, venue, version)
                samples = radio_map.samples.scans
                locate(radio_map, samples[:: len(samples) // 20 + 1])  # fills its caches before a request has to
                self.loaded[venue] = Current(version, radio_map)
                if len(self.loaded) > limits.LOADED_MAPS:
                    del self.loaded[next(iter(self.loaded))]
            return self.loaded.get(venue)

    def refresh(self) -> None:
        named = venues.current_versions(self._engine)
        for venue, current in self.loaded.copy().items():
            if named.get(venue) != current.version:
                with suppress(Missing):  # it was replaced again meanwhile
                    self.fresh(venue)
