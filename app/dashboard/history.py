"""A string's recordings and washes in one order."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import washes
from app.assets.models import Wash
from app.grading import service as grading
from app.grading.models import Assessment
from app.recordings.models import Recording

MAX_RECORDINGS = 200


@dataclass(frozen=True)
class Entry:
    at: datetime
    recording: Recording | None = None
    assessment: Assessment | None = None
    wash: Wash | None = None


def of_string(db: Session, string_id: int) -> list[Entry]:
    """Newest first, by capture time."""
    at = sa.func.coalesce(Recording.captured_at, Recording.created_at)
    newest = sa.select(Recording).where(Recording.string_id == string_id).order_by(at.desc())
    recordings = db.scalars(newest.limit(MAX_RECORDINGS)).all()
    assessments = grading.current(db, recordings)
    entries = [Entry(r.captured_at or r.created_at, r, assessments.get(r.id)) for r in recordings]
    entries += [Entry(wash.washed_at, wash=wash) for wash in washes.of_string(db, string_id)]
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def chart(entries: list[Entry]) -> dict[str, list[object]]:
    return {
        "readings": [
            [entry.at.timestamp(), found.esdd_low, found.esdd_mg_cm2, found.esdd_high]
            for entry in reversed(entries)
            if (found := entry.assessment) and found.esdd_mg_cm2
        ],
        "washes": [e.at.timestamp() for e in entries if e.wash and not e.wash.voided_at],
    }
