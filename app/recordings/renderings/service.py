import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, jobs, timekeeping
from app.core.database import lock
from app.core.errors import NotFoundError
from app.core.jobs import JobState, Lane
from app.recordings.models import Recording, State
from app.recordings.renderings.models import Rendering
from app.recordings.service import QUICK_LANE_BYTES
from app.recordings.uploads.service import discard

PREVIEW_JOB, EXCERPT_JOB = "render_preview", "read_excerpt"
EXCERPT_FILE = "excerpt.json"
EXCERPT_S = 2
KEPT_FOR = timedelta(days=30)
RETRY_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class Wanted:
    job_kind: str
    lane: Lane
    original_id: int
    options: dict[str, str]

    @property
    def name(self) -> str:
        said = json.dumps([self.job_kind, self.original_id, self.options], sort_keys=True)
        return hashlib.sha256(said.encode()).hexdigest()


def preview_of(recording: Recording) -> Wanted:
    if not (recording.measurement and recording.measurement.is_of_video):
        raise NotFoundError("Only a video that has been measured has a preview.")
    options = recording.measurement.options
    if usual := recording.measurement.read_as.get("usual_overlay"):
        options = options | {"usual_overlay": usual}
    return Wanted(PREVIEW_JOB, Lane.HEAVY, recording.original_id, options)


def excerpt_of(recording: Recording, at_s: float) -> Wanted:
    """It starts on a whole second, so that neighbouring waveforms share one."""
    if not (recording.measurement and recording.measurement.rules.has_samples):
        raise NotFoundError("Only a current waveform that has been measured has samples to show.")
    span = {"start_s": str(int(at_s)), "end_s": str(int(at_s) + EXCERPT_S)}
    lane = Lane.QUICK if recording.original.size_bytes <= QUICK_LANE_BYTES else Lane.HEAVY
    return Wanted(EXCERPT_JOB, lane, recording.original_id, recording.measurement.options | span)


def find(db: Session, wanted: Wanted) -> Rendering | None:
    """One that is ready, under way, or only just failed."""
    found = db.scalar(sa.select(Rendering).filter_by(name=wanted.name))
    if found is None or found.storage_key:
        return found
    if (job := found.job) is None or job.state is JobState.DONE:
        return None
    return None if job.finished_at and clock.now() - job.finished_at > RETRY_AFTER else found


def ask_for(db: Session, wanted: Wanted) -> Rendering:
    lock(db, wanted.name)
    if found := find(db, wanted):
        return found
    db.execute(sa.delete(Rendering).filter_by(name=wanted.name))
    rendering = Rendering(name=wanted.name, original_id=wanted.original_id, options=wanted.options)
    rendering.job = jobs.enqueue(db, wanted.job_kind, lane=wanted.lane)
    db.add(rendering)
    db.flush()
    return rendering


def prepare_preview(db: Session, recording: Recording) -> None:
    """After a grade. It costs more than grading, so in a batch it waits until somebody looks."""
    if recording.flight_id or not (recording.measurement and recording.measurement.is_of_video):
        return
    waiting = sa.select(Recording.id).where(Recording.state.in_([State.QUEUED, State.RUNNING]))
    if db.scalar(waiting.limit(1)) is None:
        ask_for(db, preview_of(recording))


def forget_old(db: Session) -> None:
    old = sa.delete(Rendering).where(Rendering.created_at < timekeeping.proven_now(db) - KEPT_FOR)
    discard(db, [key for key in db.scalars(old.returning(Rendering.storage_key)) if key])
