"""The tables as they are now. A change here needs a revision in migrations/. Times are Unix milliseconds."""

from typing import Any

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
    text,
)

metadata = MetaData()


def _label() -> list[Column[Any]]:
    return [
        Column("label", Text, nullable=False),  # "", "room", "metres" or "degrees". What has one does not expire
        Column("x", Double),  # x_m or lon
        Column("y", Double),  # y_m or lat
        Column("floor", BigInteger),
        Column("room", Text),  # as `rooms` spells it
        Column("building", Text),
    ]


venues = Table(
    "venues",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer),  # of the map in use
    Column("last_version", Integer, nullable=False),
    Column("samples", Integer, nullable=False),  # of the map in use
    Column("positions", Text),  # "metres" or "degrees", once a map or the admin's label has settled it
    Column("new_labelled", Integer, nullable=False),  # scans since a fit was last started
    Column("new_unlabelled", Integer, nullable=False),  # and since an update was
    Column("fit_due_ms", BigInteger),  # if nothing more arrives until then
    Column("update_due_ms", BigInteger),
)

# Scans, pieces of motion and waypoints. Who and when stand here, and in no map or report.
records = Table(
    "records",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("venue", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("is_scan", Boolean, nullable=False),
    *_label(),
    Column("device", Text, nullable=False),
    Column("walk_id", Text, nullable=False),
    Column("scan_id", Text),
    Column("first_ms", Double, nullable=False),
    Column("last_ms", Double, nullable=False),
    Column("timed", Boolean, nullable=False),  # else those two are when it arrived
    Column("received_ms", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),  # what was sensed
    Column("contributor", Text, nullable=False),  # a token's id
    Column("upload", Integer),
    Column("mark", Integer),  # which gave it its label
    Column("state", Text, nullable=False),  # "waiting", "learnt" or "rejected". What has expired has no row
    Column("reason", Text),  # for rejecting it
    Index("records_once", "venue", "digest", unique=True),
    Index("records_by_state", "venue", "state", "is_scan", "label"),
    Index("records_by_age", "label", "received_ms"),
    Index("records_by_device", "venue", "device", "first_ms"),
    *(
        Index(f"records_by_{name}", name, sqlite_where=some, postgresql_where=some)
        for name in ("upload", "mark", "room")
        for some in [text(f"{name} IS NOT NULL")]
    ),
    sqlite_autoincrement=True,
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("venue", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("contributor", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("shared", LargeBinary, nullable=False),  # the ids of its records that were there already
    sqlite_autoincrement=True,
)

# Where a device was said to be for a while.
marks = Table(
    "marks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("venue", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("contributor", Text, nullable=False),
    Column("created_ms", BigInteger, nullable=False),
    Column("from_ms", Double, nullable=False),  # on the device's clock
    Column("to_ms", Double, nullable=False),
    *_label(),
    Index("marks_by_end", "venue", "to_ms"),
    sqlite_autoincrement=True,
)

rooms = Table(
    "rooms",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # the same for every spelling
    Column("name", Text, nullable=False),
    Column("imported", Boolean, nullable=False),  # with a map, so it may have no records
)

# Whose each device name is.
devices = Table(
    "devices",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("contributor", Text, nullable=False),
    Column("claimed_ms", BigInteger, nullable=False),
)

# The devices whose data was deleted in the last minutes, so that every process can forget them.
erasures = Table(
    "erasures",
    metadata,
    Column("venue", Text, nullable=False),
    Column("device_hash", Text, nullable=False),
    Column("erased_ms", BigInteger, nullable=False),
)

# The map that was last brought in.
imports = Table(
    "imports",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),  # its survey as revision 2 kept it, if no version has it
)

versions = Table(
    "versions",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("parent", Integer),  # the nearest that it was made from, of those that are kept
    Column("kind", Text, nullable=False),  # "import", or that of its job
    Column("created_ms", BigInteger, nullable=False),
    Column("state", Text, nullable=False),  # "accepted", "held back", "rolled back" or "being replaced"
    Column("reason", Text),
    Column("summary", JSON, nullable=False),
    Column("report", JSON),
    Column("content", LargeBinary, nullable=False),
    # See holdings.py for these.
    Column("record_ids", LargeBinary, nullable=False),
    Column("links", LargeBinary),  # none until the map of an earlier release is first loaded
    Column("forgotten", BigInteger, nullable=False),
    Column("updated", Boolean, nullable=False),
    Column("renames", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("venue", Text, nullable=False),
    Column("kind", Text, nullable=False),  # "fit", "update", "rebuild" or "upgrade"
    Column("automatic", Boolean, nullable=False),
    Column("state", Text, nullable=False),  # "waiting", "running", "done" or "failed"
    Column("claim", Text),
    Column("lease_ms", BigInteger, nullable=False),
    Column("crashes", Integer, nullable=False),
    Column("outcome", Text),  # "published", "held back", "unchanged", "needs more data" or "error"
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
    Column("changed_ms", BigInteger, nullable=False, server_default="0"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("venue", Text),  # none for the admin's
    Column("name", Text, nullable=False),
    Column("created_ms", BigInteger),
)

# One row, which tells a process whether to read the tokens again.
token_changes = Table("token_changes", metadata, Column("number", BigInteger, nullable=False))

receivers = Table(
    "receivers",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("floor", Integer),  # none once it is removed, so that no earlier map brings its place back
    Column("x", Double),
    Column("y", Double),
    Column("degrees", Boolean, nullable=False),  # whether x and y are longitude and latitude
)

tags = Table(
    "tags",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # the id in its one spelling
    Column("id", Text, nullable=False),  # as the admin first spelt it, which is its device's name
    Column("name", Text),
)

zones = Table(
    "zones",
    metadata,
    Column("venue", Text, primary_key=True),
    Column("key", Text, primary_key=True),  # the name without its case
    Column("name", Text, nullable=False),
    Column("floor", Integer, nullable=False),
    Column("polygon", JSON, nullable=False),
    Column("degrees", Boolean, nullable=False),  # whether its corners are longitude and latitude
)

# One row, which tells a process whether to read the two tables again.
watchlist_changes = Table("watchlist_changes", metadata, Column("number", BigInteger, nullable=False))

stays = Table(
    "stays",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("venue", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("contributor", Text, nullable=False),  # the id of the device's token
    Column("zone", Text, nullable=False),
    Column("from_ms", Double, nullable=False),  # by the device's clock, as its scans are
    Column("to_ms", Double, nullable=False),
    Column("ongoing", Boolean, nullable=False),
    Column("saved_ms", BigInteger, nullable=False),
    Index("stays_by_device", "venue", "device", "to_ms"),
    Index("stays_by_age", "saved_ms"),
)
