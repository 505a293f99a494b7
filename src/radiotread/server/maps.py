"""The current maps that this process holds in memory."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Engine

from radiotread.locating import locate
from radiotread.radio_map import RadioMap
from radiotread.server.live.devices import Live
from radiotread.store import venues, versions
from radiotread.store.database import Conflict, Missing


@dataclass
class Current:
    version: int
    radio_map: RadioMap
    file_bytes: int
    used_s: float = field(default_factory=time.monotonic)


class Maps:
    """A map is loaded when first needed, and serves until its successor is ready or its room is needed."""

    def __init__(self, engine: Engine, live: Live, most_bytes: float) -> None:
        self._engine, self._live, self._most_bytes = engine, live, most_bytes
        self._loaded: dict[str, Current] = {}
        self._lock = threading.Lock()

    def loaded(self, venue: str) -> Current | None:
        """This never waits."""
        if current := self._loaded.get(venue):
            current.used_s = time.monotonic()
        return current

    def get(self, venue: str) -> Current | None:
        return self.loaded(venue) or self.fresh(venue)

    def require(self, venue: str) -> Current:
        if (current := self.get(venue)) is None:
            raise Conflict(f"the venue {venue!r} has no map yet: send labelled scans, and fit one")
        return current

    def fresh(self, venue: str) -> Current | None:
        """The map that the database names now."""
        version, current = venues.current_version(self._engine, venue), self._loaded.get(venue)
        return current if version == (current and current.version) else self._load(venue)

    def version(self, venue: str) -> int | None:
        """The version that serves from now on. Asking loads no map that was not in use."""
        if venue not in self._loaded:
            return venues.current_version(self._engine, venue)
        return current.version if (current := self.fresh(venue)) else None

    def refresh(self) -> None:
        named = venues.current_versions(self._engine)
        for venue, current in self._loaded.copy().items():
            if named.get(venue) != current.version:
                with suppress(Missing):  # it was replaced again meanwhile
                    self._load(venue)

    def _load(self, venue: str) -> Current | None:
        with self._lock:
            if (version := venues.current_version(self._engine, venue)) is None:
                self._loaded.pop(venue, None)
            elif venue not in self._loaded or self._loaded[venue].version != version:
                file = versions.content(self._engine, venue, version)
                radio_map = versions.unpacked(file, f"version {version}")
                samples = radio_map.samples.scans
                locate(radio_map, samples[:: len(samples) // 20 + 1])  # fills its caches before a request has to
                self._loaded[venue] = Current(version, radio_map, len(file))
                self._make_room(venue)
            return self._loaded.get(venue)

    def _make_room(self, newcomer: str) -> None:
        """The longest unused go first. Those with live devices go last, since their tracks must then start again."""
        excess = sum(current.file_bytes for current in self._loaded.values()) - self._most_bytes
        others = self._loaded.keys() - {newcomer}
        while excess > 0 and others:
            others.remove(venue := min(others, key=lambda name: (name in self._live, self._loaded[name].used_s)))
            excess -= self._loaded.pop(venue).file_bytes
            self._live.release_map(venue)
