"""Files that were sent, each of which can be removed as a whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, Row, func, select

from radiotread.store import holdings, jobs, records, venues
from radiotread.store.database import Missing, now_ms
from radiotread.store.erasing import Erased, erasing
from radiotread.store.records import Record
from radiotread.store.schema import records as record_table
from radiotread.store.schema import uploads
from radiotread.store.selection import Selection
from radiotread.store.tokens import only_own

_CUT_SCANS = 2  # where a file is cut, a scan of each radio may be left in part
_SAME_SCAN_MS = 5000


def add(
    engine: Engine, venue_name: str, name: str, contributor: str, offered: Sequence[Record], update_after: int
) -> tuple[int | None, list[Record]]:
    """The upload's id, and the records that it brought. One that brings nothing is not listed, and has no id."""
    with venues.locked(engine, venue_name, create=True) as (connection, venue):
        walks = defaultdict(list)
        for record in records.checked(connection, venue, offered):
            walks[record.device, record.walk_id].append(record)
        new = [record for walk in walks.values() for record in _continued(connection, venue_name, walk)]
        shared = sorted(row.id for row in records.stored(connection, venue_name, [one.digest for one in new]).values())
        row = {"venue": venue_name, "name": name, "contributor": contributor, "created_ms": now_ms()}
        insert = uploads.insert().values(**row, shared=holdings.packed(np.array(shared, np.int64)))
        number: int = connection.execute(insert.returning(uploads.c.id)).scalar_one()
        if not (added := records.insert(connection, venue, new, update_after, number)):
            connection.execute(uploads.delete().filter_by(id=number))
            return None, []
        if update_after:
            jobs.soon(connection, venue_name)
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


def _continued(connection: Connection, venue: str, walk: list[Record]) -> list[Record]:
    """A walk that is stored in part, perhaps under another file's name, goes on under the name that it has."""
    scans = [record for record in walk if record.is_scan and record.timed]
    found = records.stored(connection, venue, [record.digest for record in scans])
    if not found:
        return walk
    (device, walk_id), count = Counter((row.device, row.walk_id) for row in found.values()).most_common(1)[0]
    same = Selection(device, walk_id).of_records(venue)
    stored = select(*records.ABOUT).where(*same, record_table.c.is_scan)
    if 2 * count < min(len(scans), connection.scalar(stored.with_only_columns(func.count())) or 0):
        return walk
    walk = [record._replace(walk_id=walk_id) for record in walk]

    parted_ms = max(row.first_ms for row in found.values())
    after = stored.where(record_table.c.first_ms >= parted_ms).order_by(record_table.c.first_ms)
    old_end = [row for row in connection.execute(after.limit(4 * _CUT_SCANS)) if row.digest not in found]
    new_end = [one for one in walk if one.is_scan and one.digest not in found and one.first_ms >= parted_ms]
    if len(new_end) <= _CUT_SCANS < len(old_end):
        parts = [one for one in new_end if _nearest(old_end, one)]
        return [record for record in walk if record not in parts]
    for part in old_end if len(old_end) <= _CUT_SCANS < len(new_end) else ():
        if whole := _nearest(new_end, part):
            new_end.remove(whole)
            _complete(connection, part, whole)
    return walk


def _nearest(scans: Sequence[Any], to: Any) -> Any:
    near = [scan for scan in scans if abs(scan.first_ms - to.first_ms) <= _SAME_SCAN_MS]
    return min(near, key=lambda scan: abs(scan.first_ms - to.first_ms), default=None)


def _complete(connection: Connection, part: Row[Any], whole: Record) -> None:
    if whole.contributor == part.contributor:
        values = {name: getattr(whole, name) for name in ("digest", "first_ms", "last_ms", "content")}
        connection.execute(record_table.update().filter_by(id=part.id).values(values))
