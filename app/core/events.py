"""What has happened, numbered in commit order, for jobs and other systems to follow."""

from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import before_commit, lock
from app.core.orm import Base, Created


class Event(Base):
    __tablename__ = "events"
    __table_args__ = (
        sa.Index(None, "kind", "at"),
        {"sqlite_autoincrement": True},  # A number is never given out twice.
    )

    id: Mapped[int] = mapped_column(
        sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True
    )
    at: Mapped[Created]
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]


def publish(db: Session, kind: str, **payload: Any) -> None:
    if "events" not in db.info:
        db.info["events"] = []
        before_commit(db, partial(_append, db))
    db.info["events"].append({"kind": kind, "payload": payload})


def _append(db: Session) -> None:
    # Numbers are drawn under a lock held until the commit. Otherwise a reader could see number 8,
    # move on, and never learn of a number 7 that committed later.
    lock(db, "events")
    db.execute(sa.insert(Event), db.info.pop("events"))


def latest(db: Session) -> int:
    return db.scalar(sa.select(sa.func.max(Event.id))) or 0


def time_of(db: Session, number: int) -> datetime | None:
    return db.scalar(sa.select(Event.at).filter_by(id=number))


def forget(db: Session, *which: sa.ColumnElement[bool]) -> None:
    # The newest event stays, since cursors are checked against its number.
    db.connection().execute(sa.delete(Event).where(Event.id < latest(db), *which))
