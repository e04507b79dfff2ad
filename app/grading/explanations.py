"""Why a recording has its result, and how far to trust it."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from app.assets import register
from app.grading import pairing, service, takes, trust
from app.grading.models import Assessment
from app.grading.schemas import Verdict
from app.grading.visits import Visit
from app.recordings.models import Recording
from ml.grades import Grade, grade_of

SIMILAR_STRINGS = 3
SIMILAR_WITHIN = 0.7
"""In ln activity: about a factor of two."""


@dataclass(frozen=True)
class SimilarString:
    string_id: int
    string: str
    recording_id: int
    activity: float
    humidity_pct: float | None
    swabbed_at: datetime
    esdd_mg_cm2: float
    grade: Grade


@dataclass(frozen=True)
class Account:
    by_model: Verdict
    """The newest model's own verdict, with what it measured and its votes."""
    trusted: bool
    """Only a trusted result can postpone a wash."""
    distrust: list[trust.Distrust]
    activity_name: str | None
    """The statistic by which `similar` strings are compared."""
    similar: list[SimilarString]
    """Swabbed strings that this setup found about as active, allowing for humidity."""


def of_recording(db: Session, recording: Recording) -> Account | None:
    """None until it has an assessment."""
    row = db.execute(trust.select_facts().where(Recording.id == recording.id)).first()
    if row is None:
        return None
    distrust = trust.facts_in(row).distrust()
    verdict = service.by_models(db, [recording.id])[recording.id]
    mean = takes.leading(verdict.activity)
    similar = _similar(db, recording, verdict) if verdict.reason in takes.TEACHABLE else []
    return Account(
        Verdict.model_validate(verdict), not distrust, distrust, mean[0] if mean else None, similar
    )


def _similar(db: Session, recording: Recording, verdict: Assessment) -> list[SimilarString]:
    own = takes.apparent_dirt(verdict.activity, recording.humidity_pct)
    if own is None or recording.setup_id is None or recording.measurement is None:
        return []
    pairs = [
        (abs(dirt - own), match.visit, take, mean[1])
        for match in pairing.of_setup(db, recording.setup_id, recording.measurement.kind)
        for take in match.takes
        if (dirt := takes.apparent_dirt(take.activity, take.humidity_pct)) is not None
        and (mean := takes.leading(take.activity))
    ]
    nearest: dict[int, tuple[Visit, takes.Take, float]] = {}
    for gap, visit, take, activity in sorted(pairs, key=lambda pair: pair[0]):
        if gap > SIMILAR_WITHIN or len(nearest) == SIMILAR_STRINGS:
            break
        if visit.string_id not in nearest:
            nearest[visit.string_id] = visit, take, activity
    labels = register.labels(db, list(nearest))
    return [
        SimilarString(
            string_id,
            labels[string_id],
            take.recording_id,
            activity,
            take.humidity_pct,
            visit.at,
            visit.esdd_mg_cm2,
            grade_of(visit.esdd_mg_cm2),
        )
        for string_id, (visit, take, activity) in nearest.items()
    ]
