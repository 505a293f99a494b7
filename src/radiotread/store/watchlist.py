"""What the admin has asked to be watched: adopted tags, and drawn zones."""

from typing import Any

from sqlalchemy import Engine, Row, Table, func, select

from radiotread.store import venues
from radiotread.store.database import Conflict, Missing
from radiotread.store.schema import watchlist_changes

MOST = 1000  # tags, and zones, in one venue
COUNT_A_CHANGE = watchlist_changes.update().values(number=watchlist_changes.c.number + 1)


def put(engine: Engine, table: Table, venue: str, key: str, **values: object) -> None:
    with venues.locked(engine, venue, create=True) as (connection, _):
        connection.execute(table.delete().filter_by(venue=venue, key=key))
        if connection.execute(select(func.count()).where(table.c.venue == venue)).scalar_one() >= MOST:
            raise Conflict(f"the venue is at its limit of {MOST:,} {table.name}")
        connection.execute(table.insert().values(venue=venue, key=key, **values))
        connection.execute(COUNT_A_CHANGE)


def remove(engine: Engine, table: Table, venue: str, key: str) -> None:
    with venues.locked(engine, venue) as (connection, _):
        if not connection.execute(table.delete().filter_by(venue=venue, key=key)).rowcount:
            raise Missing(f"{key!r} is not among the venue's {table.name}")
        connection.execute(COUNT_A_CHANGE)


def changes(engine: Engine) -> int:
    with engine.connect() as connection:
        number: int = connection.execute(select(watchlist_changes.c.number)).scalar_one()
        return number


def everywhere(engine: Engine, table: Table) -> list[Row[Any]]:
    with engine.connect() as connection:
        return list(connection.execute(select(table).order_by(table.c.key)))
