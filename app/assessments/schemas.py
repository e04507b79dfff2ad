from datetime import datetime
from typing import Self

from pydantic import Field

from app.assessments.models import Assessment, Review
from app.core.fields import Output
from app.recordings.models import HumiditySource, Recording, State
from app.recordings.service import address_of
from ml.grading.assessment import Explanation, HazardKind, Reason, Status
from ml.grading.grades import Grade
from ml.measurements.series import MeasurementKind


class Verdict(Output):
    id: int
    status: Status
    grade: Grade | None
    esdd_mg_cm2: float | None
    esdd_low: float | None
    esdd_high: float | None
    reason: Reason | None
    message: str
    model: str
    hazard: HazardKind | None
    out_of_range: bool
    upper_bound_only: bool
    activity: dict[str, float]
    explanation: Explanation | None
    created_at: datetime
    created_by: str
    why: str | None
    calibration_id: int | None
    review: Review | None


class AssessmentOut(Verdict):
    file: str


class RecordingOut(Output):
    id: int
    string_id: int
    flight_id: int | None
    filename: str
    state: State
    progress: float
    needs: list[str]
    message: str | None
    captured_at: datetime | None
    humidity_pct: float | None
    humidity_source: HumiditySource | None
    temperature_c: float | None
    energised: bool | None
    distance_m: float | None
    undersides_seen: bool | None
    several_strings: bool | None
    notes: str | None
    options: dict[str, str]
    created_at: datetime
    created_by: str
    line: str
    tower: str
    string: str
    setup: str | None
    sha256: str
    size_bytes: int
    kind: MeasurementKind | None
    duration_s: float | None
    assessment: AssessmentOut | None
    remarks: list[str] = Field(description="What looks like a slip in filing it.")
    voided_at: datetime | None
    void_reason: str | None

    @classmethod
    def of(cls, recording: Recording, assessment: Assessment | None) -> Self:
        measurement = recording.measurement
        verdict = Verdict.model_validate(assessment) if assessment else None
        elsewhere = {
            **address_of(recording.string),
            "setup": recording.setup.name if recording.setup else None,
            "sha256": recording.original.sha256,
            "size_bytes": recording.original.size_bytes,
            "kind": recording.measurement_kind,
            "duration_s": measurement.duration_s if measurement else None,
            "assessment": verdict and AssessmentOut(file=recording.filename, **dict(verdict)),
        }
        own = {name: getattr(recording, name) for name in cls.model_fields.keys() - elsewhere}
        return cls(**own, **elsewhere)
