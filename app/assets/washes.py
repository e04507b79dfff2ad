"""The record that a string was cleaned. A mistake is voided, never deleted."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Wash
from app.assets.schemas import WashIn
from app.core import audit, clock, events
from app.core.database import actor_of
from app.core.orm import fetch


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
    events.publish(db, "wash.recorded", wash_id=wash.id, string_id=string_id)
    return wash


def add_unless_known(db: Session, dated: Collection[tuple[int, datetime]], note: str) -> list[int]:
    """Imported washes. One within a day of a stored wash, voided or not, is that wash."""
    if not dated:
        return []
    known: dict[int, list[datetime]] = {}
    earliest = min(washed_at for _, washed_at in dated) - timedelta(days=1)
    stored = sa.select(Wash.string_id, Wash.washed_at).where(Wash.washed_at >= earliest)
    for string_id, washed_at in db.execute(stored):
        known.setdefault(string_id, []).append(washed_at)
    shared = {"note": note, "created_by": actor_of(db), "created_at": clock.now()}
    new = []
    for string_id, washed_at in dated:
        others = known.setdefault(string_id, [])
        if all(abs(washed_at - other) >= timedelta(days=1) for other in others):
            others.append(washed_at)
            new.append((string_id, washed_at))
    if new:
        rows = [{"string_id": string_id, "washed_at": at, **shared} for string_id, at in new]
        db.connection().execute(sa.insert(Wash), rows)
    return [string_id for string_id, _ in new]


def void(db: Session, wash_id: int, why: str) -> Wash:
    wash = fetch(db, Wash, wash_id, lock=True)
    if wash.voided_at is None:
        wash.voided_at, wash.void_reason = clock.now(), why
        audit.record(db, "voided a wash", f"string {wash.string_id}", wash=wash.id, why=why)
        events.publish(db, "wash.voided", wash_id=wash.id, string_id=wash.string_id)
    return wash


def of_string(db: Session, string_id: int) -> Sequence[Wash]:
    washes = sa.select(Wash).where(Wash.string_id == string_id)
    return db.scalars(washes.order_by(Wash.washed_at.desc())).all()
