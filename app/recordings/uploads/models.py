from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.jobs import Job
from app.core.orm import Base, Created, Key


class TransferState(StrEnum):
    RECEIVING = "receiving"
    ASSEMBLING = "assembling"
    DONE = "done"
    FAILED = "failed"


class Transfer(Base):
    """One file on its way in, for a flight's clip or as a recording of its own."""

    __tablename__ = "transfers"

    id: Mapped[Key]
    token: Mapped[str] = mapped_column(unique=True)
    size_bytes: Mapped[int] = mapped_column(sa.BigInteger)
    received_bytes: Mapped[int] = mapped_column(sa.BigInteger, default=0)
    stated: Mapped[str]
    """The Upload-Metadata header, which the protocol gives back unchanged."""
    upload: Mapped[dict[str, Any] | None]
    clip_id: Mapped[int | None] = mapped_column(sa.ForeignKey("clips.id"), index=True)
    recording_id: Mapped[int | None] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    state: Mapped[TransferState] = mapped_column(default=TransferState.RECEIVING)
    message: Mapped[str | None]
    job_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    expires_at: Mapped[datetime] = mapped_column(index=True)
    created_at: Mapped[Created]
    created_by: Mapped[str]

    job: Mapped[Job | None] = relationship()

    @property
    def folder(self) -> str:
        """Where its parts are stored."""
        return f"uploads/{self.token}"


class Part(Base):
    """A stored stretch of a transfer. Its parts follow on from each other without a gap."""

    __tablename__ = "transfer_parts"

    transfer_id: Mapped[int] = mapped_column(
        sa.ForeignKey("transfers.id", ondelete="CASCADE"), primary_key=True
    )
    offset_bytes: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    storage_key: Mapped[str]
