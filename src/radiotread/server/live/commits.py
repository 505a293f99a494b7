"""Storing many requests' records in one transaction, which costs about as much as storing one's."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from radiotread.core.errors import RadiotreadError
from radiotread.store.records import Record

Request = tuple[Sequence[Record], Future[list[Record]]]


class Commits:
    def __init__(self, add: Callable[[str, Sequence[Record]], list[Record]]) -> None:
        self._add, self._lock, self._writer = add, threading.Lock(), ThreadPoolExecutor(1)
        self._waiting = defaultdict[str, list[Request]](list)
        self._due = False

    def add(self, venue: str, records: Sequence[Record]) -> Future[list[Record]]:
        """Those that were new, once they are on disk. Call `start` before waiting for that."""
        stored = Future[list[Record]]()
        stored.set_running_or_notify_cancel()  # a client that hangs up cannot take it back
        with self._lock:
            self._waiting[venue].append((records, stored))
        return stored

    def start(self) -> None:
        """A commit takes all that has been added by the time the one before it ends."""
        with self._lock:
            if self._waiting and not self._due:
                self._writer.submit(self._commit_all)
                self._due = True

    def close(self) -> None:
        self._writer.shutdown()

    def _commit_all(self) -> None:
        with self._lock:
            waiting, self._waiting, self._due = self._waiting, defaultdict(list), False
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
