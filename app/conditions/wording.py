"""A judgement in sentences."""

from datetime import date

from app.conditions.cases import Setting
from app.core import formats
from ml.forecast.deposit import Day
from ml.forecast.due import Cause
from ml.forecast.judgement import Judgement
from ml.forecast.readings import DailyReading
from ml.forecast.sources import EvidenceBasis, EvidenceSource
from ml.forecast.strings import Lapse, StringCase
from ml.forecast.zones import LEAST_TOWERS

OWN, TOWER, ZONE = EvidenceBasis
_LAPSES = {
    Lapse.HAZARD: "a sign of danger was seen",
    Lapse.SATURATED: "a later recording was saturated",
    Lapse.WORSE: "a later reading was worse than forecast",
    Lapse.CONFLICT: "readings conflict",
    Lapse.UNREAD: "a later recording has no result yet",
}
_WHERE = {OWN: "", TOWER: " on this tower", ZONE: " in its zone"}
_INSTRUMENTS = {
    "uv": "UV video",
    "current": "leakage current",
    "swab": "a swab",
    "flashover": "a pollution flashover",
    "person": "a person's override",
}


def reason(case: StringCase, judged: Judgement, setting: Setting) -> str:
    """Why the wash is due when it is."""
    limit, fresh, own = formats.esdd(case.limit_mg_cm2), judged.fresh, case.evidence
    if own.hazard:
        day, hazard = own.hazard
        return f"{formats.words(hazard)} on {_day(day, setting)}, with no wash since."
    if judged.due_source and judged.due:
        source = _source(judged.due_source, setting)
        if own.conflict and judged.due_source.basis is OWN:
            source = f"the worse of two readings, {_reading(own.conflict.worse, setting)}"
        return f"ESDD {_against_limit(case, judged, setting).format(limit)}, going by {source}."
    if judged.cause is Cause.FIRM_DEADLINE:
        return "Its line has a firm deadline, which no evidence may put off."
    if judged.postponed and fresh and judged.calendar_due:
        end = "it goes stale" if judged.cause is Cause.GOES_STALE else "the longest delay allowed"
        return (
            f"Put off from {_day(judged.calendar_due, setting)}, since trusted evidence of "
            f"{_day(fresh.day, setting)}{_WHERE[fresh.basis]} keeps it under its limit of {limit}, "
            f"until {end}."
        )
    return _calendar(case, judged, setting) + _caveat(case, judged) + "."


def _against_limit(case: StringCase, judged: Judgement, setting: Setting) -> str:
    if judged.cause is Cause.REWASH:
        return "may be back at its limit of {} soon after its wash"
    if judged.cause is Cause.SEASON:
        return "may reach its limit of {} before the risk season ends"
    if judged.interval and judged.interval.low > case.limit_mg_cm2:
        return "is over its limit of {}"
    if judged.cause is Cause.READ_OVER_LIMIT:
        return "was found over its limit of {}"
    is_due = judged.due and judged.due <= setting.now
    return "may be over its limit of {}" if is_due else "may by then reach its limit of {}"


def _calendar(case: StringCase, judged: Judgement, setting: Setting) -> str:
    if judged.cause is Cause.NEVER:
        return "Its calendar asks for no washing"
    if judged.cause is Cause.BACKLOG:
        return "No wash on record, so it has a place in the backlog by its risk"
    washed = _day(case.history.washes[-1], setting)
    days = case.calendar.interval_days
    if days and judged.due == int(case.history.washes[-1]) + days:
        return f"On the calendar: {formats.count(days, 'day')} after the wash of {washed}"
    return f"On the calendar: the yearly deadline after the wash of {washed}"


def _caveat(case: StringCase, judged: Judgement) -> str:
    if judged.lapse and judged.cause is not Cause.NEVER:
        return f"; it cannot be put off, as {_lapse(judged)}"
    if not judged.sources.acting and judged.interval and judged.interval.high > case.limit_mg_cm2:
        return "; provisional results in its zone say that it may be over its limit, so inspect it"
    return ""


def origin(case: StringCase, judged: Judgement, setting: Setting) -> list[str]:
    """Where the estimate comes from, and what it may be used for."""
    joint, said = judged.sources.joint, []
    if judged.shown:
        washed = case.history.washed_since(judged.shown.day)
        said.append(
            f"It comes from {_source(judged.shown, setting)}, carried forward to today"
            f"{' through the washing since' if washed else ''}."
        )
        if judged.shown.basis is not OWN:
            said.append("That makes it inferred, and its interval wider.")
    elif judged.sources.shown:
        said.append("What has been seen on this string rules out a low estimate, so none is given.")
    else:
        said.append("Nothing has graded this string, its tower or its zone.")
    if conflict := case.evidence.conflict:
        said.append(
            f"Sources conflict: {_reading(conflict.worse, setting)} against "
            f"{_reading(conflict.cleaner, setting)}. The worse governs. Void or override the "
            "wrong one, or record a wash that was missed."
        )
    if judged.lapse:
        said.append(f"No wash can be put off, as {_lapse(judged)}.")
    elif judged.fresh:
        until = _day(judged.fresh.day + setting.rules.fresh_days, setting)
        said.append(f"The trusted evidence is fresh until {until}.")
    elif joint and joint.basis is ZONE:
        said.append(
            f"Its zone cannot put a wash off until {LEAST_TOWERS} of its towers have fresh, "
            "trusted evidence."
        )
    elif joint:
        said.append("The trusted evidence is stale, so it cannot put a wash off.")
    else:
        said.append("Only a swab or a calibrated setup's result can put a wash off.")
    return said


def _lapse(judged: Judgement) -> str:
    fresh = judged.fresh
    return _LAPSES[fresh.lapse] + _WHERE[fresh.lapse_seen_on] if fresh and fresh.lapse else ""


def _source(source: EvidenceSource, setting: Setting) -> str:
    kind = "trusted evidence" if source.trusted else "an untrusted result"
    said = f"{kind} of {_day(source.day, setting)}"
    if source.basis is OWN:
        return said
    references = formats.count(source.references, "string" if source.basis is TOWER else "place")
    return f"{said} from {references}{_WHERE[source.basis]}"


def _reading(seen: DailyReading, setting: Setting) -> str:
    instrument = _INSTRUMENTS[seen.instrument.split()[0]]
    return f"{formats.esdd(seen.interval.mid)} by {instrument} on {_day(seen.day, setting)}"


def _day(day: Day, setting: Setting) -> str:
    return formats.day(date.fromordinal(int(day)), setting.time_zone)
