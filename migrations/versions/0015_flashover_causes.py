"""Flashovers' causes and outages, and trips that are known only by their line or tower."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("hazards", sa.Column("cause", sa.String(40)))
    for column in (
        sa.Column("line_id", sa.Integer()),
        sa.Column("tower_id", sa.Integer()),
        sa.Column("distance_km", sa.Double()),
        sa.Column("by_distance", sa.Boolean()),
        sa.Column("cause", sa.String(40)),
        sa.Column("reclose", sa.String(40)),
        sa.Column("outage_minutes", sa.Double()),
    ):
        op.add_column("flashovers", column)
    op.execute(
        "UPDATE flashovers SET cause = 'unknown', by_distance = false, "
        "tower_id = (SELECT tower_id FROM strings WHERE strings.id = flashovers.string_id)"
    )
    op.execute(
        "UPDATE flashovers SET "
        "line_id = (SELECT line_id FROM towers WHERE towers.id = flashovers.tower_id)"
    )
    with op.batch_alter_table("flashovers") as batch:
        batch.alter_column("string_id", existing_type=sa.Integer(), nullable=True)
        batch.alter_column("line_id", existing_type=sa.Integer(), nullable=False)
        batch.alter_column("by_distance", existing_type=sa.Boolean(), nullable=False)
        batch.alter_column("cause", existing_type=sa.String(40), nullable=False)
        batch.create_foreign_key("fk_flashovers_line_id", "lines", ["line_id"], ["id"])
        batch.create_foreign_key("fk_flashovers_tower_id", "towers", ["tower_id"], ["id"])
        batch.create_index("ix_flashovers_line_id_occurred_at", ["line_id", "occurred_at"])
        batch.create_index("ix_flashovers_tower_id", ["tower_id"])
