from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.core.orm import Base, Created, Key
from app.recordings.models import Measurement
from ml.grading.assessment import HazardKind


class ClipState(StrEnum):
    AWAITED = "awaited"
    MEASURING = "measuring"
    MEASURED = "measured"
    FAILED = "failed"
    REPEAT = "repeat"


class Clip(Base):
    """A flight's file, or a part of one, from before its first byte arrives.

    It becomes a recording only once a person has confirmed its string. Until then nothing that
    judges a string can see it, so a wrong proposal cannot make a dirty string look clean.
    """

    __tablename__ = "clips"
    __table_args__ = (sa.Index(None, "string_id", "flight_id"),)

    id: Mapped[Key]
    flight_id: Mapped[int] = mapped_column(sa.ForeignKey("flights.id"), index=True)
    filename: Mapped[str]
    """With its folders, which often name the tower."""
    size_bytes: Mapped[int] = mapped_column(sa.BigInteger)
    fingerprint: Mapped[str | None]
    parent_id: Mapped[int | None] = mapped_column(sa.ForeignKey("clips.id"), index=True)
    """The clip that it was cut from."""
    part: Mapped[dict[str, str]] = mapped_column(default=dict)
    """The span or channel that it was cut to, as reading options."""
    is_cut: Mapped[bool] = mapped_column(default=False)
    set_aside: Mapped[bool] = mapped_column(default=False)
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Capture conditions in which it differs from its flight."""

    state: Mapped[ClipState] = mapped_column(default=ClipState.AWAITED)
    message: Mapped[str | None]
    original_id: Mapped[int | None] = mapped_column(sa.ForeignKey("originals.id"), index=True)
    job_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    thumbnail_storage_key: Mapped[str | None]
    measurement_storage_key: Mapped[str | None]
    measured: Mapped[dict[str, Any] | None]
    """The other columns of its measurement, kept for the recording that it will become."""
    first_look: Mapped[dict[str, Any] | None]
    hazard: Mapped[HazardKind | None]

    tower_id: Mapped[int | None] = mapped_column(sa.ForeignKey("towers.id"))
    string_id: Mapped[int | None] = mapped_column(sa.ForeignKey("strings.id"))
    """Both are a person's word. Proposals are worked out afresh and never stored."""
    confirmed_by: Mapped[str | None]
    recording_id: Mapped[int | None] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    created_at: Mapped[Created]

    @property
    def name(self) -> str:
        return PurePosixPath(self.filename).name

    def measurement(self) -> Measurement | None:
        """A new row, for a recording to take."""
        key = self.measurement_storage_key
        return Measurement(storage_key=key, **self.measured) if self.measured else None

    @property
    def counts(self) -> bool:
        """Whether it stands for one filming of one string."""
        return not (self.is_cut or self.set_aside or self.state is ClipState.REPEAT)


COUNTS = sa.and_(~Clip.is_cut, ~Clip.set_aside, Clip.state != ClipState.REPEAT)


class StoredTrack(Base):
    """The telemetry of one video, which may arrive before or after it."""

    __tablename__ = "tracks"

    flight_id: Mapped[int] = mapped_column(sa.ForeignKey("flights.id"), primary_key=True)
    stem: Mapped[str] = mapped_column(primary_key=True)
    track: Mapped[dict[str, Any]]
