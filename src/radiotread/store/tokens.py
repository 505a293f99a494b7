"""Access tokens. Only their hashes are kept."""

import hashlib
import secrets
from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Table, select

from radiotread.store.database import Missing, insert_new, now_ms
from radiotread.store.schema import devices, token_changes, tokens


class Grant(NamedTuple):
    id: str
    venue: str | None
    name: str


ADMIN = Grant("admin", None, "admin")
_COUNT_A_CHANGE = token_changes.update().values(number=token_changes.c.number + 1)


def hashed(token: str) -> str:
    """Stored tokens are 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(engine: Engine, grant: Grant) -> str | None:
    """A new token, unless one with this id exists."""
    token = secrets.token_hex(24)
    with engine.begin() as connection:
        connection.execute(_COUNT_A_CHANGE)
        row = grant._asdict() | {"hash": hashed(token), "created_ms": now_ms()}
        insert = insert_new(connection, tokens).returning(tokens.c.id)
        return token if connection.scalar(insert, row) else None


def rename(engine: Engine, venue: str, token_id: str, name: str) -> None:
    with engine.begin() as connection:
        _change(connection, tokens.update().values(name=name), venue, token_id)


def revoke(engine: Engine, venue: str, token_id: str) -> None:
    """Its data stays, and its device names are free for another token."""
    with engine.begin() as connection:
        _change(connection, tokens.delete(), venue, token_id)
        connection.execute(devices.delete().filter_by(venue=venue, contributor=token_id))


def listed(engine: Engine, venue: str) -> list[dict[str, Any]]:
    """Oldest first."""
    owned = defaultdict(list)
    with engine.connect() as connection:
        for device in connection.execute(select(devices).filter_by(venue=venue).order_by(devices.c.name)):
            owned[device.contributor].append(device.name)
        query = select(*tokens.c["id", "venue", "name", "created_ms"]).filter_by(venue=venue)
        rows = connection.execute(query.order_by(tokens.c.created_ms.nulls_first(), tokens.c.id))
        return [row._asdict() | {"devices": owned[row.id]} for row in rows]


def names(engine: Engine, venue: str) -> defaultdict[str, str]:
    """What to call each contributor."""
    known = {grant.id: grant.name or f"token {grant.id}" for grant in by_hash(engine, venue=venue).values()}
    return defaultdict(lambda: "a withdrawn token", known | {ADMIN.id: ADMIN.name})


def only_own(table: Table, venue: str, contributor: str) -> list[ColumnElement[bool]]:
    """The conditions for the rows of a table that a contributor may see and change."""
    return [table.c.venue == venue, *([] if contributor == ADMIN.id else [table.c.contributor == contributor])]


def changes(engine: Engine) -> int:
    with engine.connect() as connection:
        number: int = connection.execute(select(token_changes.c.number)).scalar_one()
        return number


def by_hash(engine: Engine, **only: str) -> dict[str, Grant]:
    query = select(*tokens.c["hash", "id", "venue", "name"]).filter_by(**only)
    with engine.connect() as connection:
        return {key: Grant(*grant) for key, *grant in connection.execute(query).all()}


def _change(connection: Connection, statement: Any, venue: str, token_id: str) -> None:
    connection.execute(_COUNT_A_CHANGE)
    if not connection.execute(statement.filter_by(venue=venue, id=token_id)).rowcount:
        raise Missing(f"the venue {venue!r} has no token {token_id!r}")
