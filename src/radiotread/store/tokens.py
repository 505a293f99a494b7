"""Access tokens. Only their hashes are kept."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Engine, select

from radiotread.store.database import Missing, insert_new
from radiotread.store.schema import tokens


class Grant(NamedTuple):
    id: str
    venue: str | None
    name: str


ADMIN = Grant("admin", None, "admin")


def hashed(token: str) -> str:
    """Stored tokens are 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(engine: Engine, grant: Grant) -> str | None:
    """A new token, unless one with this id exists."""
    token = secrets.token_hex(24)
    with engine.begin() as connection:
        insert = insert_new(connection, tokens).returning(tokens.c.id)
        return token if connection.scalar(insert, grant._asdict() | {"hash": hashed(token)}) else None


def revoke(engine: Engine, venue: str, token_id: str) -> None:
    with engine.begin() as connection:
        if not connection.execute(tokens.delete().filter_by(venue=venue, id=token_id)).rowcount:
            raise Missing(f"the venue {venue!r} has no token {token_id!r}")


def by_hash(engine: Engine) -> dict[str, Grant]:
    with engine.connect() as connection:
        return {row.hash: Grant(row.id, row.venue, row.name) for row in connection.execute(select(tokens))}
