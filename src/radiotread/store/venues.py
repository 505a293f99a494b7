"""A venue's row, which also puts its writers in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, Row, select

from radiotread.store.database import Missing, insert_new
from radiotread.store.schema import venues

_BLANK = dict.fromkeys(("last_version", "samples", "new_labelled", "new_unlabelled"), 0)


@contextmanager
def locked(engine: Engine, name: str, *, create: bool = False) -> Iterator[tuple[Connection, Row[Any]]]:
    """A transaction that the venue's other writers wait for, so its records are numbered in the order they commit."""
    with engine.begin() as connection:
        if create:
            connection.execute(insert_new(connection, venues), _BLANK | {"name": name})
        touch = venues.update().where(venues.c.name == name).values(samples=venues.c.samples).returning(venues)
        if (venue := connection.execute(touch).first()) is None:
            raise Missing(f"there is no venue {name!r}")
        yield connection, venue


def change(connection: Connection, name: str, **values: object) -> None:
    connection.execute(venues.update().where(venues.c.name == name).values(values))


def create(engine: Engine, name: str) -> None:
    with locked(engine, name, create=True):
        pass


def current_versions(engine: Engine) -> dict[str, int | None]:
    with engine.connect() as connection:
        return dict(connection.execute(select(venues.c.name, venues.c.version)).all())


def current_version(engine: Engine, name: str) -> int | None:
    with engine.connect() as connection:
        if (venue := connection.execute(select(venues.c.version).where(venues.c.name == name)).first()) is None:
            raise Missing(f"there is no venue {name!r}")
    version: int | None = venue.version
    return version
