"""A person's word on a result. It is a new row, and the model's stays."""

import math

from sqlalchemy.orm import Session

from app.assessments import service as assessments
from app.assessments.models import Assessment, Review
from app.core import audit
from app.core.database import actor_of
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.recordings.models import Recording
from ml.grading.assessment import Status
from ml.grading.grades import Grade

# The scale's two open ends, closed for a grade that has no ESDD of its own.
CLEANEST_MG_CM2, DIRTIEST_MG_CM2 = 0.01, 0.6
NOT_COPIED = ("id", "created_at", "created_by", "why", "review", "doubt")


def confirm(db: Session, assessment_id: int, why: str) -> Recording:
    """Agree with the model, which withdraws any override. It adds no trust."""
    recording, models = _open(db, assessment_id)
    _add(db, recording, _copy(models), Review.CONFIRMED, why)
    return recording


def override(db: Session, assessment_id: int, grade: Grade, why: str) -> Recording:
    """A dirtier grade can bring a wash forward, and raises no alarm. No override is trusted."""
    recording, models = _open(db, assessment_id)
    if grade is models.grade:
        raise FieldError("grade", f"The model gave grade {grade} too. Confirm it instead.")
    if models.grade is None and grade.rank < Grade.III.rank:
        raise FieldError(
            "grade",
            "An inconclusive recording cannot show that a string is clean. Give III or IV, or "
            "record or swab it again.",
        )
    low, high = grade.band_mg_cm2
    low, high = max(low, CLEANEST_MG_CM2), min(high, DIRTIEST_MG_CM2)
    row = _copy(models)
    row.status, row.grade, row.reason = Status.PROVISIONAL, grade, None
    row.esdd_low, row.esdd_mg_cm2, row.esdd_high = low, round(math.sqrt(low * high), 3), high
    row.out_of_range = row.upper_bound_only = False
    row.message = f"{actor_of(db)} set grade {grade}. The model gave {models.grade or 'none'}."
    if models.grade and grade.rank < models.grade.rank:
        row.message += " Washing is still planned on the model's result; a swab can change that."
    _add(db, recording, row, Review.OVERRIDDEN, why)
    return recording


def _open(db: Session, assessment_id: int) -> tuple[Recording, Assessment]:
    recording_id = fetch(db, Assessment, assessment_id).recording_id
    recording = fetch(db, Recording, recording_id, lock=True)
    if recording.assessment_id != assessment_id:
        raise ConflictError(
            f"Recording {recording_id} has been corrected, regraded or reviewed since this "
            "assessment. Look at its present result, and review that."
        )
    return recording, assessments.by_models(db, [recording_id])[recording_id]


def _copy(assessment: Assessment) -> Assessment:
    names = (column.key for column in Assessment.__table__.columns)
    return Assessment(**{n: getattr(assessment, n) for n in names if n not in NOT_COPIED})


def _add(db: Session, recording: Recording, row: Assessment, review: Review, why: str) -> None:
    row.review, row.why, row.created_by = review, why, actor_of(db)
    assessments.make_current(db, [(recording, row)])
    action = "confirmed a result" if review is Review.CONFIRMED else "overrode a result"
    audit.record(db, action, f"recording {recording.id}", grade=row.grade, why=why)
