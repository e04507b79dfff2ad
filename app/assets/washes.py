"""The record that a string was cleaned. A mistake is voided, never deleted."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, StringEvent, Wash
from app.assets.schemas import WashIn
from app.core import audit, changes, voiding
from app.core.database import actor_of
from app.core.errors import ConflictError
from app.core.orm import fetch
from app.imports.journal import adopt


def record(db: Session, string_id: int, typed: WashIn) -> Wash:
    """Recording the same wash twice gives the first record."""
    fetch(db, String, string_id, lock=True)
    same = sa.select(Wash).filter_by(string_id=string_id, washed_at=typed.washed_at, voided_at=None)
    if wash := db.scalar(same):
        return adopt(db, wash, wash.created_at)
    wash = Wash(string_id=string_id, created_by=actor_of(db), **typed.model_dump())
    db.add(wash)
    db.flush()
    audit.record(db, "recorded a wash", f"string {string_id}", **typed.model_dump())
    changes.mark(db, [string_id])
    return wash


def _refuse_a_replacement(db: Session, wash_id: int) -> None:
    if db.scalar(sa.select(StringEvent.id).filter_by(wash_id=wash_id)):
        raise ConflictError(
            "This wash stands for a replacement. Void or restore the replacement instead, "
            "on the string's insulation page."
        )


def void(db: Session, wash_id: int, why: str) -> Wash:
    _refuse_a_replacement(db, wash_id)
    return voiding.void(db, Wash, wash_id, why)


def restore(db: Session, wash_id: int, why: str) -> Wash:
    _refuse_a_replacement(db, wash_id)
    return voiding.restore(db, Wash, wash_id, why, ["washed_at"])


def of_string(db: Session, string_id: int) -> Sequence[Wash]:
    washes = sa.select(Wash).where(Wash.string_id == string_id)
    return db.scalars(washes.order_by(Wash.washed_at.desc())).all()
