from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import String
from app.core.jobs import Job
from app.core.orm import Base, Created, Key
from ml.assessment import Hazard, Reason, Status
from ml.grades import Grade
from ml.measurement import MeasurementKind


class Review(StrEnum):
    CONFIRMED = "confirmed"
    OVERRIDDEN = "overridden"


class Surface(StrEnum):
    WHOLE = "whole"
    TOP = "top"
    BOTTOM = "bottom"


class Assessment(Base):
    """Never changed. Only the one that its recording points to counts."""

    __tablename__ = "assessments"

    id: Mapped[Key]
    recording_id: Mapped[int] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    measurement_id: Mapped[int] = mapped_column(sa.ForeignKey("measurements.id"))
    status: Mapped[Status]
    grade: Mapped[Grade | None]
    esdd_mg_cm2: Mapped[float | None]
    esdd_low: Mapped[float | None]
    esdd_high: Mapped[float | None]
    reason: Mapped[Reason | None]
    hazard: Mapped[Hazard | None]
    out_of_range: Mapped[bool]
    upper_bound_only: Mapped[bool]
    message: Mapped[str]
    model: Mapped[str]
    calibration_id: Mapped[int | None] = mapped_column(sa.ForeignKey("calibrations.id"))
    """None when a starter model gave it, or no model."""
    activity: Mapped[dict[str, Any]]
    explanation: Mapped[dict[str, Any] | None]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    why: Mapped[str | None]
    review: Mapped[Review | None]
    reviewed_id: Mapped[int | None] = mapped_column(sa.ForeignKey("assessments.id"))
    """For a person's verdict, the model's that it confirms or overrides."""


class Swab(Base):
    """An ESDD measured by hand on one surface of one disc. It is voided, never deleted."""

    __tablename__ = "swabs"
    __table_args__ = (sa.Index(None, "string_id", "taken_at"),)

    id: Mapped[Key]
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"))
    taken_at: Mapped[datetime]
    """One known only by its day is put at the end of it, after that day's films and washes."""
    esdd_mg_cm2: Mapped[float]
    nsdd_mg_cm2: Mapped[float | None]
    disc: Mapped[int | None]
    """Counted from the tower end."""
    surface: Mapped[Surface] = mapped_column(default=Surface.WHOLE)
    conductivity_us_cm: Mapped[float | None]
    blank_us_cm: Mapped[float | None]
    temperature_c: Mapped[float | None]
    volume_ml: Mapped[float | None]
    area_cm2: Mapped[float | None]
    note: Mapped[str | None]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    voided_at: Mapped[datetime | None]
    void_reason: Mapped[str | None]

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)


class Calibration(Base):
    """A model trained on one setup's swabs, for one kind of measurement."""

    __tablename__ = "calibrations"
    __table_args__ = (
        sa.Index(
            "uq_calibrations_active",
            "setup_id",
            "kind",
            unique=True,
            sqlite_where=sa.text("active"),
            postgresql_where=sa.text("active"),
        ),
    )

    id: Mapped[Key]
    setup_id: Mapped[int] = mapped_column(sa.ForeignKey("setups.id"), index=True)
    kind: Mapped[MeasurementKind]
    job_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    """Its training, and later its regrading."""
    error: Mapped[str | None]
    name: Mapped[str | None]
    """None until training ends."""
    files: Mapped[dict[str, str] | None]
    """Storage keys by file name."""
    card: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    lessons: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """The swabs and recordings that it was given, and how the model then in use did on them."""
    active: Mapped[bool] = mapped_column(default=False)
    promoted_at: Mapped[datetime | None]
    holds: Mapped[bool] = mapped_column(default=False)
    """It met the bar for a calibration, and nothing learnt since has undone that."""
    lapse: Mapped[str | None]
    """What has undone it."""
    created_at: Mapped[Created]
    created_by: Mapped[str]

    job: Mapped[Job | None] = relationship(lazy="joined")
