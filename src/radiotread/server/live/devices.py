"""The devices that are sending now. Their positions are held in this process's memory, and never stored."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import numpy as np

from radiotread.core.fixes import Fix
from radiotread.core.receivers import tag_id
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.radio_map import RadioMap
from radiotread.server import intake, limits, shapes
from radiotread.server.errors import Refusal
from radiotread.server.live.clock import Clock, Order
from radiotread.server.live.history import Ledger
from radiotread.server.live.watchlist import Watchlist
from radiotread.server.live.zones import Event, Presence, event_of
from radiotread.server.positions import position
from radiotread.store.database import now_ms
from radiotread.store.stays import Stay
from radiotread.store.tokens import ADMIN, Grant
from radiotread.tracking import Tracker

_NO_MAP = Fix(reason="the venue has no map yet")
_RECENT_MS = 60_000  # of a backlog, only the end says where a device is now
_LABEL_SCANS = 5
_numbers = count(1)

Listener = Callable[["Device", Sequence[Event]], None]  # of each new fix, with the events that came of it


class Device:
    def __init__(self, live: "Live", venue: str, name: str, owner: str) -> None:
        self.venue, self.name, self.owner, self.key = venue, name, owner, tag_id(name)
        self.walk_id = f"{name} at {now_ms()}"
        self.seen_s, self.scans, self.labelled, self.label_until_s = time.monotonic(), 0, 0, 0.0
        self.fix, self.fix_ms, self.ended = _NO_MAP, 0.0, False
        self._clock, self.presence, self.lock = Clock(), Presence(name, owner), threading.Lock()
        self.latest: deque[tuple[int, Scans]] = deque(maxlen=10)  # numbered scans, which FIND3's clients ask back
        self.radio_map: RadioMap | None = None
        self._live, self._scans, self._motion = live, Order(self._clock), Order(self._clock)
        self._tracker: Tracker | None = None
        self._on_map_ms, self._lags = np.inf, False

    @property
    def zones(self) -> list[str]:
        return self.presence.zones

    @property
    def labelling_s(self) -> float:
        return max(0.0, self.label_until_s - time.monotonic())

    @property
    def scan_interval_s(self) -> float | None:
        return (interval_ms := self._scans.interval_ms) and round(interval_ms / 1000, 1)

    @property
    def usual_label_s(self) -> float:
        """A device that lags scans slowly too, and a room needs four scans."""
        return min(_LABEL_SCANS * max(self.scan_interval_s or 0, 15), 300) if self._lags else 30

    @property
    def ahead_ms(self) -> float:
        return self._clock.ahead_ms

    def stamp_ms(self, scans: Scans, motion: Motion, lag_ms: float = 0) -> float:
        """Set the device's clock by a message, and give the time by that clock for scans that have none."""
        self._lags = lag_ms > 0
        timed = scans.time_ms[np.isfinite(scans.time_ms)].tolist()
        if (end_ms := max([*timed, _end_ms(motion)])) == -np.inf:
            return now_ms() + self._clock.ahead_ms
        self._clock.set_by(end_ms, now_ms(), lag_ms)
        return float(end_ms)

    def feed(self, radio_map: RadioMap | None, scans: Scans, motion: Motion, repeated: bool = False) -> None:
        """With scans that all have times. A `repeated` message is one that was stored before."""
        with self.lock:
            self.seen_s, self.scans = time.monotonic(), self.scans + len(scans)
            scans, motion = self._news(scans, motion, repeated)
            if self._has_left(radio_map, scans) or radio_map is not self.radio_map:
                self.start(radio_map)
            if scans:
                self.latest.append((next(_numbers), scans))
                self.fix_ms = float(scans.time_ms[-1])
            changed = []
            if self._tracker and len(fixes := self._tracker.feed(scans, motion)):
                self.fix, self.fix_ms = fixes[len(fixes) - 1], float(fixes.keys["time_ms"][-1])
                changed = self.presence.follow(fixes, self._live.watchlist[self.venue].drawn(fixes.frame))
            elif not scans:
                return
            if not self.ended:
                self._live.tell(self, changed)

    def start(self, radio_map: RadioMap | None) -> None:
        """A new track. Hold the lock."""
        self.radio_map, self._tracker = radio_map, Tracker(radio_map) if radio_map else None
        self.fix, self._on_map_ms = Fix(reason="no usable scan") if radio_map else _NO_MAP, np.inf

    def shown(self) -> shapes.LiveDevice:
        tag = self._live.watchlist[self.venue].tags.get(self.key)
        return {
            "device": self.name,
            "name": tag.name if tag else None,
            "age_s": round(time.monotonic() - self.seen_s, 1),
            "scans": self.scans,
            "scan_interval_s": self.scan_interval_s,
            "labelled": self.labelled,
            "labelling_s": round(self.labelling_s, 1),
            "fix": position(self.fix),
            "zones": self.zones,
        }

    def _news(self, scans: Scans, motion: Motion, repeated: bool) -> tuple[Scans, Motion]:
        """What the tracker has not had, in order of time."""
        times_ms, moved_ms = scans.time_ms.tolist(), _end_ms(motion)
        recent_ms = max([*times_ms, moved_ms]) - _RECENT_MS
        if times_ms:
            from_ms = max(self._scans.new_from_ms(max(times_ms), repeated), recent_ms)
            rows = sorted((row for row, time_ms in enumerate(times_ms) if time_ms >= from_ms), key=times_ms.__getitem__)
            scans = scans if rows == list(range(len(scans))) else scans[np.array(rows, int)]
        if moved_ms > -np.inf:
            from_ms = max(self._motion.new_from_ms(moved_ms, repeated), recent_ms)
            motion = intake.between(motion, from_ms, np.inf)
        return scans, motion

    def _has_left(self, radio_map: RadioMap | None, scans: Scans) -> bool:
        """Whether it has long been scanning somewhere else. Its track would linger where it was last."""
        if not (radio_map and scans):
            return False
        if any(not layer.index.keys().isdisjoint(scans.emitters) for layer in radio_map.layers):
            self._on_map_ms = scans.time_ms[-1]
        return bool(scans.time_ms[-1] - self._on_map_ms > 1000 * limits.SILENT_S)


def _end_ms(motion: Motion) -> float:
    return max((float(rows.time_ms[-1]) for rows in intake.sensed(motion).values()), default=-np.inf)


class Live:
    """A device belongs to one token. Only that and the admin's can see or feed it."""

    def __init__(self) -> None:
        self.watchlist, self.ledger = Watchlist(), Ledger()
        self._venues: dict[str, dict[str, Device]] = {}
        self._listeners: dict[str, tuple[Listener, ...]] = {}
        self._lock = threading.Lock()

    def __contains__(self, venue: str) -> bool:
        return bool(self._venues.get(venue))

    def get(self, venue: str, name: str) -> Device | None:
        return self._venues.get(venue, {}).get(name)

    def count(self, venue: str) -> int:
        return len(self._venues.get(venue, ()))

    def own(self, venue: str, name: str, grant: Grant) -> Device | None:
        device = self.get(venue, name)
        return device if device and grant.id in (ADMIN.id, device.owner) else None

    def admit(self, venue: str, name: str, owner: str) -> Device:
        """For the token whose name it is, by its id. One that has the name of another's takes its place."""
        with self._lock:
            devices = self._venues.setdefault(venue, {})
            if (ousted := devices.get(name)) and ousted.owner == owner:
                return ousted
            if not ousted and len(devices) >= limits.LIVE_DEVICES:
                ousted = devices.pop(_giving_way(devices.values(), owner).name)
            device = devices[name] = Device(self, venue, name, owner)
        if ousted:
            self._end(ousted)
        return device

    def visible(self, venue: str, grant: Grant) -> dict[str, Device]:
        with self._lock:
            return {name: one for name, one in self._venues.get(venue, {}).items() if grant.id in (ADMIN.id, one.owner)}

    def everyone(self) -> list[Device]:
        with self._lock:
            return [device for devices in self._venues.values() for device in devices.values()]

    def find(self, venue: str, name: str, grant: Grant) -> Device:
        if (device := self.own(venue, name, grant)) is None:
            raise Refusal(404, f"the device {name!r} has sent nothing in the last {limits.SILENT_S:.0f} s")
        return device

    def forget(self, venue: str, name: str) -> None:
        with self._lock:
            device = self._venues.get(venue, {}).pop(name, None)
        if device:
            self._end(device)

    def drop_gone(self, is_valid: Callable[[str], bool]) -> None:
        """The devices that are silent, and those whose token was withdrawn."""
        since_s = time.monotonic() - limits.SILENT_S
        for device in self.everyone():
            if device.seen_s < since_s or not is_valid(device.owner):
                self.forget(device.venue, device.name)

    def release_map(self, venue: str) -> None:
        for device in self.visible(venue, ADMIN).values():
            with device.lock:
                fix = device.fix
                device.start(None)
                device.fix = fix

    @contextmanager
    def listening(self, venue: str, listener: Listener) -> Iterator[None]:
        """It is called in whichever thread has fed a device, and must not wait."""
        with self._lock:
            self._listeners[venue] = (*self._listeners.get(venue, ()), listener)
        try:
            yield
        finally:
            with self._lock:
                if others := tuple(other for other in self._listeners.pop(venue) if other is not listener):
                    self._listeners[venue] = others

    def tell(self, device: Device, changed: Sequence[Stay]) -> None:
        self.ledger.note(device.venue, changed)
        for listener in self._listeners.get(device.venue, ()):
            listener(device, list(map(event_of, changed)))

    def _end(self, device: Device) -> None:
        with device.lock:
            device.ended = True
            self.tell(device, device.presence.end())


def _giving_way(devices: Collection[Device], newcomer: str) -> Device:
    """In a full venue, the contributor with the most places gives up its quietest, until the shares are even."""
    places = Counter(device.owner for device in devices if device.owner != ADMIN.id)
    owner, most = max(places.items(), key=lambda pair: pair[1], default=("", 0))
    if most <= places[newcomer] + 1:
        raise Refusal(429, f"the venue is at its limit of {limits.LIVE_DEVICES} live devices")
    return min((device for device in devices if device.owner == owner), key=lambda device: device.seen_s)
