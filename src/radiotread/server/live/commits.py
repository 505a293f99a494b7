"""Storing many requests' records in one transaction, which costs about as much as storing one's."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from radiotread.core.errors import RadiotreadError
from radiotread.store.records import Record

LONGEST_WAIT_S = 0.1
_WAIT_S_PER_DEVICE = 0.001

Request = tuple[Sequence[Record], Future[list[Record]]]


class Commits:
    """Each commit first waits for company: the longer, the more devices are sending to its venue."""

    def __init__(self, add: Callable[[str, Sequence[Record]], list[Record]]) -> None:
        self._add, self._lock, self._writer = add, threading.Lock(), ThreadPoolExecutor(1)
        self._waiting = defaultdict[str, list[Request]](list)

    def add(self, venue: str, records: Sequence[Record], others: int) -> Future[list[Record]]:
        """Those that were new, once they are on disk. `others` is the number of devices that may join them."""
        stored = Future[list[Record]]()
        stored.set_running_or_notify_cancel()  # a client that hangs up cannot take it back
        with self._lock:
            if not self._waiting:
                self._writer.submit(self._commit_all, min(others * _WAIT_S_PER_DEVICE, LONGEST_WAIT_S))
            self._waiting[venue].append((records, stored))
        return stored

    def close(self) -> None:
        self._writer.shutdown()

    def _commit_all(self, wait_s: float) -> None:
        time.sleep(wait_s)
        with self._lock:
            waiting, self._waiting = self._waiting, defaultdict(list)
        for venue, requests in waiting.items():
            self._commit(venue, requests)

    def _commit(self, venue: str, requests: Sequence[Request]) -> None:
        try:
            added = defaultdict[tuple[str, float, bytes], list[Record]](list)
            for record in self._add(venue, [record for records, _ in requests for record in records]):
                added[_key(record)].append(record)
        except Exception as error:
            for request in requests:
                if isinstance(error, RadiotreadError) and len(requests) > 1:  # one's labels must not fail the others
                    self._commit(venue, [request])
                else:
                    request[1].set_exception(error)
            return
        for records, stored in requests:
            stored.set_result([own.pop() for record in records if (own := added[_key(record)])])


def _key(record: Record) -> tuple[str, float, bytes]:
    """What storing leaves as it is."""
    return record.device, record.first_ms, record.content
