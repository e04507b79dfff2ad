"""Monitoring stations, with their pilot strings' and dust gauges' readings."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    sort_key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "monitoring_stations",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("name_key", sort_key, nullable=False, unique=True),
        sa.Column("zone", sa.Text(), nullable=False),
    )
    op.create_table(
        "deposit_readings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "station_id", sa.Integer(), sa.ForeignKey("monitoring_stations.id"), nullable=False
        ),
        sa.Column("taken_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("esdd_mg_cm2", sa.Double()),
        sa.Column("nsdd_mg_cm2", sa.Double()),
        sa.Column("pollution_index_us_cm", sa.Double()),
        sa.Column("exposed_days", sa.Integer()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", sa.DateTime(timezone=True)),
        sa.Column("void_reason", sa.Text()),
        sa.Index("ix_deposit_readings_station_id_taken_at", "station_id", "taken_at"),
    )
