"""The writes that have been done under an `Idempotency-Key`, and their answers."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core import timekeeping
from app.core.database import lock
from app.core.errors import ConflictError
from app.core.orm import Base, Created

KEY_LIFE = timedelta(days=2)


class IdempotencyRecord(Base):
    """Added in the write's own transaction, so it exists exactly if the write happened."""

    __tablename__ = "done_writes"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A digest of the key and the caller's credential."""
    at: Mapped[Created] = mapped_column(index=True)
    request: Mapped[dict[str, Any]]
    status: Mapped[int | None]
    """None until the answer is ready, and for good if the server stopped first."""
    headers: Mapped[dict[str, str] | None]
    body: Mapped[bytes | None]
    """None for an answer that holds a secret or is very large."""


def claim(db: Session, key: str, request: dict[str, Any]) -> None:
    lock(db, f"write {key}")
    if db.get(IdempotencyRecord, key):
        raise ConflictError(
            "A request with this Idempotency-Key has just been carried out. "
            "Send it again for its answer."
        )
    db.add(IdempotencyRecord(key=key, request=request))


def forget_old(db: Session) -> None:
    before = timekeeping.proven_now(db) - KEY_LIFE
    db.connection().execute(sa.delete(IdempotencyRecord).where(IdempotencyRecord.at < before))
