"""Access tokens. Only their hashes are kept."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Engine, select

from radiotread.store.database import Missing, insert_new
from radiotread.store.schema import token_changes, tokens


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
        insert = insert_new(connection, tokens).returning(tokens.c.id)
        return token if connection.scalar(insert, grant._asdict() | {"hash": hashed(token)}) else None


def revoke(engine: Engine, venue: str, token_id: str) -> None:
    with engine.begin() as connection:
        connection.execute(_COUNT_A_CHANGE)
        if not connection.execute(tokens.delete().filter_by(venue=venue, id=token_id)).rowcount:
            raise Missing(f"the venue {venue!r} has no token {token_id!r}")


def changes(engine: Engine) -> int:
    with engine.connect() as connection:
        number: int = connection.execute(select(token_changes.c.number)).scalar_one()
        return number


def by_hash(engine: Engine, **only: str) -> dict[str, Grant]:
    query = select(*tokens.c["hash", "id", "venue", "name"]).filter_by(**only)
    with engine.connect() as connection:
        return {key: Grant(*grant) for key, *grant in connection.execute(query).all()}
