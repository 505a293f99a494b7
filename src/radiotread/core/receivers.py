"""Fixed receivers that hear moving tags. A receiver is an emitter to the map, and a tag is a device.

Each receiver reports on its own and at its own pace, so a scan has to be gathered from their messages.
"""

import hashlib
import math
import re
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from radiotread.core.arrays import Floats, Ints, codes, members
from radiotread.core.emitters import normalised
from radiotread.core.readings import Readings

WINDOW_MS = 1000
ROUND_MS = 6000  # in which ESPresense's nodes all report, and Theengs' gateways all wake
HELD_INTERVALS = 2.5  # a reading outlasts one lost message
LEAST_HOLD_MS, MOST_HOLD_MS = 2 * ROUND_MS, 150_000
_IDENTITY_KEY = re.compile(r"\birk:(.*)", re.IGNORECASE | re.DOTALL)

Receiver = TypeVar("Receiver", bound=Hashable)


def without_key(tag: str) -> str:
    """An id that is safe to show. ESPresense names a phone by the key that lets anyone recognise it."""
    if key := _IDENTITY_KEY.search(tag):
        return "private-" + hashlib.sha256(key[1].strip().lower().encode(errors="replace")).hexdigest()[:12]
    return tag


def tag_id(tag: str) -> str:
    """One spelling for each tag, whichever firmware reports it."""
    return normalised(without_key(tag))


class _Report(NamedTuple):
    time_ms: float
    rss_dbm: float
    gap_ms: float  # since the receiver's report before
    interval_ms: float  # the shorter of its last two gaps, since a long one may be the tag's absence


class Gatherer(Generic[Receiver]):
    """One tag's scans. Add messages in order of time, and take each scan once it is `due_ms`.

    A scan ends each second of the clock that has a message. It has every receiver's mean in that second, or else
    its last mean, which holds for 2.5 of its intervals between reports. That gets no age: tags mostly lie still, and
    a fading reading would look like a weakening one. A tag that has just appeared waits for one round of reports,
    since its first receiver alone would give a confident wrong fix.
    """

    def __init__(self) -> None:
        self.due_ms = math.inf
        self._new: dict[Receiver, list[tuple[float, float]]] = {}  # the end of each message's second, and its dBm
        self._reports: dict[Receiver, _Report] = {}
        self._taken_ms, self._interval_ms = -math.inf, 0.0

    def add(self, time_ms: float, receiver: Receiver, rss_dbm: float) -> None:
        end_ms = (time_ms // WINDOW_MS + 1) * WINDOW_MS
        (own := self._new.setdefault(receiver, [])).append((end_ms, rss_dbm))
        appeared = time_ms - self._taken_ms > _hold_ms(self._interval_ms) and own[0][0] == end_ms
        self.due_ms = min(self.due_ms, end_ms + (ROUND_MS - WINDOW_MS) * appeared)

    def drop(self, receiver: Receiver) -> None:
        """It has gone offline, so nothing would correct its last reading."""
        self._reports.pop(receiver, None)
        self._new.pop(receiver, None)

    def take(self) -> tuple[float, dict[Receiver, float]]:
        """The time of the scan that is due, and each receiver's dBm."""
        time_ms, self._taken_ms, self.due_ms = self.due_ms, self.due_ms, math.inf
        for receiver, own in self._new.items():
            ends_ms, levels = zip(*own, strict=True)
            gap_ms = interval_ms = math.inf
            if last := self._reports.get(receiver):
                gap_ms = ends_ms[0] - last.time_ms
                self._interval_ms = interval_ms = min(gap_ms, last.gap_ms)
            self._reports[receiver] = _Report(ends_ms[-1], sum(levels) / len(levels), gap_ms, interval_ms)
        heard = {
            receiver: report.rss_dbm
            for receiver, report in self._reports.items()
            # One that has reported only once is taken to keep the others' pace.
            if time_ms - report.time_ms
            <= _hold_ms(report.interval_ms if report.interval_ms < math.inf else self._interval_ms)
        }
        self._new = {}
        self._reports = {name: one for name, one in self._reports.items() if time_ms - one.time_ms <= MOST_HOLD_MS}
        return time_ms, heard


def _hold_ms(interval_ms: float) -> float:
    return min(max(HELD_INTERVALS * interval_ms, LEAST_HOLD_MS), MOST_HOLD_MS)


class Gathered(NamedTuple):
    readings: Readings  # whose emitters are the receivers' numbers
    time_ms: Floats  # of each scan
    tag: Ints  # of each scan
    scan: Ints  # that each message went into


def gathered(time_ms: Floats, tag: Ints, receiver: Ints, rss_dbm: Floats) -> Gathered:
    """The scans that a log of usable messages, in any order, would have given live. They come tag by tag."""
    scans: list[tuple[float, dict[int, float]]] = []
    tags, scan = list[int](), np.zeros(len(tag), np.int64)
    for rows in members(codes(tag)):
        rows, gatherer, numbers = rows[np.argsort(time_ms[rows], kind="stable")], Gatherer[int](), []
        for message in zip(time_ms[rows].tolist(), receiver[rows].tolist(), rss_dbm[rows].tolist(), strict=True):
            if message[0] >= gatherer.due_ms:
                scans.append(gatherer.take())
            gatherer.add(*message)
            numbers.append(len(scans))
        scans.append(gatherer.take())
        tags += [tag[rows[0]]] * (len(scans) - len(tags))
        scan[rows] = numbers
    heard = np.array([(row, *pair) for row, (_, own) in enumerate(scans) for pair in own.items()]).reshape(-1, 3)
    readings = Readings.from_rows(len(scans), heard[:, 0].astype(np.int64), heard[:, 1], heard[:, 2])
    return Gathered(readings, np.array([end_ms for end_ms, _ in scans]), np.array(tags, np.int64), scan)
