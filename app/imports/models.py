from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.core.orm import Base, Created, Key


class Import(Base):
    """One file that was imported, with what is needed to undo it."""

    __tablename__ = "imports"

    id: Mapped[Key]
    kind: Mapped[str]
    filename: Mapped[str]
    created_at: Mapped[Created]
    created_by: Mapped[str]
    counts: Mapped[dict[str, Any]]
    headings_key: Mapped[str]
    matches: Mapped[dict[str, str] | None]
    """What a person matched the columns to. It holds for later files with the same headings."""
    journal: Mapped[bytes] = mapped_column(deferred=True)
    withdrawn: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """By table, the ids of the records that it, or undoing it, has voided."""
    undone_at: Mapped[datetime | None]
    undone_by: Mapped[str | None]
    undo_reason: Mapped[str | None]
    kept: Mapped[list[str] | None]
    """What undoing it left as it was, and why."""
