from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import Circuit, Line, Named, String, Wash
from app.core import clock
from app.core.orm import Base, Created, Key
from ml.grading.grades import Grade
from ml.planning.methods import WashMethod


class CleaningMethod(StrEnum):
    HIGH_PRESSURE_WATER = "high_pressure_water"
    LOW_PRESSURE_WATER = "low_pressure_water"
    FIXED_SPRAY = "fixed_spray"
    HELICOPTER = "helicopter"
    DRY_BLASTING = "dry_blasting"
    HAND_WIPING = "hand_wiping"


class Weekday(StrEnum):
    MONDAY = "mon"
    TUESDAY = "tue"
    WEDNESDAY = "wed"
    THURSDAY = "thu"
    FRIDAY = "fri"
    SATURDAY = "sat"
    SUNDAY = "sun"


class WashCrew(Named, Base):
    __tablename__ = "crews"
    __table_args__ = (sa.UniqueConstraint("name_key"),)

    method: Mapped[WashMethod]
    cleaning_method: Mapped[CleaningMethod | None]
    weekdays: Mapped[list[str]]
    days_off: Mapped[list[str]]
    """ISO dates."""
    strings_per_day: Mapped[int]
    hours_per_day: Mapped[float]
    speed_kmh: Mapped[float]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    active: Mapped[bool]
    feed_digest: Mapped[str | None] = mapped_column(unique=True)

    @property
    def has_feed(self) -> bool:
        return self.feed_digest is not None

    def is_off(self, day: date) -> bool:
        return list(Weekday)[day.weekday()] not in self.weekdays or str(day) in self.days_off


class Outage(Base):
    """A circuit is out of service. With no times, that is for the whole of the site's days."""

    __tablename__ = "outages"
    __table_args__ = (sa.Index(None, "circuit_id", "last_day"),)

    id: Mapped[Key]
    circuit_id: Mapped[int] = mapped_column(sa.ForeignKey("circuits.id"))
    line_id: Mapped[int] = mapped_column(sa.ForeignKey("lines.id"))
    first_day: Mapped[date]
    last_day: Mapped[date]
    starts_at: Mapped[datetime | None]
    ends_at: Mapped[datetime | None]
    reference: Mapped[str | None]
    cancelled_at: Mapped[datetime | None]

    circuit: Mapped[Circuit] = relationship(lazy="joined", innerjoin=True)
    line: Mapped[Line] = relationship(lazy="joined", innerjoin=True)

    def span(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        return (
            self.starts_at or clock.start_of(self.first_day, zone),
            self.ends_at or clock.start_of(self.last_day + timedelta(days=1), zone),
        )


class LiveApproval(Base):
    """An engineer's leave to wash one string live, with the evidence that they had before them."""

    __tablename__ = "live_approvals"

    id: Mapped[Key]
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), index=True)
    engineer: Mapped[str]
    why: Mapped[str]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    expires_at: Mapped[datetime]
    evidence_at: Mapped[datetime | None]
    last_washed_at: Mapped[datetime | None]
    esdd_high: Mapped[float | None]


class OrderState(StrEnum):
    DRAFT = "draft"
    ISSUED = "issued"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    CANCELLED = "cancelled"


UNDER_WAY = (OrderState.ISSUED, OrderState.IN_PROGRESS)
OPEN = (OrderState.DRAFT, *UNDER_WAY)


class ItemOutcome(StrEnum):
    PENDING = "pending"
    WASHED = "washed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"
    VOIDED = "voided"
    """It was marked washed, and the wash has been voided since."""


class OrderItem(Base):
    """One string's part in an order, with its grade and reason as they stood at the time."""

    __tablename__ = "order_items"
    __table_args__ = (
        # No string is on two open orders, however many planners work at once.
        sa.Index(
            "ix_order_items_held_string",
            "string_id",
            unique=True,
            sqlite_where=sa.text("held = 1"),
            postgresql_where=sa.text("held"),
        ),
    )

    id: Mapped[Key]
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("work_orders.id"), index=True)
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), index=True)
    position: Mapped[int]
    grade: Mapped[Grade | None]
    reason: Mapped[str]
    swab_first: Mapped[bool] = mapped_column(default=False)
    held: Mapped[bool] = mapped_column(default=True)
    """The order is open and has not washed the string, so no other order may list it."""
    marked: Mapped[ItemOutcome] = mapped_column("outcome", default=ItemOutcome.PENDING)
    marked_at: Mapped[datetime | None]
    skip_reason: Mapped[str | None]
    wash_id: Mapped[int | None] = mapped_column(sa.ForeignKey("washes.id"), index=True)

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)
    wash: Mapped[Wash | None] = relationship(lazy="joined")

    @property
    def outcome(self) -> ItemOutcome:
        return ItemOutcome.VOIDED if self.wash and self.wash.voided_at else self.marked


class WorkOrder(Base):
    __tablename__ = "work_orders"
    __table_args__ = (
        sa.Index(None, "state", "planned_on"),
        sa.Index(None, "crew_id", "planned_on"),
        sa.Index(None, "planned_on", "id"),
    )

    id: Mapped[Key]
    state: Mapped[OrderState]
    revision: Mapped[int] = mapped_column(default=1)
    """Goes up with each change that a crew in the field would need to know of."""
    crew: Mapped[str]
    crew_id: Mapped[int | None] = mapped_column(sa.ForeignKey("crews.id"))
    planned_on: Mapped[date]
    method: Mapped[WashMethod | None]
    cleaning_method: Mapped[CleaningMethod | None]
    resistivity_ohm_cm: Mapped[float | None]
    """The crew's latest measurement of its water."""
    external_status: Mapped[dict[str, str] | None]
    """The maintenance system's status of each order that it made from this one, by its number."""
    external_ref: Mapped[str | None] = mapped_column(index=True)
    permit: Mapped[str | None]
    reclose_block: Mapped[str | None]
    notes: Mapped[str | None]
    checklist: Mapped[list[str]]
    checked: Mapped[list[str]] = mapped_column(default=list)
    created_at: Mapped[Created]
    created_by: Mapped[str]
    issued_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]
    closed_by: Mapped[str | None]
    closing_note: Mapped[str | None]

    items: Mapped[list[OrderItem]] = relationship(
        lazy="selectin", order_by=OrderItem.position, cascade="all, delete-orphan"
    )

    @property
    def number(self) -> str:
        return f"WO-{self.id:05}"

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def external_summary(self) -> str | None:
        pairs = (self.external_status or {}).items()
        return ", ".join(f"{theirs} {status}".strip() for theirs, status in pairs) or None

    @property
    def waiting(self) -> list[OrderItem]:
        """What its crew may still wash."""
        return [i for i in self.items if self.is_open and i.outcome is not ItemOutcome.WASHED]

    def is_overdue(self, today: date) -> bool:
        return self.is_open and self.planned_on < today

    def count(self, outcome: str) -> int:
        return sum(item.outcome == outcome for item in self.items)


class EntryKind(StrEnum):
    START = "start"
    WASHED = "washed"
    SKIPPED = "skipped"
    NOTE = "note"
    PHOTO = "photo"
    SIGN_OFF = "sign_off"


class EntryState(StrEnum):
    APPLIED = "applied"
    IN_REVIEW = "in_review"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"


class FieldEntry(Base):
    """Something that a crew reported from the field. It is kept whether or not it counted."""

    __tablename__ = "order_entries"
    __table_args__ = (sa.UniqueConstraint("order_id", "key"), sa.Index(None, "state", "order_id"))

    id: Mapped[Key]
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("work_orders.id"))
    key: Mapped[str]
    kind: Mapped[EntryKind]
    string_id: Mapped[int | None] = mapped_column(sa.ForeignKey("strings.id"))
    text: Mapped[str | None]
    detail: Mapped[dict[str, Any]]
    storage_key: Mapped[str | None]
    made_at: Mapped[datetime]
    received_at: Mapped[Created]
    sent_by: Mapped[str]
    state: Mapped[EntryState]
    doubt: Mapped[str | None]
    breach: Mapped[str | None]
    """The hold that the wash was made against. It stays, whatever the review decides."""
    reviewed_by: Mapped[str | None]

    # As a nested outer join, SQLite would read every string.
    string: Mapped[String | None] = relationship(lazy="selectin")
