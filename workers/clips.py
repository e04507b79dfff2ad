"""The jobs that look after a flight's clips. Their recordings are graded like any other."""

from sqlalchemy.orm import Session

from app.assessments.flight_report import place_overdue_hazards
from app.core.jobs import Job
from app.recordings.flights import clips
from app.recordings.flights.models import Clip
from workers.work import DatabaseJob, Kinds


def _record(db: Session, job: Job) -> None:
    """For a clip that arrived before an upgrade."""
    if db.get(Clip, job.payload["clip_id"]):
        flight, clip = clips.held(db, job.payload["clip_id"])
        if not clip.confirmed:
            clips.record(db, flight, clip, again=True)


def _warn(db: Session, job: Job) -> None:
    if clip := db.get(Clip, job.payload["clip_id"]):
        place_overdue_hazards(db, clip.flight_id)


KINDS: Kinds = {clips.MEASURE_JOB: DatabaseJob(_record), clips.WARN_JOB: DatabaseJob(_warn)}
