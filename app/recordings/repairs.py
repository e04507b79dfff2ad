"""Asking for a lost or damaged measurement to be made again."""

from dataclasses import dataclass, replace
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, jobs
from app.core.database import lock
from app.core.errors import ConflictError, NotFoundError
from app.core.jobs import Job
from app.recordings.models import Recording
from app.recordings.service import QUICK_LANE_BYTES
from ml.errors import InputError
from ml.reading.options import Overlay, ReadingOptions

JOB = "rebuild_measurement"
RETRY_AFTER = timedelta(minutes=1)
LOST = "This recording's stored measurement is lost or damaged."


@dataclass(frozen=True)
class MeasurementSource:
    key: str
    original_key: str
    options: ReadingOptions


def source_of(recording: Recording) -> MeasurementSource:
    stored = recording.measurement
    assert stored
    usual = stored.read_as.get("usual_overlay")
    options = replace(ReadingOptions.parse(stored.options), usual_overlay=usual and Overlay(usual))
    return MeasurementSource(stored.storage_key, recording.original.storage_key, options)


def request(db: Session, recording: Recording) -> InputError:
    """Gives the refusal for whoever wanted the measurement. Raise it after the commit."""
    lock(db, "repairs")
    its_own = Job.kind == JOB, Job.payload["recording_id"].as_integer() == recording.id
    last = db.scalar(sa.select(Job).where(*its_own).order_by(Job.id.desc()).limit(1))
    ended_at = last.finished_at if last else None
    if last and last.error and ended_at and abs(clock.now() - ended_at) < RETRY_AFTER:
        return NotFoundError(f"{LOST} It could not be made again from its original. {last.error}")
    if last is None or ended_at:
        is_small = recording.original.size_bytes <= QUICK_LANE_BYTES
        lane = jobs.Lane.QUICK if is_small else jobs.Lane.HEAVY
        jobs.enqueue(db, JOB, {"recording_id": recording.id}, lane)
    return ConflictError(f"{LOST} It is being made again from its original. Try again shortly.")
