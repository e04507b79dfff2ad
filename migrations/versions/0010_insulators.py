"""Insulator types, and strings' coatings, replacements and spray tests."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("strings", sa.Column("insulator_type", sa.Text()))
    op.add_column("strings", sa.Column("units", sa.Integer()))
    op.add_column("strings", sa.Column("installed_year", sa.Integer()))
    op.add_column("calibration_scopes", sa.Column("insulator_type", sa.Text()))
    sort_key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "insulator_types",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False, unique=True),
        sa.Column("name_key", sort_key, nullable=False, unique=True),
        sa.Column("material", sa.String(40), nullable=False),
        sa.Column("profile", sa.Text()),
        sa.Column("unit_creepage_mm", sa.Double(), nullable=False),
        sa.Column("diameter_mm", sa.Double()),
    )
    op.create_table(
        "string_events",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("string_id", sa.Integer(), sa.ForeignKey("strings.id"), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("occurred_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("repellency_class", sa.Integer()),
        sa.Column("fitted", sa.JSON(), nullable=False),
        sa.Column("was", sa.JSON(), nullable=False),
        sa.Column("wash_id", sa.Integer(), sa.ForeignKey("washes.id"), index=True),
        sa.Column("note", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", sa.DateTime(timezone=True)),
        sa.Column("void_reason", sa.Text()),
        sa.Index("ix_string_events_string_id_occurred_at", "string_id", "occurred_at"),
    )
