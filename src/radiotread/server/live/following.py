"""The way of everything that a live device sends: to the database, and then to its tracker."""

import asyncio
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Engine
from starlette.concurrency import run_in_threadpool

from radiotread.core.emitters import WEAKEST_DBM, normalised
from radiotread.core.receivers import without_key
from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.formats.messages import Message
from radiotread.server import intake, limits, packing, shapes
from radiotread.server.errors import Refusal
from radiotread.server.live.commits import Commits
from radiotread.server.live.devices import Device, Live
from radiotread.server.live.pacing import Pacing, in_step
from radiotread.server.live.receivers import Receivers, TagScan
from radiotread.server.maps import Current, Maps
from radiotread.store import devices, records, stays
from radiotread.store.database import Forbidden, now_ms
from radiotread.store.records import Record
from radiotread.store.tokens import ADMIN, Grant

SAVE_ONGOING_S = 30
OFFLINE = "a receiver of the map was offline"


class Sensed(NamedTuple):
    scans: Scans
    motion: Motion = Motion()
    walk_id: str | None = None
    lag_ms: float = 0  # how long after its scans' times the device may send them


class _Offer(NamedTuple):
    device: Device
    sensed: Sensed  # with a time for every scan
    records: list[Record]
    stored: Future[list[Record]]


class Following:
    def __init__(self, engine: Engine, live: Live, maps: Maps, update_after: int) -> None:
        self.receivers, self.pacing = Receivers(live.watchlist), Pacing()
        self._engine, self._live, self._maps, self._gathering = engine, live, maps, threading.Lock()
        self._commits = Commits(lambda venue, new: records.add(engine, venue, new, update_after))

    def sense(self, venue: str, name: str, grant: Grant, sensed: Sensed) -> shapes.Tracked:
        """Store what a device has sent, and follow it."""
        offer = self._offered(self._live.own(venue, name, grant) or self._admit(venue, name, grant), grant.id, sensed)
        self._commits.start()
        return self._followed(offer, offer.stored.result(), self._maps.get(venue))

    async def sense_little(self, venue: str, name: str, grant: Grant, sensed: Sensed) -> shapes.Tracked:
        """The same, for what takes less time than handing it to a thread and back would add."""
        device = self._live.own(venue, name, grant) or await run_in_threadpool(self._admit, venue, name, grant)
        offer = await in_step(lambda: self._offered(device, grant.id, sensed))
        await in_step(self._commits.start)
        added, current = await asyncio.wrap_future(offer.stored), self._maps.loaded(venue)
        if current and current.radio_map is device.radio_map and not device.lock.locked():
            tracked = self._followed(offer, added, current)
            return await in_step(lambda: tracked)
        return await run_in_threadpool(lambda: self._followed(offer, added, self._maps.get(venue)))

    def hear(self, venue: str, sent: Iterable[tuple[str, Sequence[str], float, float | None]]) -> dict[str, int]:
        """Messages of a receiver, a tag's ids, dBm and perhaps a time. The result counts those left out."""
        usable, left_out = [], Counter[str]()
        for receiver, ids, rss_dbm, time_ms in sent:
            if not (normalised(receiver) and normalised(ids[0])):
                left_out["blank or hidden address"] += 1
            elif not WEAKEST_DBM <= rss_dbm < 0:
                left_out["signal strength out of range"] += 1
            else:
                usable.append((Message(normalised(receiver), tuple(map(without_key, ids)), rss_dbm), time_ms))
        left_out += self.receivers.hear(venue, usable)
        self.follow_tags()
        return dict(left_out)

    def follow_tags(self) -> None:
        """Store and follow the scans that receivers' messages have made up."""
        with self._gathering:
            scans: dict[tuple[str, str], list[TagScan]] = {}
            for scan in self.receivers.take():
                scans.setdefault((scan.venue, scan.tag), []).append(scan)
            offers = [offer for own in scans.values() if (offer := self._tag_offered(own))]
            self._commits.start()
            for offer in offers:  # also if they could not be stored, since nobody would send them again
                added = [] if offer.stored.exception() else offer.stored.result()
                self._followed(offer, added, self._maps.get(offer.device.venue))
            for offer in offers:
                offer.stored.result()

    def stays(self, venue: str, from_ms: float, to_ms: float, only: dict[str, str]) -> pl.DataFrame:
        self.save_stays(self._live.visible(venue, ADMIN).values())
        # One that is ongoing in another process is saved often enough to tell it from one whose process has died.
        return stays.found(self._engine, venue, from_ms, to_ms, now_ms() - 1000 * limits.SILENT_S, **only)

    def save_stays(self, so_far: Iterable[Device] = ()) -> None:
        """Those that have begun or ended, and some devices' ongoing ones."""
        for device in so_far:
            with device.lock:
                self._live.ledger.note(device.venue, device.presence.ongoing(), just_changed=False)
        self._live.ledger.save(self._engine)

    def close(self) -> None:
        self._commits.close()
        for device in self._live.everyone():
            self._live.forget(device.venue, device.name)
        self.save_stays()

    def _admit(self, venue: str, name: str, grant: Grant) -> Device:
        if (holder := self._live.get(venue, name)) and holder.owner == ADMIN.id != grant.id:
            raise Forbidden(f"the device name {name!r} is in use with another token: choose another name")
        devices.claim(self._engine, venue, [name], grant.id)
        return self._live.admit(venue, name, devices.owners(self._engine, venue, [name]).get(name, grant.id))

    def _offered(self, device: Device, sender: str, sensed: Sensed, reason: str | None = None) -> _Offer:
        scans, walk_id = sensed.scans, sensed.walk_id or device.walk_id
        stamp_ms = round(device.stamp_ms(scans, sensed.motion, sensed.lag_ms))
        offered = packing.scan_records(scans, sender, {"walk_id": walk_id, "time_ms": stamp_ms})
        offered = [record._replace(reason=reason) for record in offered] if reason else offered
        offered += packing.motion_records(sensed.motion, sender, device.name, walk_id)
        if (untimed := np.isnan(scans.time_ms)).any():
            sensed = sensed._replace(scans=replace(scans, time_ms=np.where(untimed, stamp_ms, scans.time_ms)))
        stored = self._commits.add(device.venue, offered)
        return _Offer(device, sensed, offered, stored)

    def _tag_offered(self, scans: Sequence[TagScan]) -> _Offer | None:
        """A tag is the admin's, whoever may have sent under its name. None if the venue is full of the admin's."""
        venue, tag, *_, offline = scans[-1]
        try:
            device = self._live.admit(venue, tag, ADMIN.id)
        except Refusal:
            return None
        heard = ([shapes.Reading(emitter=name, rss_dbm=dbm) for name, dbm in scan.levels.items()] for scan in scans)
        sent = [shapes.Scan(readings=own, time_ms=scan.time_ms) for scan, own in zip(scans, heard, strict=True)]
        layers = device.radio_map.layers if device.radio_map and not device.labelling_s else ()
        reason = OFFLINE if any(name in layer.index for layer in layers for name in offline) else None
        return self._offered(device, ADMIN.id, Sensed(intake.scans_of(sent, device=tag)), reason)

    def _followed(self, offer: _Offer, added: Sequence[Record], current: Current | None) -> shapes.Tracked:
        device, (scans, motion, *_) = offer.device, offer.sensed
        device.labelled += sum(record.mark is not None for record in added)
        device.feed(current.radio_map if current else None, scans, motion, repeated=not added)
        return {**packing.receipt(offer.records, added, scans.skipped), **device.shown()}
