"""A queue of fits and updates that several processes can share. Each venue's jobs run in order, one at a time.

A process holds a job by a lease that it keeps renewing. When a lease lapses, another claim replaces it, and the
result of the earlier claim is refused.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, func, select

from radiotread.store import venues
from radiotread.store.database import Conflict, now_ms
from radiotread.store.schema import jobs, records

LEASE_MS = 10_000
_KEPT = 20
_OPEN = jobs.c.state.in_(("waiting", "running"))


class Claim(NamedTuple):
    """A job, and its venue as it was when the job was claimed."""

    id: int
    claim: str
    venue: str
    kind: str
    version: int | None
    positions: str | None
    learnt_through: int
    through: int  # the newest record


def request(engine: Engine, name: str, kind: str) -> int:
    with venues.locked(engine, name) as (connection, venue):
        if kind == "update" and not (venue.version and venue.positions):
            raise Conflict("an update needs a map with positions: fit one first")
        return enqueue(connection, name, kind)


def enqueue(connection: Connection, name: str, kind: str) -> int:
    """The id of a waiting job of this kind, which is new only if there was none."""
    job = {"venue": name, "kind": kind, "state": "waiting"}
    waiting: int | None = connection.scalar(select(jobs.c.id).filter_by(**job))
    return waiting or connection.execute(jobs.insert().values(**job, lease_ms=0).returning(jobs.c.id)).scalar_one()


def restart(connection: Connection, name: str) -> None:
    """What the running job has read is out of date."""
    connection.execute(jobs.update().filter_by(venue=name, state="running").values(claim=None, lease_ms=0))


def cancel_updates(connection: Connection, name: str, why: str) -> None:
    updates = jobs.update().where(jobs.c.venue == name, jobs.c.kind == "update", _OPEN)
    connection.execute(updates.values(state="failed", claim=None, message=why))


def claim(engine: Engine) -> Claim | None:
    firsts = select(func.min(jobs.c.id)).where(_OPEN).group_by(jobs.c.venue)
    free = _OPEN, jobs.c.lease_ms < now_ms()
    with engine.connect() as connection:
        job = connection.execute(select(jobs).where(jobs.c.id.in_(firsts), *free).order_by(jobs.c.id)).first()
    if job is None:
        return None
    secret = secrets.token_hex(16)
    with venues.locked(engine, job.venue) as (connection, venue):
        take = jobs.update().where(jobs.c.id == job.id, *free)
        if not connection.execute(take.values(state="running", claim=secret, lease_ms=now_ms() + LEASE_MS)).rowcount:
            return None
        venues.change(connection, job.venue, **{"new_unlabelled" if job.kind == "update" else "new_labelled": 0})
        through = connection.scalar(select(func.max(records.c.id))) or 0
    return Claim(job.id, secret, job.venue, job.kind, venue.version, venue.positions, venue.learnt_through, through)


def renew(engine: Engine, job: Claim, lease_ms: int = LEASE_MS) -> bool:
    """Whether the claim still stands."""
    with engine.begin() as connection:
        return bool(connection.execute(_own(job).values(lease_ms=now_ms() + lease_ms)).rowcount)


@contextmanager
def finishing(engine: Engine, job: Claim) -> Iterator[tuple[Connection, Row[Any], dict[str, Any]]]:
    """The transaction that stores a job's result and closes it. Put the outcome in the dictionary."""
    outcome: dict[str, Any] = {"state": "done", "claim": None}
    with venues.locked(engine, job.venue) as (connection, venue):
        if connection.scalar(select(jobs.c.claim).where(jobs.c.id == job.id)) != job.claim:
            raise Conflict("the job has been restarted or cancelled")
        yield connection, venue, outcome
        connection.execute(_own(job).values(outcome))
        newest = select(jobs.c.id).where(jobs.c.venue == job.venue).order_by(jobs.c.id.desc()).limit(_KEPT)
        connection.execute(jobs.delete().where(jobs.c.venue == job.venue, jobs.c.id.not_in(newest)))


def listed(engine: Engine, name: str, most: int = _KEPT) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(*jobs.c["id", "kind", "state", "version", "message", "report"]).where(jobs.c.venue == name)
    with engine.connect() as connection:
        return [row._asdict() for row in connection.execute(query.order_by(jobs.c.id.desc()).limit(most))]


def _own(job: Claim) -> Any:
    return jobs.update().filter_by(id=job.id, claim=job.claim)
