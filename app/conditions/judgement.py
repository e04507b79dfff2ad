"""From one string's evidence to its condition and due date. No database here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from app.conditions.models import Standing
from app.conditions.schemas import WashingRules
from app.core import clock
from app.core.web import formats
from ml.assessment import Hazard
from ml.grades import Grade, grade_of

# A jet wash removes 50 to 85% of a hard deposit: what is left at the least, usually and at most.
LEFT_BY_A_WASH = (0.15, 0.3, 0.5)
WASH_NOW = {Hazard.FLASHOVER: "Flashover", Hazard.HEAVY_ACTIVITY: "Heavy activity"}
HAZARD_RANKS = {Hazard.FLASHOVER: -2000.0, Hazard.HEAVY_ACTIVITY: -1000.0}


@dataclass(frozen=True)
class Reading:
    at: datetime
    esdd_range: tuple[float, float, float] | None
    """Low, estimate and high; None for an inconclusive recording."""
    hazard: Hazard | None


@dataclass(frozen=True)
class Evidence:
    readings: Sequence[Reading]
    last_washed_at: datetime | None
    wash_interval_days: int | None
    retired: bool


def judge(evidence: Evidence, rules: WashingRules, zone: ZoneInfo) -> dict[str, Any]:
    """The columns of a condition. Until a wash, the dirtiest reading stands."""
    washed_at = evidence.last_washed_at
    since_wash = [r for r in evidence.readings if washed_at is None or r.at >= washed_at]
    graded = [(r.esdd_range, r.at) for r in since_wash if r.esdd_range]
    earlier = [(r.at, r.esdd_range) for r in evidence.readings if r.esdd_range]
    low = estimate = high = at = None
    if graded:
        (low, estimate, high), at = max(graded, key=lambda pair: pair[0][1])
    elif earlier:
        at, before = max(earlier)
        low, estimate, high = (a * b for a, b in zip(before, LEFT_BY_A_WASH, strict=True))
    hazards = {reading.hazard for reading in since_wash}
    hazard = next((kind for kind in WASH_NOW if kind in hazards), None)
    latest = max(since_wash, key=lambda reading: reading.at, default=None)
    due_on, reason = _due(evidence, since_wash, rules, zone)
    status = Standing.INCONCLUSIVE if evidence.readings else Standing.UNKNOWN
    return {
        "status": status if estimate is None else Standing.PROVISIONAL,
        "grade": None if estimate is None else grade_of(estimate),
        "esdd_mg_cm2": estimate,
        "esdd_low": low,
        "esdd_high": high,
        "hazard": hazard,
        "flashed_over": hazard is Hazard.FLASHOVER,
        "limit_mg_cm2": 0.1,
        "risk": -HAZARD_RANKS[hazard] / 100 if hazard else min((high or 0.05) / 0.2, 1.0),
        "calendar_due_on": None if evidence.retired else _due(evidence, [], rules, zone)[0],
        "inspect_on": None if evidence.retired or graded else clock.today(zone),
        "inspect_worth": 0.0 if graded else 0.5,
        "evidence_at": at,
        "stale_at": at and at + timedelta(days=rules.fresh_days),
        "last_washed_at": washed_at,
        "needs_inspection": latest is None or latest.esdd_range is None,
        "due_on": None if evidence.retired else due_on,
        "reason": "Retired." if evidence.retired else reason,
        "rank": HAZARD_RANKS[hazard] if hazard else -(estimate or 0.0),
    }


def _due(
    evidence: Evidence, since_wash: Sequence[Reading], rules: WashingRules, zone: ZoneInfo
) -> tuple[date, str]:
    """The earliest date that anything calls for: a reading never puts a wash off."""
    calls = []
    for reading in since_wash:
        day, seen = reading.at.astimezone(zone).date(), formats.day(reading.at, zone)
        if reading.hazard in WASH_NOW:
            calls.append((day, f"{WASH_NOW[reading.hazard]} in a recording of {seen}."))
        elif reading.esdd_range:
            worst = grade_of(high := reading.esdd_range[2])
            days = {Grade.IV: rules.grade_iv_days, Grade.III: rules.grade_iii_days}.get(worst)
            if days is not None:
                why = f"ESDD may be up to {formats.esdd(high)} (grade {worst}), as of {seen}."
                calls.append((day + timedelta(days=days), why))
    if washed_at := evidence.last_washed_at:
        days = evidence.wash_interval_days or rules.calendar_days
        why = f"On the calendar: {days} days after the wash of {formats.day(washed_at, zone)}."
        calls.append((washed_at.astimezone(zone).date() + timedelta(days=days), why))
        return min(calls)
    today = clock.today(zone)
    due_on, why = min(calls, default=(today, "No wash on record."))
    return min(due_on, today), why
