"""The record that a string was cleaned. A mistake is voided, never deleted."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Wash
from app.assets.schemas import WashIn
from app.core import audit, changes, clock, voiding
from app.core.database import actor_of
from app.core.orm import fetch

SAME_WITHIN = timedelta(days=1)

Dated = Collection[tuple[int, datetime]]
"""Pairs of a string's id and when it was washed."""


def record(db: Session, string_id: int, typed: WashIn) -> Wash:
    """Recording the same wash twice gives the first record."""
    fetch(db, String, string_id, lock=True)
    same = sa.select(Wash).filter_by(string_id=string_id, washed_at=typed.washed_at, voided_at=None)
    if wash := db.scalar(same):
        return wash
    wash = Wash(string_id=string_id, created_by=actor_of(db), **typed.model_dump())
    db.add(wash)
    db.flush()
    audit.record(db, "recorded a wash", f"string {string_id}", **typed.model_dump())
    changes.mark(db, [string_id])
    return wash


def times_since(db: Session, first: datetime) -> dict[int, list[datetime]]:
    """By string, those that an imported wash from then on could repeat, voided or not."""
    known: dict[int, list[datetime]] = {}
    stored = sa.select(Wash.string_id, Wash.washed_at).where(Wash.washed_at >= first - SAME_WITHIN)
    for string_id, washed_at in db.execute(stored):
        known.setdefault(string_id, []).append(washed_at)
    return known


def unknown(dated: Dated, known: dict[int, list[datetime]]) -> Dated:
    """One within a day of a known wash is that wash. The others are added to `known`."""
    new = []
    for string_id, washed_at in dated:
        others = known.setdefault(string_id, [])
        if all(abs(washed_at - other) >= SAME_WITHIN for other in others):
            others.append(washed_at)
            new.append((string_id, washed_at))
    return new


def add(db: Session, dated: Dated, note: str) -> None:
    shared = {"note": note, "created_by": actor_of(db), "created_at": clock.now()}
    if rows := [{"string_id": string_id, "washed_at": at, **shared} for string_id, at in dated]:
        db.connection().execute(sa.insert(Wash), rows)
        changes.mark(db, (string_id for string_id, _ in dated))


def add_unless_known(db: Session, dated: Dated, note: str) -> list[int]:
    """Imported washes. Gives the string of each that was added."""
    if not dated:
        return []
    add(db, new := unknown(dated, times_since(db, min(at for _, at in dated))), note)
    return [string_id for string_id, _ in new]


def void(db: Session, wash_id: int, why: str) -> Wash:
    return voiding.void(db, Wash, wash_id, why)


def restore(db: Session, wash_id: int, why: str) -> Wash:
    return voiding.restore(db, Wash, wash_id, why, ["washed_at"])


def of_string(db: Session, string_id: int) -> Sequence[Wash]:
    washes = sa.select(Wash).where(Wash.string_id == string_id)
    return db.scalars(washes.order_by(Wash.washed_at.desc())).all()
