"""Where a device was said to be for a while. Its scans of that time get the label, whenever they arrive."""

from collections import defaultdict
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, Row, bindparam, func, select

from radiotread.store import holdings, jobs, labels, venues
from radiotread.store.database import Missing, now_ms
from radiotread.store.labels import Label
from radiotread.store.schema import marks, records, versions
from radiotread.store.tokens import only_own

_ENDING_AFTER = select(marks).where(marks.c.venue == bindparam("venue"), marks.c.to_ms > bindparam("time_ms"))


class Marked:
    """A venue's marks from some time on."""

    def __init__(self, connection: Connection, venue: str, time_ms: float | None) -> None:
        self._of_device = defaultdict[str, list[Row[Any]]](list)
        for mark in () if time_ms is None else connection.execute(_ENDING_AFTER, {"venue": venue, "time_ms": time_ms}):
            self._of_device[mark.device].append(mark)

    def at(self, device: str, time_ms: float) -> Row[Any] | None:
        return next((mark for mark in self._of_device.get(device, ()) if mark.from_ms <= time_ms < mark.to_ms), None)


def applied(mark: Label, own: Label) -> Label:
    """A room or building that a scan names itself stands."""
    return Label.of(mark.fields() | own.fields())


def add(
    engine: Engine, name: str, device: str, contributor: str, label: Label, ahead_ms: float, seconds: float
) -> int | None:
    """End the device's last mark, and begin one unless `seconds` is 0. Its clock is `ahead_ms` of the server's."""
    created_ms = now_ms()
    from_ms = created_ms + ahead_ms
    with venues.locked(engine, name, create=True) as (connection, venue):
        running = marks.update().where(marks.c.venue == name, marks.c.device == device, marks.c.to_ms > from_ms)
        connection.execute(running.values(to_ms=from_ms))
        if not seconds:
            return None
        row = {"venue": name, "device": device, "contributor": contributor, "created_ms": created_ms}
        row |= {"from_ms": from_ms, "to_ms": from_ms + 1000 * seconds}
        row |= _admitted(connection, venue, label, contributor)._asdict()
        number: int = connection.execute(marks.insert().values(row).returning(marks.c.id)).scalar_one()
        return number


def listed(engine: Engine, name: str, contributor: str, number: int | None = None) -> list[Row[Any]]:
    """Those that a contributor may see, oldest first, each with the count of its `scans`."""
    scans = select(func.count()).where(records.c.mark == marks.c.id).scalar_subquery()
    query = select(marks, scans.label("scans")).where(*only_own(marks, name, contributor))
    query = query if number is None else query.where(marks.c.id == number)
    with engine.connect() as connection:
        return list(connection.execute(query.order_by(marks.c.id)))


def move(engine: Engine, name: str, contributor: str, number: int, label: Label, update_after: int) -> None:
    """Its scans follow, and wait for the next fit. An empty label takes the mark back."""
    with venues.locked(engine, name) as (connection, venue):
        mark = connection.execute(
            select(marks).where(marks.c.id == number, *only_own(marks, name, contributor))
        ).first()
        if mark is None:
            raise Missing(f"there is no mark {number}")
        label = _admitted(connection, venue, label, contributor)
        change = marks.update().values(label._asdict()) if label.label else marks.delete()
        connection.execute(change.filter_by(id=number))
        scans = connection.execute(select(*records.c["id", "room", "building"]).filter_by(mark=number)).all()
        for scan in scans:
            own = Label.of({part: text for part, text in scan._asdict().items() if text != getattr(mark, part)})
            values = applied(label, own)._asdict() | {"mark": number if label.label else None}
            connection.execute(records.update().filter_by(id=scan.id).values(**values, state="waiting", reason=None))
        if not label.label:
            _disown(connection, name, [scan.id for scan in scans])
        if scans:
            jobs.restart(connection, name)
            if update_after:
                jobs.soon(connection, name)


def _disown(connection: Connection, name: str, ids: list[int]) -> None:
    """No later fit may take these records' samples for ones that a map had placed, and so keep their label."""
    for row in connection.execute(select(*versions.c["version", "links"]).filter_by(venue=name)).all():
        if (taken_back := np.isin(links := holdings.unpacked(row.links), ids)).any():
            own = versions.update().filter_by(venue=name, version=row.version)
            connection.execute(own.values(links=holdings.packed(np.where(taken_back, holdings.DELETED, links))))


def _admitted(connection: Connection, venue: Row[Any], label: Label, contributor: str) -> Label:
    labels.admit(connection, venue, [label.label], contributor)
    return label._replace(room=label.room and labels.spellings(connection, venue.name, [label.room])[label.room])
