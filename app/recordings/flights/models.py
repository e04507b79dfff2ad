from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.orm import Base, Created, Key
from app.recordings.models import NOT_VOIDED, Recording


class Clip(Base):
    """A place in a flight for a file, or a part of one, from before its first byte arrives.

    It holds what the crew says of the file. Once the file is here, its recording holds the rest.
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

    original_id: Mapped[int | None] = mapped_column(sa.ForeignKey("originals.id"), index=True)
    is_repeat: Mapped[bool] = mapped_column(default=False)
    message: Mapped[str | None]
    """Why its file was refused, or what it repeats."""

    tower_id: Mapped[int | None] = mapped_column(sa.ForeignKey("towers.id"))
    string_id: Mapped[int | None] = mapped_column(sa.ForeignKey("strings.id"))
    """Both are a person's word. Proposals are worked out afresh and never stored."""
    confirmed_by: Mapped[str | None]
    by_order: Mapped[bool] = mapped_column(default=False)
    """What was confirmed is the string that the shooting order proposed."""
    recording_id: Mapped[int | None] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    created_at: Mapped[Created]

    recording: Mapped[Recording | None] = relationship(lazy="joined")

    @property
    def name(self) -> str:
        return PurePosixPath(self.filename).name

    @property
    def is_refused(self) -> bool:
        return bool(self.message and not self.original_id)

    @property
    def counts(self) -> bool:
        """Whether it stands for one filming of one string."""
        is_voided = self.recording and self.recording.voided_at
        return not (self.is_cut or self.set_aside or self.is_repeat or is_voided)

    @property
    def confirmed(self) -> Recording | None:
        """Its recording, once that has a string."""
        return self.recording if self.recording and self.recording.string_id else None

    @property
    def confirmed_string_id(self) -> int | None:
        return self.confirmed.string_id if self.confirmed else self.string_id


COUNTS = ~(Clip.is_cut | Clip.set_aside | Clip.is_repeat | Clip.recording.has(~NOT_VOIDED))


class StoredTrack(Base):
    """The telemetry of one video, which may arrive before or after it."""

    __tablename__ = "tracks"

    flight_id: Mapped[int] = mapped_column(sa.ForeignKey("flights.id"), primary_key=True)
    stem: Mapped[str] = mapped_column(primary_key=True)
    track: Mapped[dict[str, Any]]
