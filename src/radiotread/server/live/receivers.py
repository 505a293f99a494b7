"""What fixed receivers hear. They hear the neighbours too, so only adopted tags get further than this memory."""

import math
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from radiotread.core.receivers import LEAST_HOLD_MS, MOST_HOLD_MS, WINDOW_MS, Gatherer, tag_id
from radiotread.formats.messages import Message
from radiotread.server import limits
from radiotread.server.live.watchlist import Watchlist
from radiotread.store.database import now_ms

_LOUDEST_MS = 10_000  # for which a stranger is listed under the receiver that heard it best
_OUTAGE_MS = 86_400_000  # after which a receiver that is offline counts as removed

Value = TypeVar("Value")


class Heard(NamedTuple):
    message: Message
    time_ms: float


class Status(NamedTuple):
    known_ms: float = -math.inf  # when it last reported or told its status
    heard_ms: float = -math.inf
    said: bool | None = None  # whether it is online, by its own word or its last will

    @property
    def online(self) -> bool:
        """One that does not say is online while it reports, since it hears some tag nearly always."""
        return now_ms() - self.heard_ms < MOST_HOLD_MS if self.said is None else self.said


class TagScan(NamedTuple):
    venue: str
    tag: str
    time_ms: float
    levels: dict[str, float]
    offline: frozenset[str]  # receivers whose silence says nothing


class _Gathering:
    """One tag's messages. Those with times put it on their clock, which runs on between them."""

    def __init__(self, ahead_ms: float) -> None:
        self.gatherer, self.ahead_ms, self.latest_ms = Gatherer[str](), ahead_ms, -math.inf


class _Site:
    def __init__(self) -> None:
        self.receivers, self.strangers = OrderedDict[str, Status](), OrderedDict[str, Heard]()
        self.tags: dict[str, _Gathering] = {}

    def offline(self) -> frozenset[str]:
        recent = (pair for pair in self.receivers.items() if now_ms() - pair[1].known_ms < _OUTAGE_MS)
        return frozenset(name for name, status in recent if not status.online)


class Receivers:
    def __init__(self, watchlist: Watchlist) -> None:
        self._watchlist, self._lock = watchlist, threading.Lock()
        self._sites: dict[str, _Site] = {}
        self._ready: list[tuple[str, str, float, dict[str, float]]] = []

    def hear(self, venue: str, messages: Iterable[tuple[Message, float | None]]) -> Counter[str]:
        """Take messages, each with its time unless that is now. The result counts those left out."""
        adopted, left_out, arrival_ms = self._watchlist[venue].tags, Counter[str](), now_ms()
        with self._lock:
            site = self._sites.setdefault(venue, _Site())
            for message, time_ms in messages:
                said = site.receivers.get(message.receiver, Status()).said or None
                _remember(site.receivers, message.receiver, Status(arrival_ms, arrival_ms, said))
                keys = list(map(tag_id, message.ids))
                if tag := next((adopted[key] for key in keys if key in adopted), None):
                    if not self._gather(venue, tag.id, message, time_ms, arrival_ms):
                        left_out["overtaken by later messages"] += 1
                else:
                    best = site.strangers.get(keys[0])
                    if not best or best.message.rss_dbm <= message.rss_dbm or arrival_ms - best.time_ms > _LOUDEST_MS:
                        _remember(site.strangers, keys[0], Heard(message, arrival_ms))
        return left_out

    def set_status(self, venue: str, receiver: str, online: bool) -> None:
        with self._lock:
            site = self._sites.setdefault(venue, _Site())
            status = site.receivers.get(receiver, Status())
            _remember(site.receivers, receiver, status._replace(known_ms=now_ms(), said=online))
            for tag in () if online else site.tags.values():
                tag.gatherer.drop(receiver)

    def take(self) -> list[TagScan]:
        """The scans that are complete, each tag's in order. What has not been heard for a while is forgotten."""
        time_ms = now_ms()
        with self._lock:
            for venue, site in self._sites.items():
                for name, tag in list(site.tags.items()):
                    if tag.gatherer.due_ms <= time_ms + tag.ahead_ms:
                        self._close(venue, name, tag)
                    if time_ms + tag.ahead_ms - tag.latest_ms > MOST_HOLD_MS:
                        del site.tags[name]
                while site.strangers and time_ms - next(iter(site.strangers.values())).time_ms > 1000 * limits.SILENT_S:
                    site.strangers.popitem(last=False)
            ready, self._ready = self._ready, []
            offline = {venue: self._sites[venue].offline() for venue in {scan[0] for scan in ready}}
        return [TagScan(*scan, offline[scan[0]]) for scan in ready if tag_id(scan[1]) in self._watchlist[scan[0]].tags]

    def statuses(self, venue: str) -> dict[str, Status]:
        with self._lock:
            return dict(self._sites.get(venue, _Site()).receivers)

    def strangers(self, venue: str) -> list[Heard]:
        """The tags that are heard and not adopted, the loudest first."""
        adopted = self._watchlist[venue].tags.keys()
        with self._lock:
            heard = list(self._sites.get(venue, _Site()).strangers.values())
        strangers = (one for one in heard if adopted.isdisjoint(map(tag_id, one.message.ids)))
        return sorted(strangers, key=lambda one: -one.message.rss_dbm)

    def forget_receiver(self, venue: str, receiver: str) -> bool:
        """Whether it was known."""
        with self._lock:
            return self._sites.get(venue, _Site()).receivers.pop(receiver, None) is not None

    def _gather(self, venue: str, name: str, message: Message, time_ms: float | None, arrival_ms: float) -> bool:
        tags = self._sites[venue].tags
        if (tag := tags.get(name)) is None:
            tag = tags[name] = _Gathering(0 if time_ms is None else time_ms - arrival_ms)
        if time_ms is None:
            tag.ahead_ms = max(tag.ahead_ms, tag.latest_ms - arrival_ms - WINDOW_MS)  # if this clock was set back
            time_ms = arrival_ms + tag.ahead_ms
        if time_ms < tag.latest_ms - LEAST_HOLD_MS:
            return False
        tag.ahead_ms = max(tag.ahead_ms, time_ms - arrival_ms)
        if time_ms >= tag.gatherer.due_ms:
            self._close(venue, name, tag)
        tag.latest_ms = max(tag.latest_ms, time_ms)
        tag.gatherer.add(tag.latest_ms, message.receiver, message.rss_dbm)
        return True

    def _close(self, venue: str, name: str, tag: _Gathering) -> None:
        time_ms, levels = tag.gatherer.take()
        tag.latest_ms = max(tag.latest_ms, time_ms)
        if levels:
            self._ready.append((venue, name, time_ms, levels))


def _remember(known: OrderedDict[str, Value], name: str, value: Value) -> None:
    """The longest unheard gives way."""
    known[name] = value
    known.move_to_end(name)
    if len(known) > limits.HEARD:
        known.popitem(last=False)
