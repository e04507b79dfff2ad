"""A judgement in sentences."""

from datetime import date

from app.conditions.cases import Setting
from app.core import formats
from ml.forecast.deposit import Day
from ml.forecast.fusion import Lapse
from ml.forecast.grounds import Basis, Ground
from ml.forecast.judgement import Case, Cause, Judgement
from ml.forecast.neighbours import LEAST_TOWERS
from ml.forecast.readings import Sitting

_LAPSES = {
    Lapse.HAZARD: "a sign of danger was seen",
    Lapse.SATURATED: "a later recording was saturated",
    Lapse.WORSE: "a later reading was worse than forecast",
    Lapse.CONFLICT: "readings conflict",
    Lapse.UNREAD: "a later recording has no result yet",
}
_WHERE = {Basis.OWN: "", Basis.TOWER: " on this tower", Basis.ZONE: " in its zone"}
_INSTRUMENTS = {
    "uv": "UV video",
    "current": "leakage current",
    "swab": "a swab",
    "person": "a person's override",
}


def reason(case: Case, judged: Judgement, setting: Setting) -> str:
    """Why the wash is due when it is."""
    limit, fresh = formats.esdd(case.limit_mg_cm2), judged.grounds.fresh
    if case.own.hazard:
        day, hazard = case.own.hazard
        return f"{formats.words(hazard)} on {_day(day, setting)}, with no wash since."
    if judged.cause in (Cause.LIMIT, Cause.REWASH) and judged.due_ground and judged.due:
        source = _source(judged.due_ground, setting)
        if case.own.conflict and judged.due_ground.basis is Basis.OWN:
            source = f"the worse of two readings, {_sitting(case.own.conflict.worse, setting)}"
        if judged.cause is Cause.REWASH:
            return (
                f"ESDD may be back at its limit of {limit} soon after its wash, going by {source}."
            )
        verb = "may be over" if judged.due <= setting.now else "may by then reach"
        if judged.band and judged.band.low > case.limit_mg_cm2:
            verb = "is over"
        return f"ESDD {verb} its limit of {limit}, going by {source}."
    if judged.postponed and fresh and judged.calendar_due:
        end = "it goes stale" if judged.cause is Cause.GOES_STALE else "the longest delay allowed"
        return (
            f"Put off from {_day(judged.calendar_due, setting)}, since {_source(fresh, setting)} "
            f"keeps it under its limit of {limit}, until {end}."
        )
    return _calendar(case, judged, setting) + _caveat(case, judged) + "."


def _calendar(case: Case, judged: Judgement, setting: Setting) -> str:
    if judged.cause is Cause.NEVER:
        return "Its calendar asks for no washing"
    if judged.cause is Cause.BACKLOG:
        return "No wash on record, so it has a place in the backlog by its risk"
    washed = _day(case.upkeep.washes[-1], setting)
    if days := case.calendar.interval_days:
        return f"On the calendar: {formats.count(days, 'day')} after the wash of {washed}"
    return f"On the calendar: the yearly deadline after the wash of {washed}"


def _caveat(case: Case, judged: Judgement) -> str:
    grounds = judged.grounds
    if grounds.lapse and judged.cause is not Cause.NEVER:
        return f"; it cannot be put off, as {_LAPSES[grounds.lapse]}{_WHERE[grounds.lapse_basis]}"
    if not grounds.acting and judged.band and judged.band.high > case.limit_mg_cm2:
        return "; provisional results in its zone say that it may be over its limit, so inspect it"
    return ""


def origin(case: Case, judged: Judgement, setting: Setting) -> list[str]:
    """Where the estimate comes from, and what it may be used for."""
    own, grounds, said = case.own, judged.grounds, []
    if judged.shown:
        washed = case.upkeep.washed_since(judged.shown.day)
        said.append(
            f"It comes from {_source(judged.shown, setting)}, carried forward to today"
            f"{' through the washing since' if washed else ''}."
        )
        if judged.shown.basis is not Basis.OWN:
            said.append("That makes it inferred, and its interval wider.")
    elif grounds.acting:
        said.append("Earlier readings were low, but what has been seen since rules that out.")
    else:
        said.append("Nothing has graded this string, its tower or its zone.")
    if conflict := own.conflict:
        said.append(
            f"Sources conflict: {_sitting(conflict.worse, setting)} against "
            f"{_sitting(conflict.cleaner, setting)}. The worse governs. Void or override the "
            "wrong one, or record a wash that was missed."
        )
    if grounds.lapse:
        where = _WHERE[grounds.lapse_basis]
        said.append(f"No wash can be put off, as {_LAPSES[grounds.lapse]}{where}.")
    elif grounds.fresh:
        until = _day(grounds.fresh.day + setting.rules.fresh_days, setting)
        said.append(f"The trusted evidence is fresh until {until}.")
    elif any(each.trusted and each.basis is Basis.ZONE for each in grounds.acting):
        said.append(
            f"Its zone cannot put a wash off until {LEAST_TOWERS} of its towers have fresh, "
            "trusted evidence."
        )
    elif any(each.trusted for each in grounds.acting):
        said.append("The trusted evidence is stale, so it cannot put a wash off.")
    else:
        said.append("Only a swab or a calibrated setup's result can put a wash off.")
    return said


def _source(ground: Ground, setting: Setting) -> str:
    kind, day = (
        "trusted evidence" if ground.trusted else "an untrusted result",
        _day(ground.day, setting),
    )
    if ground.basis is Basis.OWN:
        return f"{kind} of {day}"
    return (
        f"{kind} of {day} from {formats.count(ground.references, 'string')}{_WHERE[ground.basis]}"
    )


def _sitting(sitting: Sitting, setting: Setting) -> str:
    instrument = _INSTRUMENTS[sitting.instrument.split()[0]]
    return f"{formats.esdd(sitting.band.mid)} by {instrument} on {_day(sitting.day, setting)}"


def _day(day: Day, setting: Setting) -> str:
    return formats.day(date.fromordinal(int(day)), setting.time_zone)
