"""Scans and motion as they were sent, a JSON text each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Engine, func, select

from radiotread.store import jobs, venues
from radiotread.store.database import Conflict, insert_new, now_ms
from radiotread.store.schema import records

FIT_AFTER = 20  # new labelled scans, or a tenth of the map's samples if that is more
_PAGE = 500


class Record(NamedTuple):
    digest: bytes  # the same for a retry
    is_scan: bool
    label: str
    device: str
    walk_id: str
    first_ms: float
    last_ms: float
    content: str


def add(engine: Engine, name: str, new: Sequence[Record], update_after: int) -> list[Record]:
    """Store and return those that are not there yet. Enough of them start a job, unless `update_after` is 0."""
    rows = [record._asdict() | {"venue": name, "received_ms": now_ms()} for record in new]
    with venues.locked(engine, name, create=True) as (connection, venue):
        positions = {venue.positions, *(record.label for record in new)} & {"metres", "degrees"}
        if len(positions) > 1:
            raise Conflict("a venue's labels are all in metres or all in latitude and longitude, and these would mix")
        insert = insert_new(connection, records).returning(records.c.digest)
        by_digest = {record.digest: record for record in new}
        added = [by_digest[digest] for digest in connection.scalars(insert, rows)] if rows else []
        # Room names teach nothing to a map that has positions.
        labels = [record.label in (positions or {"room"}) for record in added if record.is_scan]
        labelled, unlabelled = venue.new_labelled + sum(labels), venue.new_unlabelled + labels.count(False)
        venues.change(
            connection, name, positions=min(positions, default=None), new_labelled=labelled, new_unlabelled=unlabelled
        )
        if update_after and labelled >= max(FIT_AFTER, venue.samples // 10):
            jobs.enqueue(connection, name, "fit")
        if update_after and unlabelled >= update_after and venue.version and positions:
            jobs.enqueue(connection, name, "update")
    return added


def counts(engine: Engine, name: str) -> dict[str, int]:
    """The number of scans with each kind of label."""
    query = select(records.c.label, func.count()).where(records.c.venue == name, records.c.is_scan)
    with engine.connect() as connection:
        return dict(connection.execute(query.group_by(records.c.label)).all())


def contents(engine: Engine, name: str, *conditions: ColumnElement[Any]) -> Iterator[list[str]]:
    """Pages of records in order of arrival. No connection is held between pages."""
    query = select(records.c.id, records.c.content).where(records.c.venue == name, *conditions).order_by(records.c.id)
    last = 0
    while True:
        with engine.connect() as connection:
            rows = connection.execute(query.where(records.c.id > last).limit(_PAGE)).all()
        if not rows:
            return
        last = rows[-1].id
        yield [row.content for row in rows]


def before_newest(engine: Engine, name: str, count: int, *conditions: ColumnElement[Any]) -> int:
    """The id after which only the newest `count` scans remain."""
    query = select(records.c.id).where(records.c.venue == name, records.c.is_scan, *conditions)
    with engine.connect() as connection:
        return connection.scalar(query.order_by(records.c.id.desc()).offset(count).limit(1)) or 0


def expire(engine: Engine, before_ms: float) -> None:
    with engine.begin() as connection:
        connection.execute(records.delete().where(records.c.label == "", records.c.received_ms < before_ms))
