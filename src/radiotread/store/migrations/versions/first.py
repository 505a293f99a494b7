"""The first schema."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "venues",
        Column("name", Text, primary_key=True),
        Column("version", Integer),
        Column("last_version", Integer, nullable=False),
        Column("samples", Integer, nullable=False),
        Column("positions", Text),
        Column("new_labelled", Integer, nullable=False),
        Column("new_unlabelled", Integer, nullable=False),
        Column("learnt_through", BigInteger, nullable=False),
    )
    op.create_table(
        "records",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("venue", Text, nullable=False),
        Column("digest", LargeBinary, nullable=False),
        Column("is_scan", Boolean, nullable=False),
        Column("label", Text, nullable=False),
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
    op.create_table(
        "imports",
        Column("venue", Text, primary_key=True),
        Column("digest", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "versions",
        Column("venue", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("created_ms", BigInteger, nullable=False),
        Column("summary", JSON, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", Integer, primary_key=True),
        Column("venue", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("claim", Text),
        Column("lease_ms", BigInteger, nullable=False),
        Column("version", Integer),
        Column("message", Text),
        Column("report", JSON),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "plans",
        Column("venue", Text, primary_key=True),
        Column("floor", Integer, primary_key=True),
        Column("corners", JSON, nullable=False),
        Column("image", LargeBinary, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("id", Text, primary_key=True),
        Column("hash", Text, nullable=False),
        Column("venue", Text),
        Column("name", Text, nullable=False),
    )
