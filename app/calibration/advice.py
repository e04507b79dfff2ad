"""Which strings are most worth a climb."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import RETIRED, Wash
from app.calibration import service as calibrations
from app.core import clock
from app.recordings import setups
from app.recordings.models import CONFIRMED, NOT_VOIDED, Recording
from app.swabs import candidates, pairing, swab_sets
from app.swabs.candidates import CLOSE_IN_TIME, DAY, Candidate, Cleanings
from app.swabs.pairing import Match
from ml.measurements.series import MeasurementKind
from ml.models.card import MIN_STRINGS
from ml.models.model import HUMIDITY_SLOPE

LOOK_BACK = timedelta(days=120)
MAX_RECORDINGS = 5000
FOR_UPKEEP = 4
WIDE_GAP = 0.5
"""In ln activity, which is about ln ESDD: a grade's width."""
NEW_RECORDING_DISCOUNT = 0.6

FloatArray = NDArray[np.float64]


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
    holds: dict[tuple[int, MeasurementKind], bool] = {}
    for setup in setups.all_setups(db):
        models = calibrations.in_use(db, setup.id)
        for kind in calibrations.kinds_of(db, setup):
            holds[setup.id, kind] = kind in models and models[kind].holds
    found: dict[tuple[int, MeasurementKind], list[Suggestion]] = {each: [] for each in holds}
    for each in sorted(holds, key=holds.__getitem__):
        ahead = {one.string_id for one in chain(*found.values()) if one.worth > 1}
        if holds[each] and len(ahead) >= limit:
            break  # No swab for a calibrated setup is worth more than 1.
        found[each] = for_setup(db, *each, pairing.of_setup(db, *each), calibrated=holds[each])
    best: dict[int, Suggestion] = {}
    for suggestion in sorted(chain(*found.values()), key=lambda suggestion: -suggestion.worth):
        best.setdefault(suggestion.string_id, suggestion)
    return list(best.values())[:limit]


def for_setup(
    db: Session, setup_id: int, kind: MeasurementKind, matches: Sequence[Match], *, calibrated: bool
) -> list[Suggestion]:
    """Each in turn is the string least like any that is swabbed or already suggested."""
    swabbed = {match.swab_set.string_id for match in matches if match.recordings}
    unswabbed = [
        candidate for candidate in _newest(db, setup_id, kind) if candidate.string_id not in swabbed
    ]
    if not unswabbed:
        return []
    covered = [
        place for match in matches for candidate in match.recordings if (place := _place(candidate))
    ]
    places = np.array([_place(candidate) for candidate in unswabbed])
    deadlines = _deadlines(db, unswabbed)
    ease = np.array([1 if deadline else NEW_RECORDING_DISCOUNT for deadline in deadlines])
    # With nothing swabbed, start from the dirty end, where a mistake costs most.
    gaps = _gaps(places, covered) if covered else 1e3 + places[:, 0] - places[:, 0].min()
    chosen = []
    for _ in range(min(max(MIN_STRINGS - len(swabbed), FOR_UPKEEP), len(unswabbed))):
        at = int(np.argmax(gaps * ease))
        chosen.append((at, min(gaps[at] / WIDE_GAP, 1) * ease[at], _why(places[at], covered)))
        covered.append(tuple(places[at]))
        gaps = np.minimum(gaps, np.linalg.norm(places - places[at], axis=1))
        gaps[at] = -1
    labels = register.labels(db, [unswabbed[at].string_id for at, *_ in chosen])
    return [
        Suggestion(
            string_id=unswabbed[at].string_id,
            string=labels[unswabbed[at].string_id],
            setup_id=setup_id,
            kind=kind,
            recording_id=unswabbed[at].recording_id,
            why=why,
            swab_by=deadlines[at],
            worth=round(float(novelty) + (not calibrated), 3),
        )
        for at, novelty, why in chosen
    ]


def _gaps(places: FloatArray, covered: Sequence[tuple[float, ...]]) -> FloatArray:
    """From each place to the nearest that is covered."""
    dirts, humidities = np.ascontiguousarray(places.T)
    squares = np.full(len(places), np.inf)
    for dirt, humidity in covered:
        np.minimum(squares, (dirts - dirt) ** 2 + (humidities - humidity) ** 2, out=squares)
    return np.asarray(np.sqrt(squares))


def _newest(db: Session, setup_id: int, kind: MeasurementKind) -> list[Candidate]:
    """Each string's newest recording that a model could learn from."""
    newest_first = Recording.captured_at.desc(), Recording.id
    recent = (
        sa.select(Recording.id)
        .filter_by(setup_id=setup_id, measurement_kind=kind)
        .where(CONFIRMED, NOT_VOIDED)
        .where(
            Recording.captured_at >= clock.now() - LOOK_BACK, Recording.string_id.not_in(RETIRED)
        )
        .order_by(*newest_first)
        .limit(MAX_RECORDINGS)
    )
    wanted = candidates.select().where(Recording.id.in_(recent.correlate(None)))
    newest: dict[int, Candidate] = {}
    for candidate in candidates.fetch(db, wanted.order_by(*newest_first)):
        if candidate.string_id not in newest and candidate.fault is None and _place(candidate):
            newest[candidate.string_id] = candidate
    return list(newest.values())


def _place(candidate: Candidate) -> tuple[float, ...] | None:
    """How dirty it looks and how humid it was, on like scales. It needs no model."""
    if (
        dirt := candidates.apparent_dirt(candidate.activity, candidate.humidity_pct)
    ) is None or not candidate.humidity_pct:
        return None
    return dirt, HUMIDITY_SLOPE * candidate.humidity_pct / 2


def _deadlines(db: Session, unswabbed: Sequence[Candidate]) -> list[datetime | None]:
    now = clock.now()
    fresh = [candidate for candidate in unswabbed if candidate.at + CLOSE_IN_TIME > now]
    recent = Wash.washed_at > now - CLOSE_IN_TIME - DAY
    washes = swab_sets.washes_where(
        db, Wash.string_id.in_([candidate.string_id for candidate in fresh]), recent
    )
    cleanings = Cleanings(db, fresh, washes)
    deadlines = {
        candidate.recording_id: candidate.at + CLOSE_IN_TIME
        for candidate in fresh
        if not cleanings.washed(candidate, now) and not cleanings.rained(candidate, now)
    }
    return [deadlines.get(candidate.recording_id) for candidate in unswabbed]


def _why(place: FloatArray, covered: Sequence[tuple[float, ...]]) -> str:
    dirts, humidities = zip(*covered, strict=True) if covered else ((-math.inf,), ())
    if place[0] > max(dirts):
        return "Extends the dirty end"
    if place[0] < min(dirts):
        return "Extends the clean end"
    if not min(humidities) <= place[1] <= max(humidities):
        return "Extends the humidity range"
    return "Fills a gap in the range"
