from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.assets.models import FlashoverCause, Wash
from app.core.orm import Base, Created, Key
from ml.grading.assessment import HazardKind


class HazardSource(StrEnum):
    UPLOAD = "upload"
    SENSOR = "sensor"
    REPORT = "report"


class HazardState(StrEnum):
    STANDING = "standing"
    REGRADED = "regraded"
    """A later model no longer sees it. Its alarm stays for a person to close."""
    VOIDED = "voided"
    """The record that showed it was voided, corrected or moved to another string."""


class Hazard(Base):
    """A sign of danger on a string, from `at` until `last_at`."""

    __tablename__ = "hazards"
    __table_args__ = (sa.Index(None, "string_id", "kind", "at"),)

    id: Mapped[Key]
    string_id: Mapped[int] = mapped_column(sa.ForeignKey("strings.id"))
    kind: Mapped[HazardKind]
    at: Mapped[datetime]
    last_at: Mapped[datetime]
    peak_ma: Mapped[float | None]
    finding: Mapped[str]
    source: Mapped[HazardSource]
    witness: Mapped[str]
    """The file, sensor or person that it came from, as a message names it."""
    recording_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("recordings.id", ondelete="CASCADE"), index=True
    )
    """Only a sensor's spare windows are ever deleted, and each day keeps its worst."""
    flashover_id: Mapped[int | None] = mapped_column(sa.ForeignKey("flashovers.id"))
    cause: Mapped[FlashoverCause | None]
    """Of a reported flashover."""
    state: Mapped[HazardState] = mapped_column(default=HazardState.STANDING)
    over: Mapped[bool] = mapped_column(default=False)
    """Calm has followed it, or its sensor was replaced."""
    lasting: Mapped[bool] = mapped_column(default=False)
    """Its sensor's latest reading still shows it."""
    created_at: Mapped[Created]
    worsened_at: Mapped[Created]
    """When it was put on record, or its peak last rose."""
    pending: Mapped[bool] = mapped_column(default=True)
    """The alarms have yet to answer its latest change."""
    alarm_id: Mapped[int | None] = mapped_column(sa.ForeignKey("alarms.id"), index=True)

    @property
    def may_be_dirt(self) -> bool:
        return self.cause.may_be_dirt if self.cause else self.kind is not HazardKind.DRY_DISCHARGE


STANDING = Hazard.state == HazardState.STANDING
NEEDS_NO_WASH = Hazard.cause.is_not(None) & Hazard.cause.in_(
    [cause for cause in FlashoverCause if not cause.may_be_dirt]
)


def washed_since(*only: sa.ColumnElement[bool]) -> sa.Exists:
    """Of a row of `Hazard`."""
    later = (Wash.string_id == Hazard.string_id, Wash.washed_at > Hazard.last_at)
    return sa.exists().where(*later, Wash.voided_at.is_(None), *only).correlate(Hazard)
