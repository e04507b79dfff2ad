"""Outages have times, orders a cleaning method and a water reading, and entries a breach."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("starts_at", "ends_at"):
        op.add_column("outages", sa.Column(name, sa.DateTime(timezone=True), nullable=True))
    for table in ("crews", "work_orders"):
        op.add_column(table, sa.Column("cleaning_method", sa.String(40), nullable=True))
    op.add_column("work_orders", sa.Column("resistivity_ohm_cm", sa.Double(), nullable=True))
    op.add_column("work_orders", sa.Column("external_status", sa.JSON(), nullable=True))
    op.add_column("order_entries", sa.Column("breach", sa.Text(), nullable=True))
