"""Which map is in use. A version, the pointer to it and the states of its data change in one transaction."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Engine, Row, exists, select

from radiotread.core.arrays import Ints
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.store import holdings, jobs, labels, pseudonyms, records, venues, versions
from radiotread.store.database import Conflict, now_ms, wipe
from radiotread.store.holdings import NO_RECORD, NOTHING, Holding
from radiotread.store.schema import imports, receivers
from radiotread.store.schema import records as record_table
from radiotread.store.schema import versions as table
from radiotread.store.tokens import ADMIN

KEPT, KEPT_HELD = 10, 5  # apart, so that no run of bad data pushes out the good maps


class Candidate(NamedTuple):
    """A map with pseudonyms, ready to be stored."""

    file: bytes
    summary: dict[str, Any]
    parent: int | None = None
    holding: Holding = Holding()
    report: object = None
    taken: Ints = NOTHING  # the records that were waiting for it
    refused: Mapping[str, Ints] = {}  # those that it read and would not use, by reason


def publish(engine: Engine, job: jobs.Claim, candidate: Candidate, more_waits: bool = False) -> None:
    with jobs.finishing(engine, job) as (connection, venue, result):
        number = _append(connection, venue, job.kind, candidate)
        _use(connection, venue, number, state="waiting")
        records.change(connection, candidate.taken, state="learnt", reason=None)
        for reason, ids in candidate.refused.items():
            records.change(connection, ids, state="rejected", reason=reason)
        result.update(outcome="published", version=number, report=candidate.report)
        if more_waits:
            jobs.enqueue(connection, job.venue, job.kind)
    if job.kind == "rebuild":
        wipe(engine)


def hold_back(engine: Engine, job: jobs.Claim, candidate: Candidate, reason: str, more_waits: bool = False) -> None:
    """Its new data is set aside with it, so that others' data can still be learnt."""
    with jobs.finishing(engine, job) as (connection, venue, result):
        number = _append(connection, venue, job.kind, candidate, state="held back", reason=reason)
        records.change(connection, candidate.taken, state="rejected", reason=f"version {number} was held back")
        _prune(connection, job.venue, venue.version)
        result.update(outcome="held back", version=number, message=reason, report=candidate.report)
        if more_waits:
            jobs.enqueue(connection, job.venue, job.kind)


def fall_back(engine: Engine, job: jobs.Claim, message: str) -> None:
    """Too little is left for a rebuild, so the nearest ancestor that holds no deleted data serves, or no map does."""
    with jobs.finishing(engine, job) as (connection, venue, result):
        rows = versions.lineage(versions.kept(connection, job.venue), venue.version)
        sound = next((row.version for row in rows if row.state != "being replaced" and not row.renames), None)
        _use(connection, venue, sound, state="waiting")
        result.update(outcome="needs more data", version=sound, message=message)
    wipe(engine)


def roll_back(engine: Engine, name: str, version: int) -> None:
    """What the map in use has learnt and this one has not is rejected."""
    with venues.locked(engine, name) as (connection, venue):
        _chosen(connection, venue, version)
        rows = versions.kept(connection, name)
        undone = {row.version for row in versions.lineage(rows, venue.version) if row.state == "accepted"}
        _set_state(connection, name, undone, "rolled back")
        _use(connection, venue, version, state="rejected", reason=f"rolled back to version {version}")
        jobs.cancel_updates(connection, name, f"cancelled by the rollback to version {version}")


def accept(engine: Engine, name: str, version: int) -> None:
    """Use a map that was held back. What has been learnt since it was made is learnt again."""
    with venues.locked(engine, name) as (connection, venue):
        if _chosen(connection, venue, version).state != "held back" and version != venue.version:
            raise Conflict(f"version {version} is not held back: roll back to it instead")
        if any(row.state == "rolled back" for row in versions.lineage(versions.kept(connection, name), version)):
            raise Conflict(
                f"version {version} would undo a rollback: restore its data, and accept the map made from that"
            )
        if _use(connection, venue, version, state="waiting"):
            jobs.soon(connection, name)


def discard(engine: Engine, name: str, version: int) -> None:
    with venues.locked(engine, name) as (connection, venue):
        versions.row_of(connection, name, version, "kind")
        if version == venue.version:
            raise Conflict(f"version {version} is in use: roll back to another first")
        drop(connection, name, [version])
        jobs.restart(connection, name)


def is_imported(engine: Engine, name: str, file: bytes, ever: bool) -> bool:
    """Whether this file was the last brought in, and unless `ever` is still in use as it came."""
    with engine.connect() as connection:
        if connection.scalar(select(imports.c.digest).filter_by(venue=name)) != hashlib.sha256(file).digest():
            return False
        last = next((row for row in versions.kept(connection, name).values() if row.kind == "import"), None)
    return ever or bool(
        last and (last.version, last.state, last.renames) == (venues.current_version(engine, name), "accepted", [])
    )


def bring_in(
    engine: Engine,
    name: str,
    file: bytes,
    radio_map: RadioMap,
    summarised: Callable[[RadioMap], dict[str, Any]],
    once: bool,
) -> None:
    """Use a map that was made elsewhere. Stored data that it lacks waits for the next job."""
    samples, last = radio_map.samples, _last_version(engine, name)
    own = (
        record_table.c.is_scan,
        record_table.c.device.in_({device.replace("\0", "") for device in samples.scans.device}),
    )
    links = pseudonyms.linked(engine, name, samples.scans, records.ids(engine, name, *own))
    updated = radio_map.memory is not None or not samples.surveyed.all()
    radio_map = pseudonyms.anonymous(radio_map, links)
    holding = Holding(np.unique(links[links > NO_RECORD]), links, int((links == NO_RECORD).sum()), updated)
    candidate = Candidate(versions.packed(radio_map), summarised(radio_map), None, holding)
    digest = hashlib.sha256(file).digest()
    with venues.locked(engine, name) as (connection, venue):
        if connection.scalar(select(imports.c.digest).filter_by(venue=name)) == digest and (
            once or venue.last_version != last
        ):
            return  # another process has just done it
        if venue.positions not in (None, _positions(candidate.summary)):
            raise Conflict(f"the venue {name!r} has positions in {venue.positions} and this map has not: use another")
        connection.execute(imports.delete().filter_by(venue=name))
        connection.execute(imports.insert().values(venue=name, digest=digest, content=b""))
        labels.spellings(connection, name, versions.imported_rooms(radio_map, links), imported=True)
        _use(connection, venue, _append(connection, venue, "import", candidate), state="waiting")
        jobs.restart(connection, name)


def drop(connection: Connection, name: str, numbers: Iterable[int]) -> None:
    for number in numbers:
        parent = versions.row_of(connection, name, number, "parent").parent
        connection.execute(table.update().filter_by(venue=name, parent=number).values(parent=parent))
        connection.execute(table.delete().filter_by(venue=name, version=number))


def unsettle(connection: Connection, name: str) -> None:
    """Leave the kind of a venue's positions open again if no version, receiver or label of the admin's has it."""
    own = record_table.c.venue == name, record_table.c.contributor == ADMIN.id, record_table.c.label.in_(labels.AXES)
    mapped = any(_positions(row.summary) for row in versions.kept(connection, name).values())
    placed = exists().where(receivers.c.venue == name, receivers.c.floor.is_not(None))
    if not mapped and not connection.scalar(select(exists().where(*own) | placed)):
        venues.change(connection, name, positions=None)


def _last_version(engine: Engine, name: str) -> int:
    with venues.locked(engine, name, create=True) as (_, venue):
        return int(venue.last_version)


def _chosen(connection: Connection, venue: Row[Any], version: int) -> Row[Any]:
    """A version that the admin may put to use. A job that has begun from another must begin again."""
    if (row := versions.row_of(connection, venue.name, version, "state")).state == "being replaced":
        raise Conflict(f"version {version} holds deleted data, and is being replaced")
    jobs.restart(connection, venue.name)
    return row


def _append(
    connection: Connection,
    venue: Row[Any],
    kind: str,
    candidate: Candidate,
    state: str = "accepted",
    reason: str | None = None,
) -> int:
    number: int = venue.last_version + 1
    row = {"venue": venue.name, "version": number, "parent": candidate.parent, "kind": kind, "created_ms": now_ms()}
    row |= {"state": state, "reason": reason, "summary": candidate.summary, "report": candidate.report}
    connection.execute(table.insert(), row | {"content": candidate.file} | candidate.holding.columns())
    venues.change(connection, venue.name, last_version=number)
    return number


def _use(connection: Connection, venue: Row[Any], number: int | None, **left_out: str) -> bool:
    """`left_out` is the new state of what only the outgoing map has learnt. The result is whether there is any."""

    def held_by(version: int | None) -> Ints:
        row = version and versions.row_of(connection, venue.name, version, "record_ids")
        return holdings.unpacked(row.record_ids) if row else NOTHING

    name, old, new = venue.name, held_by(venue.version), held_by(number)
    leaving = np.setdiff1d(old, new, assume_unique=True)
    records.change(connection, leaving, record_table.c.state == "learnt", **left_out)
    records.change(connection, np.setdiff1d(new, old, assume_unique=True), state="learnt", reason=None)

    rows = versions.kept(connection, name)
    erased = {row.version for row in rows.values() if row.state == "being replaced"}
    _set_state(connection, name, {row.version for row in versions.lineage(rows, number)} - erased, "accepted")
    drop(connection, name, erased)
    venues.change(connection, name, version=number, samples=rows[number].summary["samples"] if number else 0)
    if number and rows[number].renames:
        jobs.enqueue(connection, name, "rebuild")
    kind = number and _positions(rows[number].summary)
    if kind and kind != venue.positions:
        labels.settle(connection, name, kind)
    elif not kind:
        unsettle(connection, name)
    _prune(connection, name, number)
    return bool(len(leaving))


def _set_state(connection: Connection, name: str, numbers: set[int], state: str) -> None:
    chosen = table.update().where(table.c.venue == name, table.c.version.in_(numbers))
    connection.execute(chosen.values(state=state, reason=None))


def _prune(connection: Connection, name: str, current: int | None) -> None:
    others = [row for row in versions.kept(connection, name).values() if row.version != current]
    held = [row.version for row in others if row.state == "held back"]
    rest = [row.version for row in others if row.state != "held back"]
    drop(connection, name, held[KEPT_HELD:] + rest[KEPT - 1 :])


def _positions(summary: dict[str, Any]) -> str | None:
    return None if summary["method"] == ROOMS_ONLY else "degrees" if summary["georeferenced"] else "metres"
