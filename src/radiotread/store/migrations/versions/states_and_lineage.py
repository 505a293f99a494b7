"""Each record gets a state and its label in columns, and each version its parent and the data that it holds."""

import hashlib
import json
import unicodedata
import zlib
from collections import Counter
from typing import Any

import numpy as np
from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    false,
    select,
    text,
    true,
)

revision = "3"
down_revision = "2"

_PAGE = 1000


def upgrade() -> None:
    _add_tables()
    _add_columns()
    connection, tables = op.get_bind(), MetaData()
    tables.reflect(connection)
    for venue in connection.execute(select(tables.tables["venues"])).all():
        _move_labels_to_columns(connection, tables, venue.name)
        _trace_versions(connection, tables, venue)
    op.drop_column("venues", "learnt_through")


def _label() -> list[Column[Any]]:
    kinds = {"x": Double, "y": Double, "floor": BigInteger, "room": Text, "building": Text}
    return [Column(name, kind) for name, kind in kinds.items()]


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _add_tables() -> None:
    def key(*names: str) -> list[Column[Any]]:
        return [Column(name, Integer if name == "id" else Text, primary_key=True) for name in names]

    sent = {"venue": Text, "contributor": Text, "created_ms": BigInteger}
    op.create_table("uploads", *key("id"), *_required(**sent, name=Text, shared=LargeBinary), sqlite_autoincrement=True)
    op.create_table(
        "marks",
        *key("id"),
        *_required(**sent, device=Text, from_ms=Double, to_ms=Double, label=Text),
        *_label(),
        Index("marks_by_end", "venue", "to_ms"),
        sqlite_autoincrement=True,
    )
    op.create_table("rooms", *key("venue", "key"), *_required(name=Text, imported=Boolean))
    op.create_table("devices", *key("venue", "name"), *_required(contributor=Text, claimed_ms=BigInteger))
    op.create_table("erasures", *_required(venue=Text, device_hash=Text, erased_ms=BigInteger))


def _add_columns() -> None:
    def filled(name: str, kind: Any, value: Any) -> Column[Any]:
        return Column(name, kind, nullable=False, server_default=value)

    added: dict[str, list[Column[Any]]] = {
        "venues": [Column("fit_due_ms", BigInteger), Column("update_due_ms", BigInteger)],
        "plans": [filled("changed_ms", BigInteger, "0")],
        "tokens": [Column("created_ms", BigInteger)],
        "jobs": [filled("automatic", Boolean, false()), filled("crashes", Integer, "0"), Column("outcome", Text)],
        "versions": [
            Column("parent", Integer),
            filled("state", Text, "accepted"),
            Column("reason", Text),
            Column("report", JSON),
            filled("record_ids", LargeBinary, ""),
            Column("links", LargeBinary),
            filled("forgotten", BigInteger, "0"),
            filled("updated", Boolean, false()),
            filled("renames", JSON, "[]"),
        ],
        "records": [
            *_label(),
            Column("scan_id", Text),
            filled("timed", Boolean, true()),
            filled("contributor", Text, "admin"),  # who sent it was not noted
            Column("upload", Integer),
            Column("mark", Integer),
            filled("state", Text, "waiting"),
            Column("reason", Text),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.drop_index("records_by_kind", "records")
    with op.batch_alter_table("records", table_kwargs={"sqlite_autoincrement": True}) as batch:
        batch.alter_column("content", type_=LargeBinary, postgresql_using="convert_to(content, 'UTF8')")
    op.create_index("records_by_state", "records", ["venue", "state", "is_scan", "label"])
    op.create_index("records_by_device", "records", ["venue", "device", "first_ms"])
    for name in ("upload", "mark", "room"):
        some = text(f"{name} IS NOT NULL")
        op.create_index(f"records_by_{name}", "records", [name], sqlite_where=some, postgresql_where=some)


def _move_labels_to_columns(connection: Connection, tables: MetaData, venue: str) -> None:
    """Each scan also gets the digest by which it is now known, unless it is stored twice."""
    records, rooms = tables.tables["records"], dict[str, str]()
    ids = sorted(connection.scalars(select(records.c.id).filter_by(venue=venue, is_scan=True)))
    seen = Counter[bytes]()
    for start in range(0, len(ids), _PAGE):
        page, rows = select(records).where(records.c.id.in_(ids[start : start + _PAGE])).order_by(records.c.id), []
        for record in connection.execute(page):
            scan = json.loads(record.content)
            heard = {radio: scan[radio] for radio in ("wifi", "bluetooth") if radio in scan}
            row = {name: scan.get(name, "").replace("\0", "") or None for name in ("scan_id", "room", "building")}
            if room := row["room"]:
                row["room"] = rooms.setdefault(" ".join(unicodedata.normalize("NFKC", room).split()).casefold(), room)
            x, y = (scan.get(metres, scan.get(degrees)) for metres, degrees in (("x_m", "lon"), ("y_m", "lat")))
            row |= {"x": x, "y": y, "floor": None if x is None else scan.get("floor", 0), "timed": "time_ms" in scan}

            identity = [record.device, scan.get("time_ms"), heard] + [x, y, scan.get("room")] * (not row["timed"])
            seen[digest := _digest(identity)] += 1
            row["digest"] = digest if seen[digest] == 1 else _digest([identity, seen[digest] - 1])
            rows.append(row | {"record": record.id, "content": json.dumps(heard, separators=(",", ":")).encode()})
        connection.execute(records.update().where(records.c.id == bindparam("record")), rows)
    for key, name in rooms.items():
        connection.execute(tables.tables["rooms"].insert().values(venue=venue, key=key, name=name, imported=False))


def _trace_versions(connection: Connection, tables: MetaData, venue: Any) -> None:
    """A fit held the labels that had arrived by its time, and any but an import what the updates had read by then."""
    records, versions, jobs, imports = (tables.tables[name] for name in ("records", "versions", "jobs", "imports"))
    query = select(*records.c["id", "received_ms", "is_scan"], records.c.label == (venue.positions or "room"))
    rows = connection.execute(query.filter_by(venue=venue.name).order_by(records.c.id)).all()
    ids, received_ms, is_scan, labelled = np.array(rows, np.int64).reshape(-1, 4).T
    scans = ids[(labelled & is_scan) > 0]
    fitted = (labelled > 0) & (ids < scans[-venue.new_labelled :].min(initial=2**62) if venue.new_labelled else True)
    read = (labelled == 0) & (ids <= venue.learnt_through)

    own = versions.c.venue == venue.name
    if rebuilding := connection.scalar(_open(jobs, venue.name).filter_by(kind="rebuild")):
        connection.execute(versions.delete().where(own, versions.c.version != (venue.version or 0)))
    reports = dict(connection.execute(select(jobs.c.version, jobs.c.report).filter_by(venue=venue.name)).all())
    parent, holds, learnt, ever, updated = None, *np.zeros((3, len(ids)), bool), False
    query = select(*versions.c["version", "kind", "created_ms"]).where(own).order_by(versions.c.version)
    for row in connection.execute(query).all():
        number, kind, created_ms = row.version, row.kind, row.created_ms
        there = received_ms <= created_ms
        if kind == "import":
            parent, holds, updated = None, np.zeros(len(ids), bool), False
        else:
            holds = (read & there) | (holds if kind == "update" and parent else fitted & there)
            updated = updated or kind == "update" or venue.learnt_through > 0
        undone = number > (venue.version or number)
        values: dict[str, Any] = {"parent": parent, "record_ids": _packed(ids[holds]), "updated": updated}
        values["state"] = "being replaced" if rebuilding else "rolled back" if undone else "accepted"
        values["report"] = _without_names(connection, records, venue.name, reports.get(number))
        connection.execute(versions.update().where(own).filter_by(version=number).values(values))
        parent, learnt, ever = number, holds if number == venue.version else learnt, ever | (holds & undone)

    for chosen, state, reason in (
        (ever, "rejected", f"rolled back to version {venue.version}"),
        (learnt, "learnt", None),
    ):
        if chosen.any():
            change = records.update().where(records.c.id == bindparam("record")).values(state=state, reason=reason)
            connection.execute(change, [{"record": number} for number in ids[chosen].tolist()])
    for job in connection.execute(select(jobs).filter_by(venue=venue.name)).all():
        outcome = {"failed": "error", "done": "published" if job.version else "unchanged"}.get(job.state)
        report = _without_names(connection, records, venue.name, job.report)
        connection.execute(jobs.update().filter_by(id=job.id).values(outcome=outcome, report=report))
    if venue.version:
        connection.execute(jobs.insert().values(venue=venue.name, kind="upgrade", state="waiting", lease_ms=0))
    if venue.version and not rebuilding:  # the versions have the imported survey, so its copy can go
        connection.execute(imports.update().filter_by(venue=venue.name).values(content=b""))


def _open(jobs: Table, venue: str) -> Any:
    return select(jobs.c.id).filter_by(venue=venue).where(jobs.c.state.in_(("waiting", "running")))


def _without_names(connection: Connection, records: Table, venue: str, report: Any) -> Any:
    """A report calls each walk after one of its records. There is no record 0."""

    def renamed(source: dict[str, Any]) -> dict[str, Any]:
        own = select(records.c.id).filter_by(venue=venue, device=source["device"].replace("\0", ""))
        walk = own.where(records.c.walk_id.in_((source["name"].replace("\0", ""), "")))
        return source | {"name": f"walk #{connection.scalar(walk.limit(1)) or 0}", "device": ""}

    return report and report | {"sources": list(map(renamed, report["sources"]))}


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]


def _packed(ids: Any) -> bytes:
    return zlib.compress(np.diff(ids, prepend=0).astype("<i8").tobytes())
