"""Grading a setup's history again from stored measurements, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa
from sqlalchemy.orm import Session, selectinload

from app.assessments import scope
from app.assessments import service as assessments
from app.assessments.models import Assessment, Calibration
from app.assessments.stored_models import StoredModel
from app.core import jobs
from app.core.jobs import Job
from app.recordings.models import Measurement, Recording
from app.recordings.service import queue
from app.swabs.models import Swab
from ml.grading import assessment as verdicts

JOB = "regrade_setup"
BATCH = 250


@dataclass(frozen=True)
class RegradeCursor:
    """Where a batch starts. Each job queues the next, so other heavy work gets its turn."""

    by: str
    why: str
    total: int
    last_swab: int
    """A swab entered later must not move its string to the part that is already done."""
    done: int = 0
    swabbed: bool = True
    """Swabbed strings go first, so that a model they contradict lapses before it is relied on."""
    after_id: int = 0


@dataclass(frozen=True)
class RegradeItem:
    recording_id: int
    measurement_key: str
    capture: verdicts.Capture


def _history(calibration: Calibration) -> sa.Select[int]:
    return (
        sa.select(Recording.id)
        .join(Measurement, Measurement.id == Recording.measurement_id)
        .where(Recording.setup_id == calibration.setup_id, Measurement.kind == calibration.kind)
        .where(Recording.assessment_id.is_not(None))
    )


def start(db: Session, calibration: Calibration, by: str, why: str) -> None:
    """With whichever model is then in use. Any earlier regrading of this history stops."""
    siblings = sa.select(Calibration).filter_by(
        setup_id=calibration.setup_id, kind=calibration.kind
    )
    for sibling in db.scalars(siblings.where(Calibration.name.is_not(None))):
        sibling.job = None
    total = db.scalar(sa.select(sa.func.count()).select_from(_history(calibration).subquery()))
    last_swab = db.scalar(sa.select(sa.func.max(Swab.id)))
    _queue(db, calibration, RegradeCursor(by, why, total or 0, last_swab or 0))


def _queue(db: Session, calibration: Calibration, place: RegradeCursor) -> None:
    calibration.job = jobs.enqueue(db, JOB, asdict(place), jobs.Lane.HEAVY)
    db.flush()


def owner(db: Session, job: Job) -> Calibration | None:
    """None once a later promotion, rollback or lapse has taken over."""
    return db.scalar(sa.select(Calibration).where(Calibration.job_id == job.id))


def progress(job: Job) -> float:
    place = RegradeCursor(**job.payload)
    return min(place.done / max(place.total, 1), 1.0)


def batch(db: Session, calibration: Calibration, place: RegradeCursor) -> list[RegradeItem]:
    swabbed = sa.exists().where(Swab.string_id == Recording.string_id, Swab.id <= place.last_swab)
    ids = _history(calibration).where(
        Recording.id > place.after_id, swabbed if place.swabbed else ~swabbed
    )
    chosen = db.scalars(ids.order_by(Recording.id).limit(BATCH)).all()
    return [_item(db, recording) for recording in db.scalars(_recordings(chosen))]


def _recordings(ids: Sequence[int]) -> sa.Select[Recording]:
    chosen = sa.select(Recording).where(Recording.id.in_(ids)).order_by(Recording.id)
    return chosen.options(selectinload(Recording.flight))


def _item(db: Session, recording: Recording) -> RegradeItem:
    assert recording.measurement
    return RegradeItem(
        recording.id, recording.measurement.storage_key, assessments.capture_of(db, recording)
    )


def save(
    db: Session,
    calibration: Calibration,
    place: RegradeCursor,
    results: Mapping[RegradeItem, verdicts.GradingResult | None],
    model: StoredModel | None,
) -> list[Recording]:
    """Add a row for each verdict that has changed, and queue the next batch. Gives them."""
    ids = [item.recording_id for item in results]
    locked = _recordings(ids).with_for_update(key_share=True, of=Recording)
    # One that was corrected meanwhile has a job of its own, or has been through one.
    settled = _history(calibration).where(Recording.id.in_(ids))
    recordings = db.scalars(locked).all()
    unchanged, earlier = set(db.scalars(settled)), assessments.by_models(db, ids)
    rows = []
    for recording in recordings:
        if recording.id not in unchanged:
            continue
        # One that has changed meanwhile, or whose measurement must be made again, has none.
        if (verdict := results.get(_item(db, recording))) is None:
            queue(db, recording, place.why)
        else:
            row = assessments.row_for(recording, verdict, place.by, place.why, model)
            rows.append((recording, row))
    scope.limit(db, rows)
    added = [(each, row) for each, row in rows if not _says_the_same(row, earlier[each.id])]
    assessments.make_current(db, added)
    onward = replace(place, done=place.done + len(ids))
    if len(ids) == BATCH:
        _queue(db, calibration, replace(onward, after_id=max(ids)))
    elif place.swabbed:
        _queue(db, calibration, replace(onward, swabbed=False, after_id=0))
    return [recording for recording, _ in added]


def _says_the_same(new: Assessment, old: Assessment) -> bool:
    names = ("calibration_id", "model", "status", "esdd_mg_cm2", "esdd_high", "reason", "hazard")
    return all(getattr(new, name) == getattr(old, name) for name in names)
