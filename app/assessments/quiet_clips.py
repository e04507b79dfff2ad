"""A quiet clip means something only if another clip of its flight shows that the camera worked."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments import trust
from app.assessments.models import Assessment
from app.core import jobs
from app.core.orm import fetch
from app.recordings import service as recordings
from app.recordings.models import Flight, Measurement, Recording, State
from ml.grading.assessment import Reason
from ml.kinds import RULES

VOUCHING = [kind for kind, rules in RULES.items() if rules.vouches_for_flight]


def discharge_seen(db: Session, flight: Flight) -> bool:
    """Only a model's grade counts, never an upper bound: no quiet clip vouches for itself."""
    seen = (
        sa.select(Recording.id)
        .filter_by(flight_id=flight.id, setup_id=flight.setup_id)
        .join(Assessment, Assessment.id == trust.newest_by_model())
        .join(Measurement, Measurement.id == Assessment.measurement_id)
        .where(Measurement.kind.in_(VOUCHING), Recording.assessment_id.is_not(None))
        .where(Assessment.grade.is_not(None), ~Assessment.upper_bound_only)
    )
    return db.scalar(seen.limit(1)) is not None


def notice(db: Session, recording: Recording) -> None:
    """Call after grading. The rest is a job, since it locks the flight's other recordings."""
    if recording.flight_id:
        db.flush()
        flight = fetch(db, Flight, recording.flight_id)
        if discharge_seen(db, flight) != flight.discharge_seen:
            jobs.enqueue(db, recordings.SETTLE_FLIGHT_JOB, {"flight_id": flight.id})


def settle(db: Session, flight_id: int) -> None:
    """Grade again whatever was, or is being, graded on an answer that no longer holds."""
    flight = fetch(db, Flight, flight_id, lock=True)
    if (seen := discharge_seen(db, flight)) == flight.discharge_seen:
        return
    flight.discharge_seen = seen
    why = f"{'Another' if seen else 'No other'} clip of the flight shows discharge."
    is_quiet = sa.or_(Assessment.reason == Reason.NO_SIGNAL, Assessment.upper_bound_only)
    # A person's verdict on a quiet clip outlasts good news about the camera, but not bad news.
    is_stale = (
        sa.and_(is_quiet, Assessment.review.is_(None)) if seen else Assessment.upper_bound_only
    )
    affected = (
        sa.select(Recording.id)
        .filter_by(flight_id=flight_id)
        .outerjoin(Assessment, Assessment.id == Recording.assessment_id)
        .where(sa.or_(is_stale, Recording.state.in_([State.QUEUED, State.RUNNING])))
    )
    for recording_id in db.scalars(affected.order_by(Recording.id)).all():
        recording = fetch(db, Recording, recording_id, lock=True)
        # One that is still waiting will read the new answer when its turn comes.
        if recording.state is not State.QUEUED:
            recordings.queue(db, recording, why)
