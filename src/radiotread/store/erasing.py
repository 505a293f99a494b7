"""Deleting data from the records and from every version, and letting unlabelled data expire."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Engine, Row, exists, func, or_, select

from radiotread.core.arrays import Bools
from radiotread.core.scans import Scans
from radiotread.store import holdings, jobs, publishing, stays, venues, versions
from radiotread.store.database import MEDIUM_BYTES, Missing, chunks, now_ms, wipe
from radiotread.store.holdings import DELETED, NO_RECORD, Holding
from radiotread.store.schema import devices, erasures, marks, records, rooms, uploads
from radiotread.store.schema import versions as version_table
from radiotread.store.selection import Selection

_REMEMBERED_MS = 300_000  # longer than a silent device stays in any process's memory
_EMPTY_MARK = ~exists().where(records.c.mark == marks.c.id)
_EMPTY_UPLOAD = ~exists().where(records.c.upload == uploads.c.id)
_EMPTY_ROOM = ~or_(*(exists().where(t.c.venue == rooms.c.venue, t.c.room == rooms.c.name) for t in (records, marks)))


class Erased(NamedTuple):
    deleted: int  # scans
    devices: list[str]
    versions: list[int]  # that go. The one in use locates until the job has replaced it
    job: int | None


class Erasure:
    """One deletion, in a transaction that has its venue's lock."""

    def __init__(self, connection: Connection, venue: Row[Any], imported: dict[int, Scans], preview: bool) -> None:
        self.connection, self.venue, self._imported, self._preview = connection, venue, imported, preview

    def of(self, selection: Selection) -> Erased:
        connection, name = self.connection, self.venue.name
        chosen = selection.of_records(name)
        spans = select(records.c.device, func.min(records.c.first_ms), func.max(records.c.last_ms))
        touched = {
            device: span for device, *span in connection.execute(spans.where(*chosen).group_by(records.c.device))
        }
        gone = connection.execute(records.delete().where(*chosen).returning(*records.c["id", "is_scan", "mark"])).all()
        ids, scans = np.array([row.id for row in gone], np.int64), sum(row.is_scan for row in gone)

        going, imported, names = [], 0, set(touched)
        for row in versions.kept(connection, name, "record_ids", "links").values():
            holding = Holding.in_row(row)
            samples = self._samples(row.version, holding, selection)
            if samples.any():
                imported = max(imported, int(samples.sum()))
                names.update(self._imported[row.version].device[samples])
            if samples.any() or np.isin(ids, holding.record_ids).any():
                going.append(row.version)
                links = np.where(samples | np.isin(holding.links, ids), DELETED, holding.links)
                self._retire(row, holding._replace(record_ids=np.setdiff1d(holding.record_ids, ids), links=links))

        for device, span in touched.items():
            stays.erase(connection, name, device, *span)
        self._tidy(selection, set(touched), {row.mark for row in gone if row.mark})
        if gone or going:
            jobs.restart(connection, name)
        job = jobs.enqueue(connection, name, "rebuild") if self.venue.version in going and not self._preview else None
        return Erased(scans + imported, sorted(names - {""}), sorted(going), job)

    def _samples(self, version: int, holding: Holding, selection: Selection) -> Bools:
        """Those of a version that are meant, and have no record to be found by."""
        if not (selection.reaches_imports and (loose := holding.links == NO_RECORD).any()):
            return np.zeros(len(holding.links), bool)
        if version not in self._imported:  # it was published a moment ago
            file = versions.row_of(self.connection, self.venue.name, version, "content").content
            self._imported[version] = _labels(file)
        chosen: Bools = loose & selection.of_scans(self._imported[version])
        return chosen

    def _retire(self, row: Row[Any], holding: Holding) -> None:
        if row.version != self.venue.version:
            publishing.drop(self.connection, self.venue.name, [row.version])
            return
        summary = row.summary | {"doubtful_devices": [], "doubtful_walks": []}
        values = holding.columns() | {"state": "being replaced", "reason": "it holds deleted data", "summary": summary}
        self.connection.execute(version_table.update().filter_by(venue=row.venue, version=row.version).values(values))

    def _tidy(self, selection: Selection, touched: set[str], of_marks: set[int]) -> None:
        """Take the devices' names from wherever else they stand."""
        connection, name = self.connection, self.venue.name
        for some in chunks(sorted(of_marks)):
            connection.execute(marks.delete().where(marks.c.id.in_(some), _EMPTY_MARK))
        for device in touched | ({selection.device} if selection.device else set()):
            connection.execute(erasures.insert().values(venue=name, device_hash=hashed(device), erased_ms=now_ms()))
            if not connection.scalar(select(exists().where(records.c.venue == name, records.c.device == device))):
                stays.erase(connection, name, device)
                connection.execute(marks.delete().filter_by(venue=name, device=device))
                connection.execute(devices.delete().filter_by(venue=name, name=device))
        connection.execute(uploads.delete().where(uploads.c.venue == name, _EMPTY_UPLOAD))
        connection.execute(rooms.delete().where(rooms.c.venue == name, ~rooms.c.imported, _EMPTY_ROOM))
        publishing.unsettle(connection, name)


@contextmanager
def erasing(engine: Engine, name: str, preview: bool = False, imports: bool = False) -> Iterator[Erasure]:
    """A preview does the same work, and undoes it. Maps with `imports` are read first, so that no writer waits."""
    with suppress(Missing):
        versions.upgrade(engine, name)
    imported = {}
    with engine.connect() as connection:
        for row in versions.kept(connection, name, "links").values() if imports else ():
            if (holdings.unpacked(row.links) == NO_RECORD).any():
                with suppress(Missing):
                    imported[row.version] = _labels(versions.row_of(connection, name, row.version, "content").content)
    with venues.locked(engine, name) as (connection, venue):
        yield Erasure(connection, venue, imported, preview)
        if preview:
            connection.rollback()
            return
    wipe(engine, MEDIUM_BYTES)


def erase(engine: Engine, name: str, selection: Selection, preview: bool = False) -> Erased:
    with erasing(engine, name, preview, selection.reaches_imports) as erasure:
        return erasure.of(selection)


def hashed(device: str) -> str:
    return hashlib.sha256(device.encode(errors="replace")).hexdigest()


def recent(engine: Engine) -> set[tuple[str, str, int]]:
    """The venue, the hash of the device and the time of each recent deletion."""
    with engine.connect() as connection:
        return {(row.venue, row.device_hash, row.erased_ms) for row in connection.execute(select(erasures))}


def expire(engine: Engine, before_ms: float) -> None:
    """Delete the unlabelled data that arrived before some time. What the maps have learnt from it stays."""
    with engine.begin() as connection:
        gone = connection.execute(records.delete().where(records.c.label == "", records.c.received_ms < before_ms))
    with engine.begin() as connection:
        idle = ~exists().where(records.c.venue == devices.c.venue, records.c.device == devices.c.name)
        connection.execute(devices.delete().where(devices.c.claimed_ms < before_ms, idle))
        ended_ms = marks.c.created_ms + marks.c.to_ms - marks.c.from_ms
        connection.execute(marks.delete().where(ended_ms < before_ms, _EMPTY_MARK))
        connection.execute(uploads.delete().where(uploads.c.created_ms < before_ms, _EMPTY_UPLOAD))
        lately = connection.execute(erasures.delete().where(erasures.c.erased_ms < now_ms() - _REMEMBERED_MS))
    if gone.rowcount or lately.rowcount:  # a long read may have kept the deletion itself from wiping
        wipe(engine)


def _labels(file: bytes) -> Scans:
    """A map's samples, without their readings."""
    scans = versions.unpacked(file, "a stored map").samples.scans
    return scans.with_emitters(np.zeros(len(scans.emitters), bool))
