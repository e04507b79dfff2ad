from datetime import date, datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import String
from app.core.orm import Base
from ml.assessment import Hazard
from ml.grades import Grade


class Standing(StrEnum):
    UNKNOWN = "unknown"
    INCONCLUSIVE = "inconclusive"
    PROVISIONAL = "provisional"
    GRADED = "graded"


class Condition(Base):
    """Worked out from a string's evidence, so it can be rebuilt at any time."""

    __tablename__ = "conditions"
    __table_args__ = (
        sa.Index(None, "rank", "string_id"),
        sa.Index(None, "due_on", "rank", "string_id"),
    )

    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), primary_key=True)
    status: Mapped[Standing] = mapped_column(default=Standing.UNKNOWN)
    grade: Mapped[Grade | None]
    esdd_mg_cm2: Mapped[float | None]
    esdd_low: Mapped[float | None]
    esdd_high: Mapped[float | None]
    hazard: Mapped[Hazard | None]
    evidence_at: Mapped[datetime | None]
    stale_at: Mapped[datetime | None]
    last_washed_at: Mapped[datetime | None]
    needs_inspection: Mapped[bool] = mapped_column(default=True)
    due_on: Mapped[date | None]
    """None for a string that is never due, such as a retired one."""
    reason: Mapped[str] = mapped_column(default="Being worked out.")
    rank: Mapped[float] = mapped_column(default=0.0)
    """Lowest is worst."""

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)
