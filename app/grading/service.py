"""Storing and finding assessments."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session, object_session

from app.core import events
from app.grading.models import Assessment
from app.recordings.models import HumiditySource, Recording, State
from app.weather import service as weather
from ml import assessment as verdicts


def capture_of(recording: Recording) -> verdicts.Capture:
    standard_m = recording.setup and recording.setup.standard_distance_m
    humidity_pct, db = recording.humidity_pct, object_session(recording)
    is_borrowed = humidity_pct is None or recording.humidity_source is HumiditySource.STATION
    if humidity_pct is None and db and recording.captured_at:
        humidity_pct = weather.humidity_at(db, recording.string.tower_id, recording.captured_at)
    return verdicts.Capture(
        humidity_pct=humidity_pct,
        humidity_sd_pct=weather.STATION_HUMIDITY_SD_PCT if is_borrowed else 0,
        energised=recording.energised,
        discharge_seen_on_flight=recording.discharge_seen_on_flight,
        distance_ratio=recording.distance_m / standard_m
        if recording.distance_m and standard_m
        else 1,
    )


def add(
    db: Session, recording: Recording, verdict: verdicts.Assessment, by: str, why: str | None
) -> Assessment:
    """Make `verdict` the recording's current assessment."""
    assessment = Assessment(
        **vars(verdict) | {"explanation": to_jsonable_python(verdict.explanation)},
        recording_id=recording.id,
        measurement_id=recording.measurement_id,
        created_by=by,
        why=why,
    )
    db.add(assessment)
    db.flush()
    recording.assessment_id = assessment.id
    recording.state, recording.needs, recording.message = State.DONE, [], None
    events.publish(
        db,
        "assessment.created",
        assessment_id=assessment.id,
        recording_id=recording.id,
        string_id=recording.string_id,
    )
    return assessment


def current(db: Session, recordings: Iterable[Recording]) -> dict[int, Assessment]:
    """By recording id."""
    ids = [recording.assessment_id for recording in recordings if recording.assessment_id]
    found = db.scalars(sa.select(Assessment).where(Assessment.id.in_(ids)))
    return {assessment.recording_id: assessment for assessment in found}


def history(db: Session, recording_id: int) -> Sequence[Assessment]:
    assessments = sa.select(Assessment).where(Assessment.recording_id == recording_id)
    return db.scalars(assessments.order_by(Assessment.id.desc())).all()
