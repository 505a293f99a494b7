"""A venue's rooms. Names that differ only in letter case are one room."""

from typing import Any

from sqlalchemy import Connection, Engine, Row, func, select

from radiotread.store import jobs, labels, stays, venues, versions
from radiotread.store.database import Missing
from radiotread.store.erasing import Erased, erasing
from radiotread.store.labels import room_key
from radiotread.store.schema import marks, records, rooms
from radiotread.store.schema import versions as version_table
from radiotread.store.selection import Selection


def listed(engine: Engine, name: str) -> list[dict[str, Any]]:
    """Each with its number of stored scans. An imported map's rooms may have none."""
    venues.current_version(engine, name)
    scans = select(func.count()).where(records.c.room == rooms.c.name, records.c.venue == name).scalar_subquery()
    query = select(rooms.c.name, rooms.c.imported, scans).where(rooms.c.venue == name).order_by(rooms.c.key)
    with engine.connect() as connection:
        return [
            {"room": room, "scans": count} for room, imported, count in connection.execute(query) if count or imported
        ]


def rename(engine: Engine, name: str, old: str, new: str) -> int | None:
    """Under the name of another room, the two become one. The result is the job that brings the map into line."""
    versions.upgrade(engine, name)
    with venues.locked(engine, name) as (connection, venue):
        room = _taken_out(connection, name, old)
        new = labels.spellings(connection, name, [new], room.imported)[new]
        for table in (records, marks):
            connection.execute(table.update().filter_by(venue=name, room=room.name).values(room=new))
        stays.rename(connection, name, room.name, new)
        return _renamed_in_maps(connection, venue, room.name, new)


def delete(engine: Engine, name: str, old: str, preview: bool = False) -> Erased:
    """Scans that have no label but this room are deleted. Those with a position only lose its name."""
    with erasing(engine, name, preview) as erasure:
        connection = erasure.connection
        room = _found(connection, name, old)
        erased = erasure.of(Selection(room=old, label="room"))
        connection.execute(rooms.delete().filter_by(venue=name, key=room.key))
        connection.execute(marks.delete().filter_by(venue=name, room=room.name, label="room"))
        for table in (records, marks):
            connection.execute(table.update().filter_by(venue=name, room=room.name).values(room=None))
        return erased if preview else erased._replace(job=_renamed_in_maps(connection, erasure.venue, room.name, ""))


def _found(connection: Connection, name: str, room: str) -> Row[Any]:
    if (row := connection.execute(select(rooms).filter_by(venue=name, key=room_key(room))).first()) is None:
        raise Missing(f"the venue {name!r} has no room {room!r}")
    return row


def _taken_out(connection: Connection, name: str, room: str) -> Row[Any]:
    row = _found(connection, name, room)
    connection.execute(rooms.delete().filter_by(venue=name, key=row.key))
    return row


def _renamed_in_maps(connection: Connection, venue: Row[Any], old: str, new: str) -> int | None:
    """Every version notes it, so that no rollback brings the old name back."""
    for row in versions.kept(connection, venue.name).values():
        own = version_table.update().filter_by(venue=venue.name, version=row.version)
        connection.execute(own.values(renames=[*row.renames, [old, new]]))
    jobs.restart(connection, venue.name)
    return jobs.enqueue(connection, venue.name, "rebuild") if venue.version else None
