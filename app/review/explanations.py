"""Why a recording has its result, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.assessments import service as assessments
from app.assessments import trust
from app.assessments.models import Assessment
from app.assessments.schemas import Verdict
from app.assets import register
from app.recordings.models import Measurement, Recording
from app.swabs import candidates, pairing
from app.swabs.swab_sets import SwabSet
from ml.grading.grades import Grade, grade_of
from ml.measurements.series import MeasurementKind

SIMILAR_STRINGS = 3
SIMILAR_WITHIN = 0.7
"""In ln activity: about a factor of two."""
TRIED_FIRST = 30


class _Neighbour(NamedTuple):
    gap: float
    string_id: int
    swab_set: SwabSet
    candidate: candidates.Candidate
    activity: float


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
    verdict = assessments.by_models(db, [recording.id])[recording.id]
    mean = candidates.leading(verdict.activity)
    similar = _similar(db, recording, verdict) if verdict.reason in candidates.TEACHABLE else []
    return Account(
        Verdict.model_validate(verdict), not distrust, distrust, mean[0] if mean else None, similar
    )


def _similar(db: Session, recording: Recording, verdict: Assessment) -> list[SimilarString]:
    own = candidates.apparent_dirt(verdict.activity, recording.humidity_pct)
    if own is None or recording.setup_id is None or recording.measurement is None:
        return []
    nearest = _nearest(db, recording.setup_id, recording.measurement.kind, own)
    labels = register.labels(db, [each.string_id for each in nearest])
    return [
        SimilarString(
            string_id,
            labels[string_id],
            candidate.recording_id,
            activity,
            candidate.humidity_pct,
            swab_set.at,
            swab_set.esdd_mg_cm2,
            grade_of(swab_set.esdd_mg_cm2),
        )
        for _, string_id, swab_set, candidate, activity in nearest
    ]


def _nearest(db: Session, setup_id: int, kind: MeasurementKind, own: float) -> list[_Neighbour]:
    """Pairing is the costly part, so the strings that could be nearest are tried first."""
    shown = candidates.select().where(pairing.may_pair(db))
    shown = shown.where(Recording.setup_id == setup_id, Measurement.kind == kind)
    light = shown.with_only_columns(
        Recording.string_id, Assessment.activity, Recording.humidity_pct
    )
    at_best = sorted(
        (abs(dirt - own), string_id)
        for string_id, activity, humidity_pct in db.execute(light)
        if (dirt := candidates.apparent_dirt(activity, humidity_pct)) is not None
        and abs(dirt - own) <= SIMILAR_WITHIN
    )
    first = {string_id for _, string_id in at_best[:TRIED_FIRST] if string_id}
    found = _paired(pairing.of_setup(db, setup_id, kind, first), own)
    rival = next((each for each in at_best if each[1] not in first), None)
    if rival is None or (len(found) == SIMILAR_STRINGS and found[-1][:2] < rival):
        return found
    return _paired(pairing.of_setup(db, setup_id, kind), own)


def _paired(matches: Sequence[pairing.Match], own: float) -> list[_Neighbour]:
    """Nearest first, and each string once."""
    pairs = [
        _Neighbour(abs(dirt - own), candidate.string_id, match.swab_set, candidate, mean[1])
        for match in matches
        for candidate in match.recordings
        if (dirt := candidates.apparent_dirt(candidate.activity, candidate.humidity_pct))
        is not None
        and (mean := candidates.leading(candidate.activity))
    ]
    nearest: dict[int, _Neighbour] = {}
    for pair in sorted(pairs, key=lambda pair: pair.gap):
        if pair.gap > SIMILAR_WITHIN or len(nearest) == SIMILAR_STRINGS:
            break
        nearest.setdefault(pair.string_id, pair)
    return list(nearest.values())
