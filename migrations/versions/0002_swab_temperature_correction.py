"""Whether a swab's conductivity was already corrected to 25 °C."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("swabs", sa.Column("corrected_to_25c", sa.Boolean(), nullable=True))
