"""Who did what. Entries name things as text, so that they outlive them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import actor_of
from app.core.orm import Base, Created, Key


class AuditEntry(Base):
    __tablename__ = "audit_entries"

    id: Mapped[Key]
    at: Mapped[Created]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    detail: Mapped[dict[str, Any]]


def record(db: Session, action: str, subject: str, /, **detail: Any) -> None:
    """`action` is a past-tense phrase, and `subject` a noun and its id, like "recording 12"."""
    told = {name: value for name, value in detail.items() if value is not None}
    db.add(
        AuditEntry(
            actor=actor_of(db), action=action, subject=subject, detail=to_jsonable_python(told)
        )
    )


def about(db: Session, subject: str) -> Sequence[AuditEntry]:
    entries = sa.select(AuditEntry).where(AuditEntry.subject == subject)
    return db.scalars(entries.order_by(AuditEntry.id.desc())).all()
