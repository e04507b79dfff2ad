"""What is known of each string's ESDD, and how far each piece is trusted now."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from app.grading import trust, visits
from app.grading.models import Assessment, Review
from app.grading.visits import Visit
from app.recordings.models import Recording
from ml.assessment import Hazard, Reason
from ml.measurement import MeasurementKind

LEAST_ESDD_MG_CM2 = 0.001
SWAB_SPREAD = 1.28
"""Nine swabs in ten are within this factor of their string: 15% in method and between discs."""
UNDERSTATED_SPREAD = 3.0


class Source(StrEnum):
    UV = "uv"
    CURRENT = "current"
    SWAB = "swab"
    PERSON = "person"


@dataclass(frozen=True, slots=True)
class Observation:
    """A recording's current assessment, or the swabs of one climb. ESDD is in mg/cm²."""

    at: datetime
    source: Source
    trusted: bool
    low: float | None = None
    estimate: float | None = None
    high: float | None = None
    """All three are above zero, or all None for an inconclusive result."""
    upper_bound_only: bool = False
    reason: Reason | None = None
    hazard: Hazard | None = None
    several_strings: bool = False
    setup_id: int | None = None
    recording_id: int | None = None
    swab_id: int | None = None
    """The first of its climb."""


def of_strings(db: Session, string_ids: Collection[int]) -> dict[int, list[Observation]]:
    """Oldest first, with an entry for every string. Four queries, for up to 1,000 strings."""
    found: dict[int, list[Observation]] = {string_id: [] for string_id in string_ids}
    assessed = trust.select_facts(
        Recording.string_id,
        Recording.id,
        Recording.setup_id,
        Recording.captured_at,
        Assessment.esdd_low,
        Assessment.esdd_mg_cm2,
        Assessment.esdd_high,
        Assessment.reason,
        Assessment.hazard,
    ).where(Recording.string_id.in_(string_ids), Recording.captured_at.is_not(None))
    overruled = _overruled(db, string_ids)
    for row in db.execute(assessed.order_by(Recording.id)):
        facts = trust.facts_in(row)
        string_id, recording_id, setup_id, at, low, estimate, high, reason, hazard = row[-9:]
        if model := overruled.get(recording_id):
            # A person may make a string dirtier, but cannot take back what the model saw.
            hazard = hazard or model.hazard
            if model.esdd_high is not None:
                low = max(low, model.esdd_low)
                estimate, high = max(estimate, model.esdd_mg_cm2), max(high, model.esdd_high)
        found[string_id].append(
            Observation(
                at,
                _source(facts),
                not facts.distrust(),
                low,
                estimate,
                high,
                facts.upper_bound_only,
                reason,
                hazard,
                bool(facts.circumstances.several_strings),
                setup_id,
                recording_id,
            )
        )
    for visit in visits.of_strings(db, string_ids, visits.washes_of(db, string_ids)):
        found[visit.string_id].append(_swabbed(visit))
    for observations in found.values():
        observations.sort(key=lambda observation: observation.at)
    return found


def _overruled(db: Session, string_ids: Collection[int]) -> dict[int, Any]:
    """The newest model's verdict on each recording that a person has overridden."""
    override = aliased(Assessment)
    verdicts = (
        sa.select(Assessment.recording_id, Assessment.hazard)
        .add_columns(Assessment.esdd_low, Assessment.esdd_mg_cm2, Assessment.esdd_high)
        .join(Recording, Recording.id == Assessment.recording_id)
        .join(override, override.id == Recording.assessment_id)
        .where(Recording.string_id.in_(string_ids), override.review == Review.OVERRIDDEN)
        .where(Assessment.review.is_(None))
    )
    return {row.recording_id: row for row in db.execute(verdicts.order_by(Assessment.id))}


def _source(facts: trust.Facts) -> Source:
    if facts.review is Review.OVERRIDDEN:
        return Source.PERSON
    return Source.UV if facts.circumstances.kind is MeasurementKind.UV else Source.CURRENT


def _swabbed(visit: Visit) -> Observation:
    esdd = max(visit.esdd_mg_cm2, LEAST_ESDD_MG_CM2)
    high = esdd * (UNDERSTATED_SPREAD if visit.flaw else SWAB_SPREAD)
    return Observation(
        visit.at,
        Source.SWAB,
        trusted=visit.flaw is None,
        low=esdd / SWAB_SPREAD,
        estimate=esdd,
        high=max(high, visit.worst_disc_mg_cm2),
        swab_id=visit.swab_ids[0],
    )
