"""The job that measures a flight's clip as soon as it arrives, confirmed or not."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy.orm import Session

from app.alarms import service as alarms
from app.alarms.following import ADVICE
from app.alarms.models import AlarmKind
from app.assessments.flight_report import Result, report
from app.core import changes, clock, jobs
from app.core.errors import NotFoundError
from app.core.jobs import Job
from app.core.orm import fetch
from app.core.storage import Storage, put_bytes
from app.hazards.service import FINDINGS
from app.recordings.flights import clips, sources
from app.recordings.flights.models import Clip, ClipState
from app.recordings.models import Flight, Original, Recording
from app.recordings.schemas import CaptureIn
from ml.reading.contents import Progress
from workers.grading import task_of
from workers.measuring import Graded, GradingTask, Question, measure_and_grade
from workers.work import DatabaseJob, Kinds, SubprocessJob

WARN_JOB = "warn_of_clip"
CONFIRM_WITHIN = timedelta(hours=1)
THUMBNAIL_AT_S = 1


@dataclass(frozen=True)
class Looked:
    result: Graded | Question
    thumbnail_key: str | None


def _clip(db: Session, job: Job) -> tuple[Flight, Clip] | None:
    """None once it has been cut again, or handed to a newer job."""
    try:
        flight, clip = clips.held(db, job.payload["clip_id"])
    except NotFoundError:
        return None
    return (flight, clip) if clip.job_id == job.id else None


def _load(db: Session, job: Job) -> GradingTask | None:
    if (found := _clip(db, job)) is None or found[1].is_cut:
        return None
    flight, clip = found
    assert clip.original_id
    details = sources.load(db, flight, sources.stem_of(clip.filename)).details(clip)
    # The recording that it would become. It joins no session, so it is never stored.
    draft = Recording(
        original=fetch(db, Original, clip.original_id),
        setup=flight.setup,
        setup_id=flight.setup_id,
        flight=flight,
        options=details.options(),
        measurement=clip.measurement(),
        **details.model_dump(include={*CaptureIn.model_fields}),
    )
    return task_of(db, draft)


def look(task: GradingTask, storage: Storage, progress: Progress) -> Looked:
    result = measure_and_grade(task, storage, progress)
    new = result.measurement if isinstance(result, Graded) else None
    if new is None or not new.read_as.get("overlay"):
        return Looked(result, None)
    from ml.uv.preview import thumbnail

    at_s = float(task.options.get("start_s", 0)) + min(THUMBNAIL_AT_S, new.duration_s / 2)
    with storage.local_copy(task.original_key) as path:
        jpeg = thumbnail(path, at_s)
    put_bytes(storage, key := f"thumbnails/{hashlib.sha256(jpeg).hexdigest()}", jpeg)
    return Looked(result, key)


def _save(db: Session, job: Job, task: GradingTask, looked: Looked) -> None:
    if (found := _clip(db, job)) is None:
        return
    (flight, clip), result = found, looked.result
    clip.state, clip.thumbnail_storage_key = (
        ClipState.MEASURED,
        looked.thumbnail_key or clip.thumbnail_storage_key,
    )
    if isinstance(result, Question):
        clip.message = f"Confirm its string, then answer on its own page. {result.message}"
    else:
        if result.measurement:
            columns: dict[str, Any] = vars(result.measurement) | {"options": task.options}
            clip.measurement_storage_key, clip.measured = columns.pop("storage_key"), columns
        first_look = Result.model_validate(result.assessment).model_dump(mode="json")
        clip.first_look, clip.message = None if result.refusal else first_look, result.refusal
        clip.hazard = result.assessment.hazard
        if clip.hazard and not clip.string_id:
            jobs.enqueue(db, WARN_JOB, job.payload, run_after=clock.now() + CONFIRM_WITHIN)
    clips.record_if_ready(db, flight, clip)


def _give_up(db: Session, job: Job, message: str) -> None:
    if found := _clip(db, job):
        clip = found[1]
        clip.state, clip.message = ClipState.FAILED, message
        changes.mark(db, [clip.string_id])


def _warn(db: Session, job: Job) -> None:
    """A hazard does not wait for a confirmation that may never come."""
    clip = db.get(Clip, job.payload["clip_id"])
    if clip and clip.hazard and clip.counts and not clip.string_id:
        rows = report(db, fetch(db, Flight, clip.flight_id)).clips
        if string_id := next(row.string_id for row in rows if row.id == clip.id):
            message = (
                f"{clip.name} of flight {clip.flight_id} seems to show this string, but nobody has "
                f"confirmed that. {FINDINGS[clip.hazard]} {ADVICE[clip.hazard]}"
            )
            alarms.advise(db, string_id, AlarmKind(clip.hazard), message)


KINDS: Kinds = {
    clips.MEASURE_JOB: SubprocessJob(_load, look, _save, _give_up),
    WARN_JOB: DatabaseJob(_warn),
}
