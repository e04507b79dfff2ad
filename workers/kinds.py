"""Every kind of job, by the name in its row."""

from datetime import timedelta
from typing import Any

from sqlalchemy.orm import Session

from app.accounts import sessions
from app.core import clock, errands, idempotency, jobs
from app.core.database import survey_tables
from app.core.jobs import Job
from app.dashboard import tallies
from app.grading import calibrations, quiet_clips, regrading
from app.planning import plans
from app.recordings import service as recordings
from app.recordings.flights import clips
from app.recordings.renderings import service as renderings
from app.recordings.uploads import service as uploads
from app.weather import stations
from workers import conditions, live, pushing
from workers.assembling import ASSEMBLE_UPLOAD, DISCARD_FILES
from workers.calibrating import REGRADE_SETUP, TRAIN_CALIBRATION
from workers.clips import MEASURE_CLIP, WARN_JOB, WARN_OF_CLIP
from workers.errands import KINDS as ERRANDS
from workers.grading import GRADE_RECORDING
from workers.planning import COMPARE_CREWS, MAKE_PLAN
from workers.rendering import READ_EXCERPT, RENDER_PREVIEW
from workers.retention import DROP_OLD_ORIGINALS
from workers.weather import FETCH_WEATHER, FOLLOW_RAIN, FOLLOW_WEATHER
from workers.work import Chore, Computation, Errand, Watch

KEEP_DONE_JOBS = timedelta(days=7)


def _settle_flight(db: Session, job: Job) -> None:
    quiet_clips.settle(db, job.payload["flight_id"])


def _tidy_up(db: Session, job: Job) -> None:
    sessions.forget_expired(db)
    idempotency.forget_old(db)
    uploads.forget_expired(db)
    renderings.forget_old(db)
    uploads.discard(db, errands.release_old_files(db))
    jobs.forget_done(db, clock.now() - KEEP_DONE_JOBS)


KINDS: dict[str, Computation[Any, Any] | Chore | Errand[Any]] = {
    recordings.GRADE_JOB: GRADE_RECORDING,
    recordings.SETTLE_FLIGHT_JOB: Chore(_settle_flight),
    clips.MEASURE_JOB: MEASURE_CLIP,
    WARN_JOB: WARN_OF_CLIP,
    renderings.PREVIEW_JOB: RENDER_PREVIEW,
    renderings.EXCERPT_JOB: READ_EXCERPT,
    uploads.ASSEMBLE_JOB: ASSEMBLE_UPLOAD,
    uploads.DISCARD_JOB: DISCARD_FILES,
    calibrations.TRAIN_JOB: TRAIN_CALIBRATION,
    regrading.JOB: REGRADE_SETUP,
    **conditions.KINDS,
    stations.FEED_JOB: FETCH_WEATHER,
    stations.RAIN_JOB: FOLLOW_RAIN,
    stations.FOLLOW_JOB: FOLLOW_WEATHER,
    "drop_old_originals": DROP_OLD_ORIGINALS,
    **ERRANDS,
    **live.KINDS,
    **pushing.KINDS,
    plans.PLAN_JOB: MAKE_PLAN,
    plans.COMPARE_JOB: COMPARE_CREWS,
    tallies.JOB: Chore(
        lambda db, job: tallies.recount(db), when=Watch(tallies.is_outdated, jobs.Lane.HEAVY)
    ),
    "survey_tables": Chore(lambda db, job: survey_tables(db), every=timedelta(hours=1)),
    "tidy_up": Chore(_tidy_up, every=timedelta(hours=6)),
}
