"""Letting old originals go. Measurements and history always stay."""

from datetime import timedelta
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.core import audit, clock, preferences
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
    before = clock.now() - timedelta(days=days)
    its_recordings = sa.exists().where(Recording.original_id == Original.id)
    still_needed = sa.or_(
        Recording.state != State.DONE, Recording.created_at > before, ~CONFIRMED & NOT_VOIDED
    )
    old = db.scalars(
        sa.select(Original)
        .where(Original.dropped_at.is_(None), Original.created_at < before)
        .where(its_recordings.where(CONFIRMED), ~its_recordings.where(still_needed))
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
