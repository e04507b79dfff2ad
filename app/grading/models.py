from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.core.orm import Base, Created, Key
from ml.assessment import Hazard, Reason, Status
from ml.grades import Grade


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
    activity: Mapped[dict[str, Any]]
    explanation: Mapped[dict[str, Any] | None]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    why: Mapped[str | None]
