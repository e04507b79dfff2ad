"""Who did what. Entries name things as text, so that they outlive them."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import actor_of
from app.core.orm import Base, Created, Key

MARKED_ENTRIES = 100

Mark = frozenset[int]
"""The newest entries' ids. One id would not do, since PostgreSQL commits them out of order."""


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
    entry = AuditEntry(
        actor=actor_of(db), action=action, subject=subject, detail=to_jsonable_python(told)
    )
    db.add(entry)
    db.info.setdefault("audited", []).append(entry)


def edits(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Details for `record`: the values that changed, and under `was` what they replaced."""
    changed = {name: value for name, value in after.items() if value != before[name]}
    return changed and changed | {"was": {name: before[name] for name in changed}}


def assign(row: Base, values: Mapping[str, Any]) -> dict[str, Any]:
    """Set a row's attributes. Gives details for `record`: a new row's values, or the edits."""
    before = {name: getattr(row, name) for name in values}
    for name, value in values.items():
        setattr(row, name, value)
    return edits(before, values) if sa.inspect(row).persistent else dict(values)


def mark(db: Session) -> Mark:
    newest = sa.select(AuditEntry.id).order_by(AuditEntry.id.desc()).limit(MARKED_ENTRIES)
    return frozenset(db.scalars(newest))


def is_overtaken(db: Session, since: Mark) -> bool:
    """Whether another transaction has done, since the mark, what this one does to a subject."""
    db.flush()
    own: list[AuditEntry] = db.info.get("audited", [])
    known, done = since | {each.id for each in own}, {(each.action, each.subject) for each in own}
    recent = db.scalars(sa.select(AuditEntry).where(AuditEntry.id > min(since, default=0)))
    return any(each.id not in known and (each.action, each.subject) in done for each in recent)
