"""Which strings are most worth a climb."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.core import clock
from app.grading import calibrations, pairing, takes, visits
from app.grading.pairing import Match
from app.grading.takes import CLOSE_IN_TIME, Cleanings, Take
from app.recordings import setups
from app.recordings.models import Measurement, Recording
from ml.measurement import MeasurementKind
from ml.models.card import MIN_STRINGS
from ml.models.model import HUMIDITY_SLOPE

LOOK_BACK = timedelta(days=120)
MAX_RECORDINGS = 5000
FOR_UPKEEP = 4
WIDE_GAP = 0.5
"""In ln activity, which is about ln ESDD: a grade's width."""
NEW_RECORDING_DISCOUNT = 0.6


@dataclass(frozen=True)
class Suggestion:
    string_id: int
    string: str
    setup_id: int
    kind: MeasurementKind
    recording_id: int
    why: str
    swab_by: datetime | None
    """None if time, a wash or rain has made the recording unfit to pair: record it again first."""
    worth: float
    """Up to 1 for how far it is from any swabbed string, plus 1 if the setup is not calibrated."""


def swabs_worth_taking(db: Session, limit: int = 50) -> list[Suggestion]:
    """Over every setup, best first, and each string once."""
    found = []
    for setup in setups.all_setups(db):
        models = calibrations.in_use(db, setup.id)
        for kind in calibrations.kinds_of(db, setup):
            calibrated = kind in models and models[kind].holds
            matches = pairing.of_setup(db, setup.id, kind)
            found += for_setup(db, setup.id, kind, matches, calibrated=calibrated)
    best: dict[int, Suggestion] = {}
    for suggestion in sorted(found, key=lambda suggestion: -suggestion.worth):
        best.setdefault(suggestion.string_id, suggestion)
    return list(best.values())[:limit]


def for_setup(
    db: Session, setup_id: int, kind: MeasurementKind, matches: Sequence[Match], *, calibrated: bool
) -> list[Suggestion]:
    """Each in turn is the string least like any that is swabbed or already suggested."""
    swabbed = {match.visit.string_id for match in matches if match.takes}
    candidates = [take for take in _newest(db, setup_id, kind) if take.string_id not in swabbed]
    if not candidates:
        return []
    covered = [place for match in matches for take in match.takes if (place := _place(take))]
    places = np.array([_place(take) for take in candidates])
    deadlines = _deadlines(db, candidates)
    ease = np.array([1 if deadline else NEW_RECORDING_DISCOUNT for deadline in deadlines])
    # With nothing swabbed, start from the dirty end, where a mistake costs most.
    gaps = np.full(len(places), np.inf) if covered else 1e3 + places[:, 0] - places[:, 0].min()
    for place in covered:
        gaps = np.minimum(gaps, np.linalg.norm(places - place, axis=1))
    chosen = []
    for _ in range(min(max(MIN_STRINGS - len(swabbed), FOR_UPKEEP), len(candidates))):
        at = int(np.argmax(gaps * ease))
        chosen.append((at, min(gaps[at] / WIDE_GAP, 1) * ease[at], _why(places[at], covered)))
        covered.append(tuple(places[at]))
        gaps = np.minimum(gaps, np.linalg.norm(places - places[at], axis=1))
        gaps[at] = -1
    labels = register.labels(db, [candidates[at].string_id for at, *_ in chosen])
    return [
        Suggestion(
            string_id=candidates[at].string_id,
            string=labels[candidates[at].string_id],
            setup_id=setup_id,
            kind=kind,
            recording_id=candidates[at].recording_id,
            why=why,
            swab_by=deadlines[at],
            worth=round(float(novelty) + (not calibrated), 3),
        )
        for at, novelty, why in chosen
    ]


def _newest(db: Session, setup_id: int, kind: MeasurementKind) -> list[Take]:
    """Each string's newest recording that a model could learn from."""
    recent = (
        takes.select()
        .where(Recording.setup_id == setup_id, Measurement.kind == kind)
        .where(Recording.captured_at >= clock.now() - LOOK_BACK, String.retired_at.is_(None))
        .order_by(Recording.captured_at.desc(), Recording.id)
    )
    newest: dict[int, Take] = {}
    for take in takes.fetch(db, recent.limit(MAX_RECORDINGS)):
        if take.string_id not in newest and take.fault is None and _place(take):
            newest[take.string_id] = take
    return list(newest.values())


def _place(take: Take) -> tuple[float, ...] | None:
    """How dirty it looks and how humid it was, on like scales. It needs no model."""
    if (
        dirt := takes.apparent_dirt(take.activity, take.humidity_pct)
    ) is None or not take.humidity_pct:
        return None
    return dirt, HUMIDITY_SLOPE * take.humidity_pct / 2


def _deadlines(db: Session, candidates: Sequence[Take]) -> list[datetime | None]:
    now = clock.now()
    fresh = [take for take in candidates if take.at + CLOSE_IN_TIME > now]
    cleanings = Cleanings(db, fresh, visits.washes_of(db, [take.string_id for take in fresh]))
    deadlines = {
        take.recording_id: take.at + CLOSE_IN_TIME
        for take in fresh
        if not cleanings.washed(take, now) and not cleanings.rained(take, now)
    }
    return [deadlines.get(take.recording_id) for take in candidates]


def _why(place: np.typing.NDArray[np.float64], covered: Sequence[tuple[float, ...]]) -> str:
    dirts, humidities = zip(*covered, strict=True) if covered else ((-math.inf,), ())
    if place[0] > max(dirts):
        return "Extends the dirty end"
    if place[0] < min(dirts):
        return "Extends the clean end"
    if not min(humidities) <= place[1] <= max(humidities):
        return "Extends the humidity range"
    return "Fills a gap in the range"
