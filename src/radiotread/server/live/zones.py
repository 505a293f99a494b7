"""Zones, and a device's stays in them."""

import secrets
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import shapely
from typing_extensions import TypedDict

from radiotread.core.arrays import Floats
from radiotread.core.fixes import Fixes
from radiotread.core.frames import Frame
from radiotread.server import limits
from radiotread.store.stays import Stay
from radiotread.tracking.events import LATE_MS

MARGIN_M = 1.0  # how far outside a drawn zone a device must be to leave it, as for the tracker's rooms
SETTLE_MS = 3000.0  # for which fixes must agree


class Event(TypedDict):
    time_ms: float
    device: str
    zone: str
    event: Literal["enter", "leave"]


def event_of(stay: Stay) -> Event:
    """Of one that has just begun or ended."""
    time_ms = stay.from_ms if stay.ongoing else stay.to_ms
    return {"time_ms": time_ms, "device": stay.device, "zone": stay.zone, "event": "enter" if stay.ongoing else "leave"}


class Zone(NamedTuple):
    name: str
    floor: int
    polygon: Floats
    degrees: bool

    def corners(self, frame: Frame | None) -> Floats:
        """In a map's metres. A zone in degrees has none without a frame."""
        if not self.degrees:
            return self.polygon
        return frame.to_metres(self.polygon[:, 1], self.polygon[:, 0]) if frame else self.polygon[:0]


class Drawn:
    """A venue's drawn zones in one frame, the smallest first. Each takes the place of a room of its name."""

    def __init__(self, zones: Sequence[Zone], frame: Frame | None) -> None:
        areas = np.array([shapely.Polygon(zone.corners(frame)) for zone in zones], object)
        order = np.argsort(shapely.area(areas), kind="stable")
        self.names = [zones[row].name for row in order]
        self._keys = set(map(str.casefold, self.names))
        self._floors = np.array([zones[row].floor for row in order])
        self._areas = np.array([areas[order], shapely.buffer(areas[order], MARGIN_M)])
        shapely.prepare(self._areas)

    def around(self, fixes: Fixes, row: int, held: Collection[str]) -> list[str]:
        """The zones that a fix is in, its room first. Those already `held` reach a little farther."""
        rooms = [room] if (room := fixes.room[row]) and room.casefold() not in self._keys else []
        if not self.names:
            return rooms
        inside, near = shapely.contains_xy(self._areas, *fixes.xy[row]) & (self._floors == fixes.floor[row])
        return rooms + [self.names[i] for i in near.nonzero()[0] if inside[i] or self.names[i] in held]


class Presence:
    """One device's ongoing stays. A change counts once fixes have agreed on it for a while, and dates from the first.

    Each method gives the stays that it began or ended.
    """

    def __init__(self, device: str, contributor: str) -> None:
        self._device, self._contributor = device, contributor
        self._stays: dict[str, Stay] = {}
        self._doubted_ms: dict[str, float] = {}  # since when fixes have contradicted each zone's state
        self._fixed_ms = 0.0

    @property
    def zones(self) -> list[str]:
        return list(self._stays)

    def ongoing(self) -> list[Stay]:
        return [self._so_far(stay) for stay in self._stays.values()]

    def follow(self, fixes: Fixes, drawn: Drawn) -> list[Stay]:
        changed = []
        for row, time_ms in enumerate(fixes.keys["time_ms"].tolist()):
            if not -LATE_MS <= time_ms - self._fixed_ms <= 1000 * limits.SILENT_S:
                changed += self.end()
            if not fixes.reason[row]:
                changed += self._moved(time_ms, drawn.around(fixes, row, self._stays), drawn)
        return changed

    def end(self) -> list[Stay]:
        ended = [stay._replace(ongoing=False) for stay in self.ongoing()]
        self._stays, self._doubted_ms = {}, {}
        return ended

    def _moved(self, time_ms: float, zones: list[str], drawn: Drawn) -> list[Stay]:
        self._fixed_ms = time_ms
        differing = [zone for zone in [*self._stays, *zones] if (zone in zones) != (zone in self._stays)]
        self._doubted_ms = {zone: self._doubted_ms.get(zone, time_ms) for zone in differing}
        changed = [
            self._so_far(self._stays[zone])._replace(ongoing=False)
            if zone in self._stays
            else Stay(secrets.randbits(63), self._device, self._contributor, zone, since_ms, time_ms)
            for zone, since_ms in self._doubted_ms.items()
            if time_ms - since_ms >= SETTLE_MS
        ]
        if changed:
            stays = self._stays | {stay.zone: stay for stay in changed}
            order = sorted(stays, key=lambda zone: drawn.names.index(zone) if zone in drawn.names else -1)
            self._stays = {zone: stays[zone] for zone in order if stays[zone].ongoing}
            for stay in changed:
                del self._doubted_ms[stay.zone]
        return changed

    def _so_far(self, stay: Stay) -> Stay:
        return stay._replace(to_ms=max(stay.from_ms, self._doubted_ms.get(stay.zone, self._fixed_ms)))
