"""Connecting, and bringing the schema up to date."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from radiotread.core.errors import RadiotreadError

_MIGRATION_LOCK = 0x7261_6469
_PARAMETERS = 1000
# Of SQLite files that are rewritten after any deletion, after one that was asked for, and daily. 100 MB take a second.
SMALL_BYTES, MEDIUM_BYTES, LARGE_BYTES = 5e6, 1e8, 1e9
ABANDONED_MS = 60_000

Value = TypeVar("Value")


class Missing(RadiotreadError):
    """What was asked for is not there."""


class Conflict(RadiotreadError):
    """A sound request that does not fit the venue as it is."""


class Forbidden(RadiotreadError):
    """What was asked for is another contributor's."""


def connect(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.drivername == "sqlite":
        engine = create_engine(parsed, connect_args={"timeout": 30}, hide_parameters=True, max_overflow=-1)
        event.listen(engine, "connect", _durable)
        return engine
    if not parsed or parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise RadiotreadError("a database URL looks like postgresql://USER:PASSWORD@HOST/NAME")
    try:
        parsed = parsed.set(drivername="postgresql+psycopg")
        engine = create_engine(parsed, connect_args={"connect_timeout": 5}, hide_parameters=True, pool_pre_ping=True)
    except ImportError:
        raise RadiotreadError("PostgreSQL needs a driver: install radiotread[postgres]") from None
    event.listen(engine, "connect", _impatient)
    return engine


def migrate(engine: Engine) -> None:
    """All or nothing, and one process at a time."""
    from alembic import command, config, util

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    lock = "BEGIN IMMEDIATE" if engine.name == "sqlite" else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql(lock)
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
    except DBAPIError as error:
        raise RadiotreadError(f"cannot open the database: {cause(error)}") from None
    except util.CommandError as error:
        raise RadiotreadError(f"the database is of a newer release: upgrade radiotread ({error})") from None


def cause(error: Exception) -> str:
    """What the driver said, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def insert_new(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that passes over the rows already there."""
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    return insert.on_conflict_do_nothing()


def chunks(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Few enough at a time for one statement's parameters."""
    return (values[start : start + _PARAMETERS] for start in range(0, len(values), _PARAMETERS))


def wipe(engine: Engine, most_bytes: float = SMALL_BYTES) -> None:
    """Clear SQLite's files of what has been deleted.

    Deleted rows are overwritten, but the log has their pages as they were, and a page may have stray copies of rows
    that once moved out of it. Only rewriting the file clears those, and writers wait for that. So a file over
    `most_bytes` is marked as due, in its `user_version`.
    """
    if engine.name != "sqlite":
        return
    with engine.connect() as connection, suppress(OperationalError):  # the deletion stands, even on a full disk
        run = connection.exec_driver_sql
        run("PRAGMA user_version = 1")
        if run("PRAGMA page_count").scalar_one() * run("PRAGMA page_size").scalar_one() <= most_bytes:
            run("VACUUM")
            run("PRAGMA user_version = 0")
        run("PRAGMA wal_checkpoint(TRUNCATE)")


def wipe_if_due(engine: Engine) -> None:
    with engine.connect() as connection:
        due = engine.name == "sqlite" and connection.exec_driver_sql("PRAGMA user_version").scalar()
    if due:
        wipe(engine, LARGE_BYTES)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _durable(connection: Any, _: object) -> None:
    """On macOS, a commit reaches the disk itself only with `fullfsync`."""
    durable = "journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"
    for pragma in (*durable, "secure_delete = ON", "journal_size_limit = 8000000"):
        connection.execute(f"PRAGMA {pragma}")


def _impatient(connection: Any, _: object) -> None:
    """A machine that vanishes in a transaction would hold its venue's lock until TCP gave up, hours later."""
    connection.execute(f"SET idle_in_transaction_session_timeout = {ABANDONED_MS}")
    connection.commit()
