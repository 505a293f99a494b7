"""Whose each device name is. A name belongs to the first token that sends under it, until that is withdrawn."""

from collections.abc import Collection

from sqlalchemy import Connection, Engine, exists, func, select

from radiotread.store import venues
from radiotread.store.database import Forbidden, chunks, now_ms
from radiotread.store.schema import devices, tokens
from radiotread.store.tokens import ADMIN

MOST_NAMES = 1000  # for one contributor token


def owners(engine: Engine, venue: str, names: Collection[str]) -> dict[str, str]:
    with engine.connect() as connection:
        return _owners(connection, venue, names)


def claim(engine: Engine, venue: str, names: Collection[str], contributor: str) -> None:
    """The admin may send under any name, and anyone under none."""
    with engine.connect() as connection:
        if not _free(connection, venue, names, contributor):
            return
    with venues.locked(engine, venue, create=True) as (connection, _):
        free, own = _free(connection, venue, names, contributor), {"venue": venue, "contributor": contributor}
        owned = connection.execute(select(func.count()).select_from(devices).filter_by(**own)).scalar_one()
        if contributor != ADMIN.id and owned + len(free) > MOST_NAMES:
            raise Forbidden(f"one token may use up to {MOST_NAMES:,} device names")
        for some in chunks(free):
            connection.execute(devices.delete().where(devices.c.venue == venue, devices.c.name.in_(some)))
            connection.execute(devices.insert(), [own | {"name": name, "claimed_ms": now_ms()} for name in some])


def _owners(connection: Connection, venue: str, names: Collection[str]) -> dict[str, str]:
    """A request that was under way when its token was withdrawn may have left a claim, which counts for nothing."""
    valid = (devices.c.contributor == ADMIN.id) | exists().where(tokens.c.id == devices.c.contributor)
    query = select(devices.c.name, devices.c.contributor).where(devices.c.venue == venue, valid)
    parts = (connection.execute(query.where(devices.c.name.in_(some))) for some in chunks(list(names)))
    return {row.name: row.contributor for rows in parts for row in rows}


def _free(connection: Connection, venue: str, names: Collection[str], contributor: str) -> list[str]:
    found = _owners(connection, venue, wanted := set(names) - {""})
    for name, owner in found.items():
        if contributor not in (owner, ADMIN.id):
            raise Forbidden(f"the device name {name!r} is in use with another token: choose another name")
    return sorted(wanted - found.keys())
