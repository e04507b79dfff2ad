"""Whether a file's own dates contradict the day given for it."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("recordings", sa.Column("clock_was_wrong", sa.Boolean()))
    op.add_column("recordings", sa.Column("misdated", sa.Boolean()))
