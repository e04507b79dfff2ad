"""Risk seasons for lines and zones, and firm deadlines."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    for name in ("firm_deadline", "season"):
        op.add_column("lines", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "zone_seasons",
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("season", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("zone", name=op.f("pk_zone_seasons")),
    )
