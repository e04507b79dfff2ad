"""A judgement as the columns of a condition."""

from datetime import date
from typing import Any

from app.conditions import wording
from app.conditions.cases import Member, Setting
from app.conditions.models import Standing
from ml.forecast.grounds import Basis
from ml.forecast.inspections import Call
from ml.forecast.judgement import HAZARD_RISKS, Judgement
from ml.grading.assessment import HazardKind
from ml.grading.grades import grade_of


def columns(
    member: Member, judged: Judgement, call: Call | None, setting: Setting
) -> dict[str, Any]:
    case, shown, grounds = member.case, judged.shown, judged.grounds
    own, washes, fresh_days = case.own, case.upkeep.washes, setting.rules.fresh_days
    low, mid, high = judged.band or (None, None, None)
    hazard = own.hazard[1] if own.hazard else None
    seen = own.latest
    if seen and (case.upkeep.washed_since(seen.day) or setting.now - seen.day > fresh_days):
        seen = None
    evidence_day = _evidence_day(member, judged)
    per_year = 365 / setting.rules.settle_days
    found = {
        "string_id": member.string_id,
        "status": _standing(member, judged),
        "grade": mid and grade_of(mid),
        "esdd_mg_cm2": mid,
        "esdd_low": low,
        "esdd_high": high,
        "worst_case_mg_cm2": judged.worst_case,
        "trusted": judged.trusted,
        "inferred": bool(shown and shown.basis is not Basis.OWN),
        "basis": shown and shown.basis,
        "conflict": own.conflict is not None,
        "hazard": hazard,
        "flashed_over": hazard is HazardKind.FLASHOVER,
        "limit_mg_cm2": case.limit_mg_cm2,
        "limit_on": _date(judged.limit_day),
        "build_up_mg_cm2_year": shown and shown.track.settled.mid * per_year,
        "evidence_at": evidence_day and setting.moment(evidence_day),
        "stale_at": evidence_day and setting.moment(int(evidence_day) + fresh_days + 1),
        "last_washed_at": setting.moment(washes[-1]) if washes else None,
        "needs_inspection": seen.band is None if seen else not judged.trusted,
        "inspect_on": _date(max(call.day, case.known_since)) if call else None,
        "inspect_worth": call.worth if call else 0.0,
        "calendar_due_on": _date(judged.calendar_due),
        "postponed": judged.postponed,
        "relies_on_zone": bool(grounds.fresh and grounds.fresh.basis is Basis.ZONE),
        "due_on": _date(judged.due),
        "reason": wording.reason(case, judged, setting),
        "risk": judged.risk,
        "rank": -(100 * HAZARD_RISKS[hazard] if hazard else mid or 0.0),
        "renewed_on": setting.today,
    }
    return found | _RETIRED if member.retired else found


_RETIRED = {
    **dict.fromkeys(("due_on", "calendar_due_on", "inspect_on", "limit_on")),
    **dict.fromkeys(("postponed", "conflict", "needs_inspection"), False),
    **dict.fromkeys(("risk", "inspect_worth"), 0.0),
    "reason": "Retired.",
}


def _date(day: int | None) -> date | None:
    return date.fromordinal(day) if day else None


def _standing(member: Member, judged: Judgement) -> Standing:
    if judged.band is None:
        return Standing.INCONCLUSIVE if member.readings else Standing.UNKNOWN
    return Standing.GRADED if judged.trusted else Standing.PROVISIONAL


def _evidence_day(member: Member, judged: Judgement) -> float | None:
    own, shown, fresh = member.case.own, judged.shown, judged.grounds.fresh
    if judged.trusted and fresh:
        return fresh.day
    if shown and shown.basis is Basis.OWN and not (own.fused or own.conflict):
        return max(hint.day for hint in own.hints)  # They are blended.
    return shown.day if shown else None
