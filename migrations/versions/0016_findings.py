"""Findings, their pictures, and orders to inspect, repair, coat or replace."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.create_table(
        "repair_orders",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("task", sa.String(40), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("crew", sa.Text(), nullable=False),
        sa.Column("planned_on", sa.Date(), nullable=False),
        sa.Column("method", sa.String(40)),
        sa.Column("notes", sa.Text()),
        sa.Column("finding_ids", sa.JSON(), nullable=False),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("done_at", moment),
        sa.Column("closed_by", sa.Text()),
        sa.Column("closing_note", sa.Text()),
    )
    op.create_table(
        "repair_items",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "order_id", sa.Integer(), sa.ForeignKey("repair_orders.id"), nullable=False, index=True
        ),
        sa.Column(
            "string_id", sa.Integer(), sa.ForeignKey("strings.id"), nullable=False, index=True
        ),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("event_id", sa.Integer(), sa.ForeignKey("string_events.id")),
        sa.Column("breach", sa.Text()),
    )
    op.create_table(
        "findings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("string_id", sa.Integer(), sa.ForeignKey("strings.id"), nullable=False),
        sa.Column("found_at", moment, nullable=False),
        sa.Column("component", sa.String(40), nullable=False),
        sa.Column("severity", sa.String(40), nullable=False),
        sa.Column("action", sa.String(40), nullable=False),
        sa.Column("due_on", sa.Date()),
        sa.Column("photons_per_min", sa.Double()),
        sa.Column("temperature_rise_c", sa.Double()),
        sa.Column("note", sa.Text()),
        sa.Column("closed_on", sa.Date()),
        sa.Column("closed_by_order_id", sa.Integer(), sa.ForeignKey("repair_orders.id")),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", moment),
        sa.Column("void_reason", sa.Text()),
        sa.Index("ix_findings_string_id_found_at", "string_id", "found_at"),
    )
    op.create_table(
        "finding_pictures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("finding_id", sa.Integer(), sa.ForeignKey("findings.id"), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("storage_key", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.UniqueConstraint("finding_id", "sha256"),
    )
