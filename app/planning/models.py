from datetime import date, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import String
from app.conditions.models import Condition
from app.core.orm import Base, Created, Key
from app.work_orders.models import WashCrew
from ml.grading.assessment import HazardKind
from ml.planning.problem import Obstacle
from ml.planning.surveys import SurveyKind


class PlanState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PROPOSED = "proposed"
    APPROVED = "approved"
    SUPERSEDED = "superseded"
    FAILED = "failed"


class Plan(Base):
    """Only the latest plan keeps its routes. Work orders are the record of the others."""

    __tablename__ = "plans"

    id: Mapped[Key]
    state: Mapped[PlanState]
    first_day: Mapped[date]
    last_day: Mapped[date]
    job_id: Mapped[int | None]
    """Jobs are forgotten after a while, so this is no foreign key."""
    message: Mapped[str | None]
    summary: Mapped[dict[str, Any] | None]
    basis: Mapped[dict[str, str] | None]
    """A digest of each input other than conditions, to tell when one has changed."""
    comparison_job_id: Mapped[int | None]
    comparison: Mapped[dict[str, Any] | None]
    created_at: Mapped[Created]
    created_by: Mapped[str]


class PlanRoute(Base):
    __tablename__ = "plan_routes"
    __table_args__ = (
        sa.UniqueConstraint("plan_id", "day", "crew_id"),
        {"sqlite_autoincrement": True},  # An old link must not lead to a newer plan's route.
    )

    id: Mapped[Key]
    plan_id: Mapped[int] = mapped_column(sa.ForeignKey("plans.id"))
    crew_id: Mapped[int] = mapped_column(sa.ForeignKey("crews.id"))
    day: Mapped[date]
    towers: Mapped[int]
    strings: Mapped[int]
    late_strings: Mapped[int]
    travel_km: Mapped[float]
    minutes: Mapped[float]
    order_id: Mapped[int | None] = mapped_column(sa.ForeignKey("work_orders.id"))

    crew: Mapped[WashCrew] = relationship(lazy="joined", innerjoin=True)


class PlanItem(Base):
    """A string on a route, or with the obstacle that kept it off, and what was known of it."""

    __tablename__ = "plan_items"
    __table_args__ = (sa.Index(None, "route_id", "position"),)

    plan_id: Mapped[int] = mapped_column(sa.ForeignKey("plans.id"), primary_key=True)
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("conditions.string_id"), primary_key=True)
    route_id: Mapped[int | None] = mapped_column(sa.ForeignKey("plan_routes.id"))
    position: Mapped[int]
    """Counts through the routes by day, then through the leftovers from the highest risk."""
    obstacle: Mapped[Obstacle | None]
    risk: Mapped[float]
    due_on: Mapped[date | None]
    evidence_at: Mapped[datetime | None]
    last_washed_at: Mapped[datetime | None]
    hazard: Mapped[HazardKind | None]
    circuit_id: Mapped[int | None]
    awaits_approval: Mapped[bool]

    condition: Mapped[Condition] = relationship(lazy="joined", innerjoin=True)
    route: Mapped[PlanRoute | None] = relationship(lazy="selectin")


class PlanSurvey(Base):
    __tablename__ = "plan_surveys"

    plan_id: Mapped[int] = mapped_column(sa.ForeignKey("plans.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[SurveyKind]
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"))
    worth: Mapped[float]
    day: Mapped[date | None]

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)


class AdjustmentKind(StrEnum):
    PIN = "pin"
    EXCLUDE = "exclude"


class Adjustment(Base):
    """A planner's word on one string, which outlasts replanning but not worse evidence."""

    __tablename__ = "adjustments"

    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), primary_key=True)
    kind: Mapped[AdjustmentKind]
    day: Mapped[date | None]
    crew_id: Mapped[int | None] = mapped_column(sa.ForeignKey("crews.id"))
    until: Mapped[date]
    why: Mapped[str | None]
    created_by: Mapped[str]
    risk: Mapped[float]
    flashed_over: Mapped[bool]
    evidence_at: Mapped[datetime | None]
    last_washed_at: Mapped[datetime | None]

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)
    crew: Mapped[WashCrew | None] = relationship(lazy="joined")
