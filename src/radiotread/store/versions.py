"""Reading a venue's maps. publishing.py decides which is in use."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Engine, Row, select

from radiotread.core.arrays import Ints
from radiotread.radio_map import RadioMap, storage
from radiotread.store import holdings, labels, pseudonyms, venues
from radiotread.store.database import Conflict, Missing, wipe
from radiotread.store.holdings import NO_RECORD, Holding
from radiotread.store.schema import versions

_LIGHT = [column for column in versions.c if column.name not in ("content", "report", "record_ids", "links")]


class Version(NamedTuple):
    radio_map: RadioMap
    holding: Holding


def packed(value: object) -> bytes:
    storage.write(value, file := io.BytesIO())
    return file.getvalue()


def unpacked(file: bytes, called: str) -> RadioMap:
    return storage.load(RadioMap, called, file)


def kept(connection: Connection, name: str, *more: str) -> dict[int, Row[Any]]:
    """Newest first, and without their large columns but for the `more` that are named."""
    query = select(*_LIGHT, *(versions.c[column] for column in more)).filter_by(venue=name)
    return {row.version: row for row in connection.execute(query.order_by(versions.c.version.desc()))}


def lineage(rows: dict[int, Row[Any]], version: int | None) -> Iterator[Row[Any]]:
    """A version and its ancestors, nearest first."""
    while version in rows:
        yield rows[version]
        version = rows[version].parent


def listed(engine: Engine, name: str) -> list[dict[str, Any]]:
    """Newest first."""
    current = venues.current_version(engine, name)
    with engine.connect() as connection:
        rows = kept(connection, name).values()
    found = [
        {field: getattr(row, field) for field in ("version", "parent", "kind", "created_ms", "reason", "summary")}
        | {"state": row.state if row.state != "accepted" else "in use" if row.version == current else "earlier"}
        for row in rows
    ]
    return list(pseudonyms.spell_out(engine, name, found))


def emitter_changes(engine: Engine, name: str) -> list[dict[str, Any]]:
    current = venues.current_version(engine, name)
    with engine.connect() as connection:
        rows = list(lineage(kept(connection, name), current))
    changes = (change | {"version": row.version} for row in reversed(rows) for change in row.summary["emitter_changes"])
    return sorted({change["emitter"]: change for change in changes}.values(), key=lambda change: -change["version"])


def row_of(connection: Connection, name: str, version: int, *columns: str) -> Row[Any]:
    query = select(*versions.c[columns or tuple(versions.c.keys())]).filter_by(venue=name, version=version)
    if (row := connection.execute(query).first()) is None:
        raise Missing(f"the venue {name!r} has no version {version}")
    return row


def overview(engine: Engine, name: str, version: int | None) -> tuple[str | None, int]:
    """A version's method, and how many of the venue's maps are held back."""
    query = select(versions.c.version, versions.c.summary["method"].as_string()).filter_by(venue=name)
    with engine.connect() as connection:
        methods: dict[int | None, str] = dict(
            connection.execute(query.where((versions.c.version == version) | (versions.c.state == "held back"))).all()
        )
    return methods.pop(version, None), len(methods)


def content(engine: Engine, name: str, version: int) -> bytes:
    """The map's file as it is stored, with pseudonyms."""
    file: bytes = _upgraded(engine, name, version).content
    return file


def opened(engine: Engine, name: str, version: int) -> Version:
    row = _upgraded(engine, name, version)
    holding = Holding.in_row(row)
    return Version(pseudonyms.named(engine, name, unpacked(row.content, f"version {version}"), holding.links), holding)


def load(engine: Engine, name: str, version: int) -> RadioMap:
    """For a person to see or keep."""
    radio_map = opened(engine, name, version).radio_map
    with engine.connect() as connection:
        if row_of(connection, name, version, "state").state == "being replaced":
            raise Conflict(f"version {version} holds deleted data, and only locates until its successor is ready")
    return replace(radio_map, notes=tuple(pseudonyms.spell_out(engine, name, radio_map.notes)))


def upgrade(engine: Engine, name: str) -> None:
    """Bring every map that release 0.1.0 stored up to date."""
    while True:
        with engine.connect() as connection:
            old = connection.scalar(select(versions.c.version).filter_by(venue=name, links=None))
        if old is None:
            return
        _upgraded(engine, name, old)


def _upgraded(engine: Engine, name: str, version: int) -> Row[Any]:
    """A map of release 0.1.0 is rebuilt in today's format, tied to its records and stored again, once."""
    with engine.connect() as connection:
        row = row_of(connection, name, version)
    if row.links is not None:
        return row
    radio_map = unpacked(row.content, f"version {version}")
    samples = radio_map.samples
    links = pseudonyms.linked(engine, name, samples.scans, holdings.unpacked(row.record_ids))
    loose = links == NO_RECORD
    if row.kind != "import":
        radio_map = pseudonyms.expired(radio_map, np.flatnonzero(loose & ~samples.surveyed))
    values: dict[str, Any] = {
        "content": packed(pseudonyms.anonymous(radio_map, links)),
        "links": holdings.packed(links),
    }
    values["updated"] = row.updated or not samples.surveyed.all()
    if row.state != "being replaced":  # whose loose samples may be the deleted ones, so it is no start for a rebuild
        values["forgotten"] = row.forgotten + int(loose.sum())
    with venues.locked(engine, name) as (connection, _):
        connection.execute(versions.update().filter_by(venue=name, version=version, links=None).values(values))
        labels.spellings(connection, name, imported_rooms(radio_map, links), imported=True)
        row = row_of(connection, name, version)
    wipe(engine)
    return row


def imported_rooms(radio_map: RadioMap, links: Ints) -> list[str]:
    drawn = [room for floor in radio_map.venue.floors for room in floor.rooms]
    named = dict.fromkeys([*drawn, *radio_map.samples.scans.room[links == NO_RECORD]])
    return [room.replace("\0", "") for room in named if room]
