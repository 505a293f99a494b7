"""Scans, motion and waypoints. Each is waiting, learnt by the map in use, or rejected, until it expires."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Engine, Row, func, select

from radiotread.core.arrays import Ints
from radiotread.store import jobs, labels, marks, venues
from radiotread.store.database import chunks, insert_new, now_ms
from radiotread.store.labels import Label
from radiotread.store.schema import records
from radiotread.store.selection import Selection
from radiotread.store.tokens import ADMIN

ABOUT = [column for column in records.c if column.name != "content"]


class Record(NamedTuple):
    digest: bytes  # the same however often and under whatever name it is sent
    is_scan: bool
    label: Label
    device: str
    walk_id: str
    first_ms: float
    last_ms: float
    content: bytes
    contributor: str = ADMIN.id
    timed: bool = True
    scan_id: str | None = None
    mark: int | None = None
    reason: str | None = None  # for rejecting it from the start

    @property
    def markable(self) -> bool:
        return self.is_scan and self.timed and self.label.x is None


def add(engine: Engine, name: str, new: Sequence[Record], update_after: int) -> list[Record]:
    """Store and return those that bring something new. They start jobs, unless `update_after` is 0."""
    with venues.locked(engine, name, create=True) as (connection, venue):
        return insert(connection, venue, checked(connection, venue, new), update_after)


def checked(connection: Connection, venue: Row[Any], new: Sequence[Record]) -> list[Record]:
    """With their rooms as the venue spells them, and the labels of their marks."""
    kinds = defaultdict(set)
    for record in new:
        kinds[record.contributor].add(record.label.label)
    for contributor, own in kinds.items():
        labels.admit(connection, venue, own, contributor)
    spelt = labels.spellings(connection, venue.name, [record.label.room for record in new if record.label.room])
    marked = marks.Marked(connection, venue.name, min((one.first_ms for one in new if one.markable), default=None))

    def labelled(record: Record) -> Record:
        label = record.label._replace(room=spelt[record.label.room]) if record.label.room else record.label
        if record.markable and (mark := marked.at(record.device, record.first_ms)):
            return record._replace(label=marks.applied(Label.in_row(mark), label), mark=mark.id)
        return record._replace(label=label) if label.room else record

    return _told_apart(connection, venue.name, list(map(labelled, new)))


def insert(
    connection: Connection, venue: Row[Any], new: Sequence[Record], update_after: int, upload: int | None = None
) -> list[Record]:
    """Of checked records. One that is stored without the label that it now comes with gets that label."""
    common = {"venue": venue.name, "received_ms": now_ms(), "upload": upload}
    rows = [
        record._asdict() | record.label._asdict() | common | {"state": "rejected" if record.reason else "waiting"}
        for record in new
    ]
    by_digest = {record.digest: record for record in reversed(new)}
    statement = insert_new(connection, records).returning(records.c.digest)
    added = [by_digest.pop(digest) for digest in connection.scalars(statement, rows)] if rows else []

    again = [record.digest for record in by_digest.values() if record.label.label and not record.mark]
    for digest, row in stored(connection, venue.name, again).items():
        record = by_digest[digest]
        if (
            row.label in ("", "room")
            and row.label != record.label.label
            and record.contributor in (row.contributor, ADMIN.id)
        ):
            values = record.label._asdict() | {"state": "waiting", "reason": None, "mark": None, "upload": upload}
            connection.execute(records.update().filter_by(id=row.id).values(values))
            jobs.restart(connection, venue.name)
            added.append(record)
    if update_after and (kinds := [record.label.label for record in added if record.is_scan and not record.reason]):
        jobs.schedule(connection, venue, kinds, update_after)
    return added


def stored(connection: Connection, name: str, digests: Sequence[bytes]) -> dict[bytes, Row[Any]]:
    query = select(*ABOUT).where(records.c.venue == name)
    return {
        row.digest: row
        for some in chunks(digests)
        for row in connection.execute(query.where(records.c.digest.in_(some)))
    }


def _told_apart(connection: Connection, name: str, new: list[Record]) -> list[Record]:
    """A stored scan that comes again with another position is kept with both, since either may be the wrong one."""
    other = {
        row: hashlib.sha256(record.digest + repr(record.label.position).encode()).digest()[: len(record.digest)]
        for row, record in enumerate(new)
        if record.label.position and not record.mark
    }
    found = stored(connection, name, [*other.values(), *(new[row].digest for row in other)])
    for row, digest in other.items():
        first = found.get(new[row].digest)
        if digest in found or (first and Label.in_row(first).contradicts(new[row].label)):
            new[row] = new[row]._replace(digest=digest)
    return new


def change(connection: Connection, ids: Ints, *conditions: ColumnElement[Any], **values: object) -> None:
    for some in chunks(ids.tolist()):
        connection.execute(records.update().where(records.c.id.in_(some), *conditions).values(values))


def restore(engine: Engine, name: str, selection: Selection, update_after: int) -> int:
    """Let rejected data wait again, and give the number of scans."""
    with venues.locked(engine, name) as (connection, venue):
        chosen = [records.c.state == "rejected", *selection.of_records(name)]
        if venue.positions:
            chosen.append(records.c.label.in_(("", "room", venue.positions)))
        again = records.update().where(*chosen).values(state="waiting", reason=None)
        scans = sum(connection.scalars(again.returning(records.c.is_scan)))
        if scans and update_after:
            jobs.soon(connection, name)
        return scans


def counts(engine: Engine, name: str) -> dict[tuple[str, str], int]:
    """The number of scans in each state with each kind of label."""
    kind = records.c["state", "label"]
    query = select(*kind, func.count()).where(records.c.venue == name, records.c.is_scan).group_by(*kind)
    with engine.connect() as connection:
        return {(row.state, row.label): row[2] for row in connection.execute(query)}


def overview(engine: Engine, name: str, selection: Selection) -> list[dict[str, Any]]:
    """A row for each device's scans in each state."""
    group = (*records.c["device", "contributor", "state", "reason"], (records.c.label != "").label("labelled"))
    span = func.min(records.c.first_ms).label("first_ms"), func.max(records.c.last_ms).label("last_ms")
    query = select(*group, func.count().label("scans"), *span).where(records.c.is_scan, *selection.of_records(name))
    with engine.connect() as connection:
        return [row._asdict() for row in connection.execute(query.group_by(*group).order_by(*group))]


def pages(engine: Engine, wanted: Ints) -> Iterator[Sequence[Row[Any]]]:
    """Those of some records that are still there. No connection is held between pages."""
    for some in chunks(wanted.tolist()):
        with engine.connect() as connection:
            rows = connection.execute(select(records).where(records.c.id.in_(some)).order_by(records.c.id)).all()
        if rows:
            yield rows


def ids(engine: Engine, name: str, *conditions: ColumnElement[Any]) -> Ints:
    """In order of arrival."""
    with engine.connect() as connection:
        found = connection.scalars(select(records.c.id).where(records.c.venue == name, *conditions))
        return np.sort(np.fromiter(found, np.int64))
