"""Letting old originals go. Measurements and history always stay."""

import sys
from datetime import timedelta
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core import audit, clock, preferences, timekeeping
from app.core.fields import Typed
from app.core.preferences import Preferences
from app.recordings.models import CONFIRMED, NOT_VOIDED, Original, Recording, State

BATCH = 5000


class Retention(Preferences):
    group = "retention"

    keep_originals_days: Annotated[int, Field(ge=30, le=36_500), Typed] | None = Field(
        default=None, description="Null keeps them for good."
    )


def drop_old_originals(db: Session) -> list[str]:
    """Mark those whose every recording is old and graded, and give their keys to delete."""
    if (days := preferences.load(db, Retention).keep_originals_days) is None:
        return []
    before = timekeeping.proven_now(db) - timedelta(days=days)
    # One that came after a young one is young too, though a clock set back gave it an old date.
    young = sa.select(sa.func.min(Original.id)).where(
        Original.created_at.between(before, clock.now())
    )
    first_young_id = db.scalar(young) or sys.maxsize
    its_recordings = sa.exists().where(Recording.original_id == Original.id)
    still_needed = sa.or_(
        Recording.state != State.DONE, Recording.created_at > before, ~CONFIRMED & NOT_VOIDED
    )
    old = db.scalars(
        sa.select(Original)
        .where(Original.dropped_at.is_(None), Original.created_at < before)
        .where(its_recordings.where(CONFIRMED), ~its_recordings.where(still_needed))
        .where(Original.id < sa.literal(first_young_id, sa.BigInteger))
        .limit(BATCH)
    ).all()
    for original in old:
        original.dropped_at = clock.now()
    if old:
        audit.record(db, "dropped old originals", "settings retention", files=len(old))
    return [original.storage_key for original in old]


def kept_bytes(db: Session) -> int:
    kept = sa.select(sa.func.sum(Original.size_bytes)).where(Original.dropped_at.is_(None))
    return int(db.scalar(kept) or 0)
