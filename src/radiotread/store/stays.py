"""Each device's stays in zones. A stay's two ends are the events of entering and leaving."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection, Engine, exists, select

from radiotread.core.errors import RadiotreadError
from radiotread.store import venues
from radiotread.store.database import now_ms, wipe
from radiotread.store.schema import records, stays

MOST = 1_000_000  # that one query reads


class Stay(NamedTuple):
    id: int
    device: str
    contributor: str
    zone: str
    from_ms: float
    to_ms: float
    ongoing: bool = True


def save(engine: Engine, venue: str, begun: Sequence[Stay], changed: Sequence[Stay]) -> None:
    """Nothing comes back that was deleted meanwhile: a stay needs data of its device, and is inserted only once."""
    with venues.locked(engine, venue) as (connection, _):
        for stay in changed:
            update = stays.update().filter_by(id=stay.id)
            connection.execute(update.values(to_ms=stay.to_ms, ongoing=stay.ongoing, saved_ms=now_ms()))
        for stay in begun:
            since = records.c.venue == venue, records.c.device == stay.device, records.c.first_ms <= stay.to_ms
            if connection.scalar(select(exists().where(*since))):
                # One that a stopped server left ongoing has ended.
                earlier = stays.update().filter_by(venue=venue, device=stay.device, zone=stay.zone, ongoing=True)
                connection.execute(earlier.values(ongoing=False))
                connection.execute(stays.insert().values(venue=venue, saved_ms=now_ms(), **stay._asdict()))


def found(engine: Engine, venue: str, from_ms: float, to_ms: float, lapsed_ms: float, **only: str) -> pl.DataFrame:
    """Those that overlap a span, in order. One that was last saved before `lapsed_ms` is no longer ongoing."""
    ongoing = stays.c.ongoing & (stays.c.saved_ms >= lapsed_ms)
    query = select(*stays.c["device", "zone", "from_ms", "to_ms"], ongoing).filter_by(venue=venue, **only)
    query = query.where(stays.c.to_ms >= from_ms, stays.c.from_ms <= to_ms).order_by(stays.c.from_ms).limit(MOST + 1)
    with engine.connect() as connection:
        rows = list(map(tuple, connection.execute(query)))
    if len(rows) > MOST:
        raise RadiotreadError(f"over the limit of {MOST:,} stays: ask for a shorter span, one device or one zone")
    columns = {"device": str, "zone": str, "from_ms": float, "to_ms": float, "ongoing": bool}
    return pl.DataFrame(rows, columns, orient="row")


def erase(connection: Connection, venue: str, device: str, from_ms: float = 0, to_ms: float = math.inf) -> None:
    """A device's stays that overlap a span."""
    own = stays.delete().filter_by(venue=venue, device=device)
    connection.execute(own.where(stays.c.to_ms >= from_ms, stays.c.from_ms <= to_ms))


def rename(connection: Connection, venue: str, old: str, new: str) -> None:
    connection.execute(stays.update().filter_by(venue=venue, zone=old).values(zone=new))


def expire(engine: Engine, before_ms: float) -> None:
    with engine.begin() as connection:
        gone = connection.execute(stays.delete().where(stays.c.saved_ms < before_ms)).rowcount
    if gone:
        wipe(engine)
