"""Flashovers that people report. A mistake is voided, never deleted."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Flashover, String
from app.core import audit, changes, voiding
from app.core.database import actor_of
from app.core.fields import Input, Output, PastMoment, Sentence
from app.core.orm import fetch


class FlashoverIn(Input):
    occurred_at: PastMoment
    note: Sentence | None = None


class FlashoverOut(Output):
    id: int
    string_id: int
    occurred_at: datetime
    note: str | None
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


def record(db: Session, string_id: int, typed: FlashoverIn) -> Flashover:
    """Recording the same flashover twice gives the first record."""
    fetch(db, String, string_id, lock=True)
    same = sa.select(Flashover).filter_by(string_id=string_id, occurred_at=typed.occurred_at)
    if flashover := db.scalar(same.filter_by(voided_at=None)):
        return flashover
    flashover = Flashover(string_id=string_id, created_by=actor_of(db), **typed.model_dump())
    db.add(flashover)
    db.flush()
    audit.record(db, "recorded a flashover", f"string {string_id}", **typed.model_dump())
    changes.mark(db, [string_id])
    return flashover


def void(db: Session, flashover_id: int, why: str) -> Flashover:
    return voiding.void(db, Flashover, flashover_id, why)


def restore(db: Session, flashover_id: int, why: str) -> Flashover:
    return voiding.restore(db, Flashover, flashover_id, why, ["occurred_at"])


def of_string(db: Session, string_id: int) -> Sequence[Flashover]:
    return db.scalars(sa.select(Flashover).where(Flashover.string_id == string_id)).all()
