"""Fixed receivers, adopted tags, drawn zones, and devices' stays in zones."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "receivers",
        Column("venue", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("floor", Integer),
        Column("x", Double),
        Column("y", Double),
        Column("degrees", Boolean, nullable=False),
    )
    op.create_table(
        "tags",
        Column("venue", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("id", Text, nullable=False),
        Column("name", Text),
    )
    op.create_table(
        "zones",
        Column("venue", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("floor", Integer, nullable=False),
        Column("polygon", JSON, nullable=False),
        Column("degrees", Boolean, nullable=False),
    )
    op.bulk_insert(op.create_table("watchlist_changes", Column("number", BigInteger, nullable=False)), [{"number": 0}])
    op.create_table(
        "stays",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("venue", Text, nullable=False),
        Column("device", Text, nullable=False),
        Column("contributor", Text, nullable=False),
        Column("zone", Text, nullable=False),
        Column("from_ms", Double, nullable=False),
        Column("to_ms", Double, nullable=False),
        Column("ongoing", Boolean, nullable=False),
        Column("saved_ms", BigInteger, nullable=False),
    )
    op.create_index("stays_by_device", "stays", ["venue", "device", "to_ms"])
    op.create_index("stays_by_age", "stays", ["saved_ms"])
