"""A zone is pooled from its towers. What is dropped here is derived, and is worked out again."""

from datetime import date

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.drop_table("reference_strings")
    op.create_table(
        "reference_towers",
        sa.Column("tower_id", sa.Integer(), nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("says", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["tower_id"], ["towers.id"], name=op.f("fk_reference_towers_tower_id")
        ),
        sa.PrimaryKeyConstraint("tower_id", name=op.f("pk_reference_towers")),
    )
    op.create_index("ix_reference_towers_zone", "reference_towers", ["zone"])
    op.execute(sa.table("zone_estimates").delete())
    conditions = sa.table("conditions", sa.column("renewed_on", sa.Date()))
    op.execute(conditions.update().values(renewed_on=date(2000, 1, 1)))
