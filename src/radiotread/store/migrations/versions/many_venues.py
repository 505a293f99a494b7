"""What keeps the processes' polling cheap, however many venues there are."""

from alembic import op
from sqlalchemy import BigInteger, Column

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("jobs_by_state", "jobs", ["state", "venue"])
    op.create_index("jobs_by_venue", "jobs", ["venue"])
    op.bulk_insert(op.create_table("token_changes", Column("number", BigInteger, nullable=False)), [{"number": 0}])
