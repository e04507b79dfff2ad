from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.conditions.models import Standing
from app.core.orm import Base, Created, Key
from ml.grading.grades import Grade


class Channel(StrEnum):
    WEBHOOK = "webhook"
    EMAIL = "email"


class Topic(StrEnum):
    ALARMS = "alarms"
    ORDERS = "orders"
    GRADES = "grades"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Receiver(Base):
    """It follows the events at its own pace, so one that is down holds up no other."""

    __tablename__ = "receivers"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[Key]
    channel: Mapped[Channel]
    address: Mapped[str]
    """A URL or an e-mail address."""
    topics: Mapped[list[str]]
    secret: Mapped[str | None]
    """Signing needs it whole, so unlike a token it cannot be stored as a hash."""
    old_secret: Mapped[str | None]
    rotated_at: Mapped[datetime | None]
    seen_event: Mapped[int] = mapped_column(sa.BigInteger)
    seen_grades_event: Mapped[int] = mapped_column(sa.BigInteger)
    """Apart from the other, so that alarms never wait behind a regrade."""
    error: Mapped[str | None]
    """Why the latest attempt failed."""
    created_at: Mapped[Created]
    gone_at: Mapped[datetime | None]
    """When it answered 410. It is sent nothing until an admin switches it on again."""
    paused_at: Mapped[datetime | None]
    paused_until: Mapped[datetime | None]
    """It has asked for a rest, with `Retry-After` or by saying that it is overloaded."""


class LastSentGrade(Base):
    """What a receiver was last told of a string. No row means that it is unknown."""

    __tablename__ = "told_grades"

    receiver_id: Mapped[int] = mapped_column(
        sa.ForeignKey("receivers.id", ondelete="CASCADE"), primary_key=True
    )
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), primary_key=True)
    grade: Mapped[Grade | None]
    status: Mapped[Standing]


class Delivery(Base):
    """A message in the outbox, and then in the log."""

    __tablename__ = "deliveries"
    __table_args__ = (
        sa.Index(None, "receiver_id", "id"),
        sa.Index(None, "state", "receiver_id", "priority", "id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[Key]
    receiver_id: Mapped[int] = mapped_column(sa.ForeignKey("receivers.id", ondelete="CASCADE"))
    message_id: Mapped[str]
    type: Mapped[str]
    body: Mapped[str]
    priority: Mapped[int]
    """Lowest goes first."""
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    failures: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[list[dict[str, str | None]]] = mapped_column(sa.JSON, default=list)
    created_at: Mapped[Created]
    next_attempt_at: Mapped[Created]

    receiver: Mapped[Receiver] = relationship(lazy="joined", innerjoin=True)
