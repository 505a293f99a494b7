"""The devices that are sending now. Their positions are held in this process's memory, and never stored."""

import threading
import time
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from radiotread.core.fixes import Fix
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.server import intake, limits, shapes
from radiotread.server.errors import Refusal
from radiotread.server.positions import position
from radiotread.store.database import now_ms
from radiotread.store.tokens import ADMIN, Grant
from radiotread.tracking import Tracker

_NO_MAP = Fix(reason="the venue has no map yet")
_RECENT_MS = 60_000  # of a backlog, only the end says where a device is now


class Device:
    def __init__(self, name: str, owner: Grant) -> None:
        self.name, self.owner, self.walk_id = name, owner, f"{name} at {now_ms()}"
        self.seen_s, self.scans, self.labelled, self.fix = time.monotonic(), 0, 0, _NO_MAP
        self.echoes: deque[tuple[int, dict[str, Any]]] = deque(maxlen=20)  # numbered: what FIND3's clients ask back
        self.ahead_ms, self.label_until_s = 0.0, 0.0  # its clock against the server's; when its mark ends
        self._lock, self._latest_ms, self._late_ms = threading.Lock(), -np.inf, np.inf
        self._map: RadioMap | None = None
        self._tracker: Tracker | None = None

    def feed(self, radio_map: RadioMap | None, scans: Scans, motion: Motion) -> None:
        scans = replace(scans, time_ms=np.nan_to_num(scans.time_ms, nan=now_ms()))
        ends = [*scans.time_ms, *(rows.time_ms[-1] for rows in intake.sensed(motion).values())]
        end_ms = max(ends, default=self._latest_ms)
        with self._lock:
            self.seen_s, self.scans = time.monotonic(), self.scans + len(scans)
            if radio_map is not self._map:
                self._start(radio_map)
            # One message that arrives after a later one is stored, but a filter cannot go back for it. If the next
            # follows on from it, or it is very late, the device's clock was set back.
            if self._late_ms < end_ms < self._latest_ms or end_ms < self._latest_ms - _RECENT_MS:
                self._latest_ms = -np.inf
            late = end_ms < self._latest_ms
            self._late_ms, motion = (end_ms, Motion()) if late else (np.inf, motion)
            rows = np.flatnonzero(scans.time_ms >= max(self._latest_ms, end_ms - _RECENT_MS))
            scans = scans[rows[np.argsort(scans.time_ms[rows], kind="stable")]]
            self._latest_ms = scans.time_ms.max(initial=self._latest_ms)
            if self._tracker:
                fixes = self._tracker.feed(scans, intake.between(motion, end_ms - _RECENT_MS, np.inf))
                self.fix = fixes[len(fixes) - 1] if len(fixes) else self.fix

    def release_map(self) -> None:
        with self._lock:
            self._map = self._tracker = None

    def shown(self) -> shapes.LiveDevice:
        now_s = time.monotonic()
        return {
            "device": self.name,
            "age_s": round(now_s - self.seen_s, 1),
            "scans": self.scans,
            "labelled": self.labelled,
            "labelling_s": round(max(0.0, self.label_until_s - now_s), 1),
            "fix": position(self.fix),
        }

    def _start(self, radio_map: RadioMap | None) -> None:
        self._tracker = None
        if radio_map:
            # The default tracker needs the default method's measurement model.
            method = "default" if radio_map.method in ("default", ROOMS_ONLY) else "kalman"
            self._tracker = Tracker(radio_map, method=method)
        self._map, self._latest_ms = radio_map, -np.inf
        self.fix = Fix(reason="no usable scan") if radio_map else _NO_MAP


class Live:
    """A device belongs to the token that it first sent with. Only that and the admin's can see or feed it."""

    def __init__(self) -> None:
        self._venues: dict[str, dict[str, Device]] = {}
        self._lock = threading.Lock()

    def __contains__(self, venue: str) -> bool:
        return bool(self._venues.get(venue))

    def admit(self, venue: str, name: str, grant: Grant) -> Device:
        with self._lock:
            devices = self._venues.setdefault(venue, {})
            if name not in devices and len(devices) >= limits.LIVE_DEVICES:
                raise Refusal(429, f"the venue is at its limit of {limits.LIVE_DEVICES} live devices")
            device = devices.setdefault(name, Device(name, grant))
        if grant not in (ADMIN, device.owner):
            raise Refusal(403, f"the device name {name!r} is in use with another token: choose another name")
        return device

    def visible(self, venue: str, grant: Grant) -> dict[str, Device]:
        with self._lock:
            return {name: one for name, one in self._venues.get(venue, {}).items() if grant in (ADMIN, one.owner)}

    def find(self, venue: str, name: str, grant: Grant) -> Device:
        if (device := self.visible(venue, grant).get(name)) is None:
            raise Refusal(404, f"the device {name!r} has sent nothing in the last {limits.SILENT_S:.0f} s")
        return device

    def forget(self, venue: str, name: str) -> None:
        with self._lock:
            self._venues.get(venue, {}).pop(name, None)

    def release_map(self, venue: str) -> None:
        for device in self.visible(venue, ADMIN).values():
            device.release_map()

    def drop_silent(self) -> None:
        with self._lock:
            since_s = time.monotonic() - limits.SILENT_S
            for venue, devices in self._venues.items():
                self._venues[venue] = {name: one for name, one in devices.items() if one.seen_s > since_s}
