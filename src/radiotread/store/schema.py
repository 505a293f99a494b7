"""The tables as they are now. A change here needs a revision in migrations/. Times are Unix milliseconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

venues = Table(
    "venues",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer),  # of the current map
    Column("last_version", Integer, nullable=False),
    Column("samples", Integer, nullable=False),  # of the newest map
    Column("positions", Text),  # "metres" or "degrees", once a label or a map has settled it
    Column("new_labelled", Integer, nullable=False),  # scans since a fit was last started
    Column("new_unlabelled", Integer, nullable=False),  # and since an update was
    Column("learnt_through", BigInteger, nullable=False),  # the last record that an update took in
)

records = Table(
    "records",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("venue", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("is_scan", Boolean, nullable=False),  # else a piece of motion
    Column("label", Text, nullable=False),  # "", "room", "metres" or "degrees"
    Column("device", Text, nullable=False),
    Column("walk_id", Text, nullable=False),
    Column("first_ms", Double, nullable=False),
    Column("last_ms", Double, nullable=False),
    Column("received_ms", BigInteger, nullable=False),
    Column("content", Text, nullable=False),
    Index("records_once", "venue", "digest", unique=True),
    Index("records_by_kind", "venue", "is_scan", "label"),
    Index("records_by_age", "label", "received_ms"),
    sqlite_autoincrement=True,
)

# The survey inside a map that was made elsewhere, which later fits add to.
imports = Table(
    "imports",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("venue", Text, nullable=False),
    Column("kind", Text, nullable=False),  # "fit", "update" or "rebuild"
    Column("state", Text, nullable=False),  # "waiting", "running", "done" or "failed"
    Column("claim", Text),
    Column("lease_ms", BigInteger, nullable=False),
    Column("version", Integer),
    Column("message", Text),
    Column("report", JSON),
    Index("jobs_by_state", "state", "venue"),
    Index("jobs_by_venue", "venue"),
    sqlite_autoincrement=True,
)

plans = Table(
    "plans",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("floor", Integer, primary_key=True),
    Column("corners", JSON, nullable=False),
    Column("image", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("venue", Text),  # none for the admin's
    Column("name", Text, nullable=False),
)

# One row, which tells a process whether to read the tokens again.
token_changes = Table("token_changes", metadata, Column("number", BigInteger, nullable=False))
