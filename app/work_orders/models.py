from datetime import date, datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import String
from app.core.orm import Base, Created, Key
from ml.grades import Grade


class OrderState(StrEnum):
    ISSUED = "issued"
    DONE = "done"
    CANCELLED = "cancelled"


class Outcome(StrEnum):
    PENDING = "pending"
    WASHED = "washed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


class OrderItem(Base):
    """One string's part in an order, with its grade and reason as they stood at the time."""

    __tablename__ = "order_items"
    __table_args__ = (
        # No string is on two open orders, however many planners work at once.
        sa.Index(
            "ix_order_items_pending_string",
            "string_id",
            unique=True,
            sqlite_where=sa.text("outcome = 'pending'"),
            postgresql_where=sa.text("outcome = 'pending'"),
        ),
    )

    id: Mapped[Key]
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("work_orders.id"), index=True)
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), index=True)
    grade: Mapped[Grade | None]
    reason: Mapped[str]
    outcome: Mapped[Outcome] = mapped_column(default=Outcome.PENDING)
    skip_reason: Mapped[str | None]
    wash_id: Mapped[int | None] = mapped_column(sa.ForeignKey("washes.id"))

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)


class WorkOrder(Base):
    __tablename__ = "work_orders"

    id: Mapped[Key]
    state: Mapped[OrderState] = mapped_column(index=True)
    crew: Mapped[str]
    planned_on: Mapped[date]
    notes: Mapped[str | None]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    closed_at: Mapped[datetime | None]
    closed_by: Mapped[str | None]

    items: Mapped[list[OrderItem]] = relationship(lazy="selectin", order_by=OrderItem.id)

    @property
    def number(self) -> str:
        return f"WO-{self.id:05}"
