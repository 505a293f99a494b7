"""What one server process holds, and the chores that keep it in step with the database."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from radiotread.server import background, errands, packing, shapes
from radiotread.server.keys import Keys
from radiotread.server.live.devices import Live
from radiotread.server.live.following import SAVE_ONGOING_S, Following
from radiotread.server.live.mqtt import Bridge, Broker
from radiotread.server.maps import Maps
from radiotread.store import erasing, jobs, records, stays, venues
from radiotread.store.database import cause, connect, migrate, now_ms, wipe_if_due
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
    broker: Broker | None = None
    broker_venue: str = "default"


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.engine = settings, connect(settings.database)
        migrate(self.engine)
        venues.create(self.engine, "default")
        errands.rescue_imported_surveys(self.engine)
        self.keys, self.live = Keys(self.engine, settings.admin_token), Live()
        self.maps = Maps(self.engine, self.live, settings.maps_mb * 1e6)
        self.following = Following(self.engine, self.live, self.maps, settings.update_after)
        self.errands = background.Errands(settings.database)
        self._stop, self._forgetting, self._erased = threading.Event(), threading.Lock(), erasing.recent(self.engine)
        self.chores: list[tuple[Callable[[], None], float]] = [  # each with the seconds between its runs
            (self.keys.refresh, 0.5),
            (self.maps.refresh, 0.5),
            (self.forget_erased, 0.5),
            (lambda: self.live.watchlist.refresh(self.engine), 0.5),
            (lambda: self.live.drop_gone(self.keys.is_valid), 1),
            (self.following.follow_tags, 0.1),
            (self.following.save_stays, 1),
            (lambda: self.following.save_stays(self.live.everyone()), SAVE_ONGOING_S),
            (lambda: jobs.start_due(self.engine), 1),
            (lambda: background.run_jobs(self.engine, settings.database, self._stop), 0.5),
            (lambda: erasing.expire(self.engine, self.kept_since_ms), 60),
            (lambda: stays.expire(self.engine, self.kept_since_ms), 60),
            (lambda: wipe_if_due(self.engine), _DAY_MS / 1000),
        ]
        self.bridge: Bridge | None = None
        if settings.broker:
            venues.create(self.engine, settings.broker_venue)
            self.bridge = Bridge(settings.broker, settings.broker_venue, self.live, self.following.receivers)
            self.chores.append((self.bridge.announce, 0.2))

    @property
    def kept_since_ms(self) -> float:
        return now_ms() - self.settings.keep_days * _DAY_MS

    def store(self, venue: str, offered: list[records.Record], left_out: dict[str, int]) -> shapes.Stored:
        return packing.receipt(offered, records.add(self.engine, venue, offered, self.settings.update_after), left_out)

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
        self.live.watchlist.refresh(self.engine)
        threads = [threading.Thread(target=self._repeat, args=chore, daemon=True) for chore in self.chores]
        for thread in threads:
            thread.start()
        try:
            with self.bridge.running() if self.bridge else nullcontext():
                yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()
            with suppress(SQLAlchemyError):  # its stays then lapse
                self.following.close()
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
