"""Each venue's maps. A map and the pointer to it are written in one transaction, so the current one is whole."""

import hashlib
import io
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, select

from radiotread.core.gait import Gait
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.radio_map import ROOMS_ONLY, RadioMap, storage
from radiotread.store import jobs, venues
from radiotread.store.database import Conflict, Missing, now_ms
from radiotread.store.schema import imports, versions

KEPT = 10


class Imported(NamedTuple):
    """What a later fit needs of a map that was made elsewhere."""

    scans: Scans
    venue: Venue
    gait: Gait
    method: str
    only: tuple[str, ...] | None
    ignore: tuple[str, ...]


def packed(value: object) -> bytes:
    storage.write(value, file := io.BytesIO())
    return file.getvalue()


def unpacked(file: bytes, called: str) -> RadioMap:
    return storage.load(RadioMap, called, file)


def bring_in(engine: Engine, name: str, file: bytes, radio_map: RadioMap, summary: dict[str, Any]) -> None:
    """Make a map the current one, unless this same file was the last brought in: it may have been updated since."""
    digest, samples = hashlib.sha256(file).digest(), radio_map.samples
    positions = None if radio_map.method == ROOMS_ONLY else "degrees" if radio_map.frame else "metres"
    with venues.locked(engine, name, create=True) as (connection, venue):
        if connection.scalar(select(imports.c.digest).where(imports.c.venue == name)) == digest:
            return
        if venue.positions not in (None, positions):
            raise Conflict(f"the venue {name!r} has positions in {venue.positions} and this map has not: use another")
        settings = radio_map.method, radio_map.only, radio_map.ignore
        base = packed((samples.scans[samples.surveyed], radio_map.venue, radio_map.gait, *settings))
        connection.execute(imports.delete().where(imports.c.venue == name))
        connection.execute(imports.insert().values(venue=name, digest=digest, content=base))
        venues.change(connection, name, positions=positions)
        jobs.restart(connection, name)
        _append(connection, venue, "import", file, summary)


def imported(connection: Connection, name: str) -> Imported | None:
    file = connection.scalar(select(imports.c.content).where(imports.c.venue == name))
    return None if file is None else Imported(*storage.load(tuple, "the imported survey", file))


def publish(engine: Engine, job: jobs.Claim, file: bytes, summary: dict[str, Any], report: object) -> None:
    with jobs.finishing(engine, job) as (connection, venue, outcome):
        if job.kind == "rebuild":
            _drop_all(connection, job.venue)
        if job.kind == "update":
            venues.change(connection, job.venue, learnt_through=job.through)
        outcome.update(version=_append(connection, venue, job.kind, file, summary), report=report)


def publish_nothing(engine: Engine, job: jobs.Claim, state: str, message: str, report: object = None) -> None:
    """A rebuild that fails leaves no map, since every earlier one may hold what was deleted."""
    with jobs.finishing(engine, job) as (connection, _, outcome):
        if job.kind == "rebuild":
            _drop_all(connection, job.venue)
        outcome.update(state=state, message=message, report=report)


def roll_back(engine: Engine, name: str, version: int) -> None:
    with venues.locked(engine, name) as (connection, _):
        _column(connection, name, version, "kind")
        venues.change(connection, name, version=version)
        jobs.cancel_updates(connection, name, f"cancelled by the rollback to version {version}")


def listed(engine: Engine, name: str) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(*versions.c["version", "kind", "created_ms", "summary"]).where(versions.c.venue == name)
    with engine.connect() as connection:
        return [row._asdict() for row in connection.execute(query.order_by(versions.c.version.desc()))]


def method(engine: Engine, name: str, version: int) -> str | None:
    with engine.connect() as connection:
        summary = connection.scalar(select(versions.c.summary).filter_by(venue=name, version=version))
    return summary["method"] if summary else None


def content(engine: Engine, name: str, version: int) -> bytes:
    with engine.connect() as connection:
        file: bytes = _column(connection, name, version, "content")
        return file


def load(engine: Engine, name: str, version: int) -> RadioMap:
    return unpacked(content(engine, name, version), f"version {version}")


def _column(connection: Connection, name: str, version: int, column: str) -> Any:
    if (value := connection.scalar(select(versions.c[column]).filter_by(venue=name, version=version))) is None:
        raise Missing(f"the venue {name!r} has no version {version}")
    return value


def _append(connection: Connection, venue: Row[Any], kind: str, file: bytes, summary: dict[str, Any]) -> int:
    number: int = venue.last_version + 1
    row = {"venue": venue.name, "version": number, "kind": kind, "created_ms": now_ms()}
    connection.execute(versions.insert(), row | {"summary": summary, "content": file})
    connection.execute(versions.delete().where(versions.c.venue == venue.name, versions.c.version <= number - KEPT))
    venues.change(connection, venue.name, version=number, last_version=number, samples=summary["samples"])
    return number


def _drop_all(connection: Connection, name: str) -> None:
    connection.execute(versions.delete().where(versions.c.venue == name))
    venues.change(connection, name, version=None, samples=0)
