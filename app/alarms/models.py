from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.assets.models import String
from app.core.orm import Base, Created, Key


class AlarmKind(StrEnum):
    """The gravest first."""

    FLASHOVER = "flashover"
    HIGH_CURRENT = "high_current"
    HEAVY_ACTIVITY = "heavy_activity"
    DRY_DISCHARGE = "dry_discharge"
    PULSES = "pulses"
    BURSTINESS = "burstiness"
    WET_WEATHER = "wet_weather"
    SILENT_SENSOR = "silent_sensor"


class AlarmState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"


class Alarm(Base):
    __tablename__ = "alarms"
    __table_args__ = (sa.Index(None, "state", "id"),)

    id: Mapped[Key]
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"), index=True)
    recording_id: Mapped[int | None] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    kind: Mapped[AlarmKind]
    state: Mapped[AlarmState] = mapped_column(default=AlarmState.OPEN)
    message: Mapped[str]
    opened_at: Mapped[Created]
    acknowledged_at: Mapped[datetime | None]
    acknowledged_by: Mapped[str | None]
    cleared_at: Mapped[datetime | None]
    """When its cause went away."""
    closed_at: Mapped[datetime | None]
    closed_by: Mapped[str | None]
    closing_note: Mapped[str | None]

    string: Mapped[String] = relationship(lazy="joined", innerjoin=True)
