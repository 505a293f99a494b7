"""Whose each device name is. A name belongs to the first token that sends under it, until that is withdrawn."""

from collections.abc import Collection

from sqlalchemy import Engine, exists, func, select

from radiotread.store import venues
from radiotread.store.database import Forbidden, chunks, insert_new, now_ms
from radiotread.store.schema import devices, tokens
from radiotread.store.tokens import ADMIN

MOST_NAMES = 1000  # for one contributor token


def owners(engine: Engine, venue: str, names: Collection[str]) -> dict[str, str]:
    """A request that was under way when its token was withdrawn may have left a claim, which counts for nothing."""
    valid = (devices.c.contributor == ADMIN.id) | exists().where(tokens.c.id == devices.c.contributor)
    query = select(devices.c.name, devices.c.contributor).where(devices.c.venue == venue, valid)
    with engine.connect() as connection:
        parts = (connection.execute(query.where(devices.c.name.in_(some))) for some in chunks(list(names)))
        return {name: contributor for rows in parts for name, contributor in rows}


def claim(engine: Engine, venue: str, names: Collection[str], contributor: str) -> None:
    """The admin may send under any name, and anyone under none."""
    if not _free(engine, venue, names, contributor):
        return
    with venues.locked(engine, venue, create=True) as (connection, _):
        free = _free(engine, venue, names, contributor)
        owned = connection.scalar(
            select(func.count()).select_from(devices).filter_by(venue=venue, contributor=contributor)
        )
        if contributor != ADMIN.id and (owned or 0) + len(free) > MOST_NAMES:
            raise Forbidden(f"one token may use up to {MOST_NAMES:,} device names")
        for some in chunks(free):
            connection.execute(devices.delete().where(devices.c.venue == venue, devices.c.name.in_(some)))
            rows = [{"venue": venue, "name": name, "contributor": contributor, "claimed_ms": now_ms()} for name in some]
            connection.execute(insert_new(connection, devices), rows)


def _free(engine: Engine, venue: str, names: Collection[str], contributor: str) -> list[str]:
    wanted = set(names) - {""}
    found = owners(engine, venue, wanted) if wanted else {}
    for name, owner in found.items():
        if contributor not in (owner, ADMIN.id):
            raise Forbidden(f"the device name {name!r} is in use with another token: choose another name")
    return sorted(wanted - found.keys())
