"""A queue of fits and updates that several processes can share. Each venue's jobs run in order, one at a time.

A process holds a job by a lease that it keeps renewing. When a lease lapses, another claim replaces it, and the
result of the earlier claim is refused.
"""

import math
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Row, exists, func, select

from radiotread.store import venues
from radiotread.store.database import Conflict, now_ms
from radiotread.store.schema import jobs, records
from radiotread.store.schema import venues as venue_table

LEASE_MS = 10_000
FIT_AFTER = 20  # new labelled scans, or a tenth of the map's samples if that is more
QUIET_MS = 15_000  # after the last label, upload or edit
QUIET_CROWD_MS = 600_000  # after the last unlabelled scan from a device
MOST_CRASHES = 3  # of a fit or an update. A rebuild is tried until it ends, since deleted data waits on it
_LONGEST_PAUSE_MS = 600_000
_KEPT = 20
_OPEN = jobs.c.state.in_(("waiting", "running"))


class Claim(NamedTuple):
    """A job, and its venue as it was when the job was claimed."""

    id: int
    claim: str
    venue: str
    kind: str
    automatic: bool
    version: int | None
    positions: str | None
    through: int  # the newest record


def request(engine: Engine, name: str, kind: str) -> int:
    with venues.locked(engine, name) as (connection, venue):
        if kind == "update" and not (venue.version and venue.positions):
            raise Conflict("an update needs a map with positions: fit one first")
        return enqueue(connection, name, kind, automatic=False)


def enqueue(connection: Connection, name: str, kind: str, automatic: bool = True) -> int:
    """The id of a waiting job of this kind, which is new only if there was none."""
    job = {"venue": name, "kind": kind, "state": "waiting"}
    waiting: int | None = connection.scalar(select(jobs.c.id).filter_by(**job))
    if waiting and not automatic:
        connection.execute(jobs.update().filter_by(id=waiting).values(automatic=False))
    new = jobs.insert().values(**job, automatic=automatic, lease_ms=0, crashes=0).returning(jobs.c.id)
    return waiting or connection.execute(new).scalar_one()


def schedule(connection: Connection, venue: Row[Any], labels: Sequence[str], update_after: int) -> None:
    """New scans with these kinds of label start a job if there are enough, and else when no more have come."""
    fitted = sum(bool(label) for label in labels if not (label == "room" and venue.positions))
    labelled, unlabelled = venue.new_labelled + fitted, venue.new_unlabelled + len(labels) - fitted
    values = {"new_labelled": labelled, "new_unlabelled": unlabelled}
    if any(labels):
        values["fit_due_ms"] = now_ms() + QUIET_MS
    if fitted < len(labels) and (venue.update_due_ms or math.inf) > now_ms() + QUIET_MS:
        values["update_due_ms"] = now_ms() + QUIET_CROWD_MS
    venues.change(connection, venue.name, **values)
    if labelled >= max(FIT_AFTER, venue.samples // 10):
        enqueue(connection, venue.name, "fit")
    if unlabelled >= update_after and venue.version and venue.positions:
        enqueue(connection, venue.name, "update")


def soon(connection: Connection, name: str, fit: bool = True) -> None:
    """Learn whatever waits, once the person at work has paused."""
    due = dict.fromkeys(["update_due_ms", *["fit_due_ms"] * fit], now_ms() + QUIET_MS)
    venues.change(connection, name, **due)


def start_due(engine: Engine) -> None:
    """A fit may take what an update would, so the update is considered after it."""
    moment_ms, table = now_ms(), venue_table.c
    fitting = exists().where(jobs.c.venue == table.name, jobs.c.kind == "fit", _OPEN)
    due = (table.fit_due_ms <= moment_ms) | ((table.update_due_ms <= moment_ms) & ~fitting)
    with engine.connect() as connection:
        names = connection.scalars(select(table.name).where(due)).all()
    for name in names:
        with venues.locked(engine, name) as (connection, venue):
            waits = exists().where(records.c.venue == name, records.c.state == "waiting")
            unplaced = waits.where(records.c.is_scan, records.c.label.in_(("", "room")))
            if (venue.fit_due_ms or math.inf) <= moment_ms:
                venues.change(connection, name, fit_due_ms=None)
                if connection.scalar(select(waits)):
                    enqueue(connection, name, "fit")
            elif (venue.update_due_ms or math.inf) <= moment_ms:
                venues.change(connection, name, update_due_ms=None)
                if venue.version and venue.positions and connection.scalar(select(unplaced)):
                    enqueue(connection, name, "update")


def restart(connection: Connection, name: str) -> None:
    """What the running job has read is out of date."""
    running = jobs.update().filter_by(venue=name, state="running")
    connection.execute(running.values(state="waiting", claim=None, lease_ms=0))


def cancel_updates(connection: Connection, name: str, why: str) -> None:
    updates = jobs.update().where(jobs.c.venue == name, jobs.c.kind == "update", _OPEN)
    connection.execute(updates.values(state="failed", outcome="unchanged", claim=None, message=why))


def claim(engine: Engine) -> Claim | None:
    with engine.connect() as connection:
        job = _next(connection)
    if job is None:
        return None
    secret = secrets.token_hex(16)
    with venues.locked(engine, job.venue) as (connection, venue):
        if (job := _next(connection, jobs.c.venue == job.venue)) is None:
            return None
        restart(connection, job.venue)  # a rebuild may be passing a job whose lease has lapsed
        taken = {"state": "running", "claim": secret, "lease_ms": now_ms() + LEASE_MS}
        connection.execute(jobs.update().filter_by(id=job.id).values(taken))
        if job.kind == "fit":
            venues.change(connection, job.venue, new_labelled=0, fit_due_ms=None)
        elif job.kind == "update":
            venues.change(connection, job.venue, new_unlabelled=0, update_due_ms=None)
        through = connection.scalar(select(func.max(records.c.id))) or 0
    return Claim(job.id, secret, job.venue, job.kind, job.automatic, venue.version, venue.positions, through)


def _next(connection: Connection, *conditions: ColumnElement[Any]) -> Row[Any] | None:
    """The oldest job of a venue that has none under way. Rebuilds go first, so that nothing builds on deleted data."""
    busy = select(jobs.c.venue).where(_OPEN, jobs.c.lease_ms >= now_ms())
    free = select(*jobs.c["id", "venue", "kind", "automatic"]).where(_OPEN, jobs.c.venue.not_in(busy), *conditions)
    return connection.execute(free.order_by(jobs.c.kind != "rebuild", jobs.c.id).limit(1)).first()


def renew(engine: Engine, job: Claim, lease_ms: int = LEASE_MS) -> bool:
    """Whether the claim still stands."""
    with engine.begin() as connection:
        return bool(connection.execute(_own(job).values(lease_ms=now_ms() + lease_ms)).rowcount)


@contextmanager
def finishing(engine: Engine, job: Claim) -> Iterator[tuple[Connection, Row[Any], dict[str, Any]]]:
    """The transaction that stores a job's result and closes it. Put its columns' new values in the dictionary."""
    result: dict[str, Any] = {"state": "done", "claim": None, "message": None}
    with venues.locked(engine, job.venue) as (connection, venue):
        if connection.scalar(select(jobs.c.claim).where(jobs.c.id == job.id)) != job.claim:
            raise Conflict("the job has been restarted or cancelled")
        yield connection, venue, result
        connection.execute(jobs.update().filter_by(id=job.id).values(result))
        newest = select(jobs.c.id).where(jobs.c.venue == job.venue).order_by(jobs.c.id.desc()).limit(_KEPT)
        connection.execute(jobs.delete().where(jobs.c.venue == job.venue, ~_OPEN, jobs.c.id.not_in(newest)))


def finish(engine: Engine, job: Claim, outcome: str, message: str, failed: bool = False, report: object = None) -> None:
    """With no new version."""
    with finishing(engine, job) as (_, _, result):
        result.update(state="failed" if failed else "done", outcome=outcome, message=message, report=report)


def dismiss(engine: Engine, job: Claim) -> None:
    """It is of no interest to anyone."""
    with finishing(engine, job) as (connection, _, _):
        connection.execute(jobs.delete().filter_by(id=job.id))


def crashed(engine: Engine, job: Claim, status: int) -> None:
    """Its process died, so it is tried again after a pause that doubles each time."""
    with finishing(engine, job) as (connection, _, result):
        crashes = connection.execute(select(jobs.c.crashes).filter_by(id=job.id)).scalar_one() + 1
        result.update(crashes=crashes, message=f"its process ended with status {status}")
        if crashes >= MOST_CRASHES and job.kind != "rebuild":
            result.update(state="failed", outcome="error", message=f"{result['message']}: see the server's log")
        else:
            pause_ms = min(500 * 2**crashes, _LONGEST_PAUSE_MS)
            result.update(state="waiting", lease_ms=now_ms() + pause_ms, message=f"{result['message']}: trying again")


def listed(engine: Engine, name: str, most: int = _KEPT) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(*jobs.c["id", "kind", "state", "outcome", "version", "message", "report"])
    query = query.where(jobs.c.venue == name, jobs.c.kind != "upgrade").order_by(jobs.c.id.desc()).limit(most)
    with engine.connect() as connection:
        return [row._asdict() for row in connection.execute(query)]


def _own(job: Claim) -> Any:
    return jobs.update().filter_by(id=job.id, claim=job.claim)
