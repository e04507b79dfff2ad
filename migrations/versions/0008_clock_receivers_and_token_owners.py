"""The record of the clock, receivers that are gone or resting, and who answers for each token."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    clock_records = op.create_table(
        "clock_records",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("proven_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("trial_ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("gap_s", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_clock_records"),
    )
    now = datetime.now(UTC)
    first = {"read_at": now, "proven_at": now, "trial_ends_at": now + timedelta(days=7), "gap_s": 0}
    op.bulk_insert(clock_records, [first])

    for name in ("gone_at", "paused_at", "paused_until"):
        op.add_column("receivers", sa.Column(name, sa.DateTime(timezone=True), nullable=True))

    with op.batch_alter_table("api_tokens") as table:
        table.add_column(sa.Column("owner_id", sa.Integer(), nullable=True))
        table.create_foreign_key("fk_api_tokens_owner_id", "users", ["owner_id"], ["id"])
    _find_owners(op.get_bind())


def _find_owners(db: sa.Connection) -> None:
    """A token's maker is known only by name: a user's, or an earlier admin token's."""
    owners: dict[str, int | None] = {
        name: user_id for user_id, name in db.execute(sa.text("SELECT id, username FROM users"))
    }
    tokens = db.execute(sa.text("SELECT id, name, role, created_by FROM api_tokens ORDER BY id"))
    for token_id, name, role, maker in tokens.all():
        owned = {"id": token_id, "owner": owners.get(maker)}
        db.execute(sa.text("UPDATE api_tokens SET owner_id = :owner WHERE id = :id"), owned)
        if role == "admin":
            owners[f"{name} (token)"] = owned["owner"]
