"""Files that were sent, each of which can be removed as a whole."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, func, select

from radiotread.store import holdings, jobs, records, venues
from radiotread.store.database import Missing, now_ms
from radiotread.store.erasing import Erased, erasing
from radiotread.store.records import Record
from radiotread.store.schema import records as record_table
from radiotread.store.schema import uploads
from radiotread.store.selection import Selection
from radiotread.store.tokens import only_own

_OUT_OF_STEP_MS = 10_000  # how far the lines of a recording may be from their order in time

Heard = Callable[[bytes], set[str]]  # the emitters in a scan's content


def add(
    engine: Engine,
    venue_name: str,
    name: str,
    contributor: str,
    offered: Sequence[Record],
    heard: Heard,
    update_after: int,
) -> tuple[int | None, list[Record]]:
    """The upload's id, and the records that it brought. One that brings nothing is not listed, and has no id."""
    with venues.locked(engine, venue_name, create=True) as (connection, venue):
        walks = defaultdict(list)
        for record in records.checked(connection, venue, offered):
            walks[record.device, record.walk_id].append(record)
        new = [record for walk in walks.values() for record in _continued(connection, venue_name, walk, heard)]
        shared = sorted(row.id for row in records.stored(connection, venue_name, [one.digest for one in new]).values())
        row = {"venue": venue_name, "name": name, "contributor": contributor, "created_ms": now_ms()}
        insert = uploads.insert().values(**row, shared=holdings.packed(np.array(shared, np.int64)))
        number: int = connection.execute(insert.returning(uploads.c.id)).scalar_one()
        if not (added := records.insert(connection, venue, new, update_after, number)):
            connection.execute(uploads.delete().filter_by(id=number))
            return None, []
        if update_after:
            jobs.soon(connection, venue_name, fit=not venue.version or any(record.label.label for record in added))
    return number, added


def listed(engine: Engine, name: str, contributor: str) -> list[dict[str, Any]]:
    """Those that a contributor may see, newest first, with counts of the scans that each brought."""
    own = only_own(uploads, name, contributor)
    kind = record_table.c.upload, record_table.c.state, (record_table.c.label != "").label("labelled")
    counted = select(*kind, func.count()).where(record_table.c.upload == uploads.c.id, record_table.c.is_scan, *own)
    counts = defaultdict[int, dict[str, int]](
        lambda: dict.fromkeys(("scans", "labelled", "waiting", "learnt", "rejected"), 0)
    )
    with engine.connect() as connection:
        for upload, state, labelled, count in connection.execute(counted.group_by(*kind)):
            for total in ("scans", state, *["labelled"] * labelled):
                counts[upload][total] += count
        query = select(*uploads.c["id", "name", "contributor", "created_ms"]).where(*own).order_by(uploads.c.id.desc())
        return [row._asdict() | counts[row.id] for row in connection.execute(query)]


def remove(engine: Engine, name: str, contributor: str, number: int, preview: bool = False) -> Erased:
    """What another upload has too stays, as part of that one."""
    with erasing(engine, name, preview) as erasure:
        connection = erasure.connection
        if not connection.scalar(
            select(uploads.c.id).where(uploads.c.id == number, *only_own(uploads, name, contributor))
        ):
            raise Missing(f"there is no upload {number}")
        for other in connection.execute(select(uploads).where(uploads.c.venue == name, uploads.c.id > number)).all():
            heir = {"upload": other.id, "contributor": other.contributor}
            records.change(connection, holdings.unpacked(other.shared), record_table.c.upload == number, **heir)
        return erasure.of(Selection(upload=number))


def _continued(connection: Connection, venue: str, walk: list[Record], heard: Heard) -> list[Record]:
    """A walk that is stored in part, perhaps under another file's name, goes on under the name that it has."""
    scans = [record for record in walk if record.is_scan and record.timed]
    found = records.stored(connection, venue, [record.digest for record in scans])
    if not found:
        return walk
    (device, walk_id), count = Counter((row.device, row.walk_id) for row in found.values()).most_common(1)[0]
    same = Selection(device, walk_id).of_records(venue)
    stored = select(func.count(), func.max(record_table.c.first_ms)).where(*same, record_table.c.is_scan)
    size, end_ms = connection.execute(stored).one()
    if 2 * count < min(len(scans), size):
        return walk
    walk = [record._replace(walk_id=walk_id) for record in walk]

    # Where one of the two was cut short, it may have a part of a scan that the other has whole.
    parted_ms = max(row.first_ms for row in found.values())
    near = record_table.c.first_ms.between(parted_ms - _OUT_OF_STEP_MS, parted_ms + _OUT_OF_STEP_MS)
    ends = connection.execute(select(record_table).where(*same, record_table.c.is_scan, near)).all()
    longer = max(scan.first_ms for scan in scans) > end_ms
    for old in (row for row in ends if row.digest not in found):
        for new in [one for one in walk if one.is_scan and one.first_ms == old.first_ms and one.digest not in found]:
            had, has = heard(old.content), heard(new.content)
            if (had < has or (had == has and longer)) and new.contributor == old.contributor:
                whole = {"digest": new.digest, "content": new.content}
                connection.execute(record_table.update().filter_by(id=old.id).values(whole))
            elif has and has <= had:
                walk.remove(new)
    return walk
