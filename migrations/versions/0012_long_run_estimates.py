"""Conditions hold what a budget needs, and rank by the limit. Each is worked out again."""

from datetime import date

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("conditions", sa.Column("equilibrium_mg_cm2", sa.Double(), nullable=True))
    op.add_column("conditions", sa.Column("equilibrium_sd", sa.Double(), nullable=True))
    op.add_column(
        "conditions",
        sa.Column("has_trusted_evidence", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    conditions = sa.table("conditions", sa.column("renewed_on", sa.Date()))
    op.execute(conditions.update().values(renewed_on=date(2000, 1, 1)))
