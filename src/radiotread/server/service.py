"""What one server process holds, and the chores that keep it in step with the database."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from radiotread.core.scans import Scans
from radiotread.core.walk import Motion
from radiotread.server import background, errands, packing, shapes
from radiotread.server.keys import Keys
from radiotread.server.live import Device, Live
from radiotread.server.maps import Maps
from radiotread.store import devices, erasing, jobs, records, venues
from radiotread.store.database import cause, connect, migrate, now_ms
from radiotread.store.tokens import ADMIN

_DAY_MS = 86_400_000

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Settings:
    database: str
    admin_token: str | None
    update_after: int
    keep_days: float
    maps_mb: float


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.engine = settings, connect(settings.database)
        migrate(self.engine)
        venues.create(self.engine, "default")
        errands.rescue_imported_surveys(self.engine)
        self.keys, self.live = Keys(self.engine, settings.admin_token), Live()
        self.maps = Maps(self.engine, self.live, settings.maps_mb * 1e6)
        self.errands = background.Errands(settings.database)
        self._stop, self._forgetting, self._erased = threading.Event(), threading.Lock(), erasing.recent(self.engine)
        self.chores: list[tuple[Callable[[], None], float]] = [  # each with the seconds between its runs
            (self.keys.refresh, 0.5),
            (self.maps.refresh, 0.5),
            (self.forget_erased, 0.5),
            (self.live.drop_silent, 1),
            (lambda: jobs.start_due(self.engine), 1),
            (lambda: background.run_jobs(self.engine, settings.database, self._stop), 0.5),
            (lambda: erasing.expire(self.engine, now_ms() - settings.keep_days * _DAY_MS), 60),
        ]

    def store(self, venue: str, offered: list[records.Record], left_out: dict[str, int]) -> shapes.Stored:
        return packing.receipt(offered, records.add(self.engine, venue, offered, self.settings.update_after), left_out)

    def sense(self, venue: str, device: Device, walk_id: str | None, scans: Scans, motion: Motion) -> shapes.Tracked:
        """Store what a live device has sent, and follow it."""
        walk_id, sender = walk_id or device.walk_id, device.owner.id
        devices.claim(self.engine, venue, [device.name], sender)
        offered = packing.scan_records(scans, sender, {"walk_id": walk_id, "time_ms": now_ms()})
        offered += packing.motion_records(motion, sender, device.name, walk_id)
        added = records.add(self.engine, venue, offered, self.settings.update_after)
        device.labelled += sum(record.mark is not None for record in added)
        current = self.maps.get(venue)
        device.feed(current.radio_map if current else None, scans, motion)
        return {**packing.receipt(offered, added, scans.skipped), **device.shown()}

    def forget_erased(self) -> None:
        """Whichever process deleted a device's data, this one lets go of its last scan and position."""
        with self._forgetting:
            recent = erasing.recent(self.engine)
            hashes = defaultdict(set)
            for venue, device_hash, _ in recent - self._erased:
                hashes[venue].add(device_hash)
            for venue, own in hashes.items():
                for name in self.live.visible(venue, ADMIN):
                    if erasing.hashed(name) in own:
                        self.live.forget(venue, name)
            self._erased = recent

    @contextmanager
    def running(self) -> Iterator[None]:
        self.keys.refresh()
        threads = [threading.Thread(target=self._repeat, args=chore, daemon=True) for chore in self.chores]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()
            self.errands.close()
            self.engine.dispose()

    def _repeat(self, chore: Callable[[], None], every_s: float) -> None:
        """No failure ends a chore, and a lasting one is logged once."""
        failing = False
        while not self._stop.is_set():
            try:
                chore()
                failing = False
            except Exception as error:
                if not failing:
                    log.error("A chore failed: %s", cause(error), exc_info=not isinstance(error, SQLAlchemyError))
                failing = True
            self._stop.wait(every_s)
