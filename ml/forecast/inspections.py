"""When an inspection is next worth making."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from ml.forecast import risk
from ml.forecast.deposit import Day, DepositTrack
from ml.forecast.due import Cause
from ml.forecast.judgement import Judgement
from ml.forecast.rules import Rules
from ml.forecast.seasons import season_around
from ml.forecast.sources import EvidenceBasis, TowerCase
from ml.forecast.strings import StringCase

LEAD_DAYS = (20, 28)
"""The least and most time left to find filming weather before a wash falls due."""
LEAST_GAP_DAYS = 7
TOGETHER_DAYS = 20
"""A reading also moves the tower's other washes that fall due this soon after the first."""
READING_VARIANCE = 0.2**2
"""Expected of a trusted reading that is yet to be made."""
UNREAD_TOWER_WORTH = 0.1
"""For each string of a tower that is put off on its zone's evidence alone."""
DRY_SPELL_PACE, DRY_SPELL_NEAR, DRY_SPELL_READINGS = 2.0, 0.7, 2
"""In a dry spell, build-up may be this much faster. Before that could bring a tower to this share
of its limit, this many of its strings are read."""
_NORMAL = NormalDist()


class WantedInspection(NamedTuple):
    day: int
    worth: float
    """In washes of one string."""


def requests(
    tower: TowerCase, judged: Sequence[Judgement], rules: Rules, now: Day
) -> list[WantedInspection | None]:
    """For each of a tower's strings. Those that have gone longest unread are asked for first."""
    cases = tower.strings
    found = [_retake(case, each) for case, each in zip(cases, judged, strict=True)]
    open_to_it = [at for at, each in enumerate(judged) if each.cause is not Cause.HAZARD]
    if any(found) or not open_to_it:
        return found
    first = min(open_to_it, key=lambda at: judged[at].due or math.inf)
    by = (judged[first].due or math.inf) + TOGETHER_DAYS
    together = [at for at in open_to_it if (judged[at].due or math.inf) <= by]
    together.sort(key=lambda at: _turn(cases[at], judged[at]))
    wanted = _before_wash(cases[first], judged[first], tower, len(together), rules, now)
    dry = _in_dry_spell(cases[first], judged[first], len(together), now)
    if dry and (not wanted or dry.day <= wanted[0].day):
        wanted = [dry] * max(len(wanted), DRY_SPELL_READINGS)
    for at, request in zip(together, wanted, strict=False):
        latest = cases[at].evidence.latest
        gap = 1 if latest and not latest.interval else LEAST_GAP_DAYS
        found[at] = request._replace(day=max(request.day, int(latest.day) + gap if latest else 0))
    return found


def _turn(case: StringCase, judged: Judgement) -> tuple[bool, float, float]:
    """Only a string's own reading answers what was seen on it, or hurries a second wash."""
    own = case.evidence
    must_be_itself = own.unanswered or (own.estimate and judged.cause is Cause.REWASH)
    return not must_be_itself, own.estimate.day if own.estimate else 0, case.limit_mg_cm2


def _retake(case: StringCase, judged: Judgement) -> WantedInspection | None:
    own, fresh = case.evidence, judged.fresh
    if own.latest is None or own.hazard:
        return None
    is_doubted = own.conflict or (
        fresh and fresh.lapse and fresh.lapse_seen_on is EvidenceBasis.OWN
    )
    if case.history.washed_since(own.latest.day):
        washed = case.history.last_wash or 0
        return WantedInspection(int(washed) + LEAST_GAP_DAYS, 1.0) if is_doubted else None
    if is_doubted or (own.latest.interval is None and not judged.trusted):
        return WantedInspection(int(own.latest.day) + 1, 1.0)
    return None


def _before_wash(
    case: StringCase, judged: Judgement, tower: TowerCase, strings: int, rules: Rules, now: Day
) -> list[WantedInspection]:
    """Each further reading, while it is expected to add more of a washing cycle than it costs."""
    acting, due, surge_on = judged.sources.acting, judged.due, tower.zone.surge_on
    if not acting:
        # It may be washed for nothing or be dirty unawares, and nothing says which.
        return [
            WantedInspection(int(case.history.last_wash or 0) + 2 * LEAST_GAP_DAYS, strings / 2)
        ]
    read_on = int(tower.fit.day) if tower.fit else 0
    if surge_on and read_on < int(surge_on) and rules.is_fresh(surge_on, now):
        return [WantedInspection(int(surge_on), strings / 2)]
    if due is None:
        stale_on = int(max(each.day for each in acting)) + rules.fresh_days
        return [WantedInspection(stale_on, strings * max(judged.risk, rules.inspection_washes))]

    washed = case.history.last_wash or case.known_since - 1
    lead = min(max(int(due - washed) // 3, LEAD_DAYS[0]), LEAD_DAYS[1])
    if not tower.fit and judged.postponed and judged.calendar_due:
        # One tower can be far dirtier than its zone, and nothing else would ever show it.
        worth = strings * max(judged.risk, UNREAD_TOWER_WORTH)
        return [WantedInspection(max(judged.calendar_due - lead, int(washed) + lead), worth)]
    day = max(due - lead, int(max(washed, read_on)) + LEAST_GAP_DAYS)
    if judged.cause is Cause.REWASH or (judged.cause is Cause.CALENDAR and _is_over(case, judged)):
        return [WantedInspection(day, strings / 2)]  # Or it would be washed on and on, unseen.

    made, found = max(day, now), []
    track = max((each.track for each in judged.sources.shown), key=lambda t: t.ahead.esdd)
    before = max(due, made)
    risk_before = _priced_risk(case, track, before, track.dry(before).variance, rules)
    for count in range(1, strings + 1):
        later, variance = _due_if_read(case, judged, track, made, count, rules)
        risk_after = _priced_risk(case, track, later, variance, rules)
        saved = (later - before) / max(min(later - washed, 365), 1)
        saved += risk_before - risk_after
        if strings * saved <= rules.inspection_washes:
            break
        found.append(WantedInspection(day, strings * saved))
        if later > made + 2 * LEAST_GAP_DAYS:
            break  # The wash would no longer be near, so the next reading can wait.
        before, risk_before = later, risk_after
    return found


def _in_dry_spell(
    case: StringCase, judged: Judgement, strings: int, now: Day
) -> WantedInspection | None:
    """The estimate was learnt with rain that is not coming. Rain may not move a due date, but its
    absence may call for a reading, by the day that a faster build-up would near the limit."""
    if not (judged.sources.joint and case.history.rain.is_dry_spell(now)):
        return None
    track, bound = judged.sources.joint.track, DRY_SPELL_NEAR * case.limit_mg_cm2
    esdd, equilibrium = track.ahead.esdd, DRY_SPELL_PACE * track.drought_equilibrium
    if equilibrium <= bound or esdd >= case.limit_mg_cm2:
        return None
    days = case.history.settle_days * math.log((equilibrium - esdd) / (equilibrium - bound))
    return WantedInspection(int(track.ahead.start + max(days, 2 * LEAST_GAP_DAYS)), strings / 2)


def _priced_risk(
    case: StringCase, track: DepositTrack, due: Day, variance: float, rules: Rules
) -> float:
    """In washes: the days that it is expected to spend over its limit, if washed on this day."""
    ln, sd = track.dry(due).ln, math.sqrt(variance)
    z = (math.log(case.limit_mg_cm2) - ln) / sd
    excess = sd * (_NORMAL.pdf(z) - z * _NORMAL.cdf(-z))
    growth_a_day = (track.equilibrium / math.exp(ln) - 1) / track.history.settle_days
    days = min(excess / max(growth_a_day, 1e-9), _NORMAL.cdf(-z) * rules.fresh_days)
    washed = case.history.last_wash or due - risk.UNKNOWN_CYCLE_DAYS
    return days * risk.washes_for_a_day_over(due - washed, rules)


def _is_over(case: StringCase, judged: Judgement) -> bool:
    due = judged.due or 0
    return any(
        each.track.dry(due).ln > math.log(case.limit_mg_cm2) for each in judged.sources.acting
    )


def _due_if_read(
    case: StringCase, judged: Judgement, track: DepositTrack, made: Day, count: int, rules: Rules
) -> tuple[Day, float]:
    """When the wash would fall due, and how surely, if this many readings bore the estimate out."""
    history, calendar = case.history, case.calendar
    ln, variance = track.dry(made)
    esdd, equilibrium = math.exp(ln), track.equilibrium
    reading = READING_VARIANCE + rules.string_variance
    variance = 1 / (1 / variance + count / reading)
    allowed = made + rules.fresh_days
    if judged.calendar_due:
        longest = judged.calendar_due + rules.max_postponement_days
        allowed = max(judged.calendar_due, min(allowed, longest))
    allowed = min(allowed, calendar.firm(history.last_wash, case.known_since) or math.inf)

    washed, day = history.last_wash or made - risk.UNKNOWN_CYCLE_DAYS, max(judged.due or 0, made)
    for _ in range(2):  # The margin depends on the day, and the day on the margin.
        new_share = 1 - esdd / math.exp(track.dry(day).ln)
        sd = math.sqrt(variance + new_share * history.share(made).spell_sd ** 2)
        bound = case.limit_mg_cm2 * math.exp(-risk.margin(day - washed, rules) * sd)
        if esdd >= bound:
            return made, sd**2
        if equilibrium <= bound:
            return allowed, sd**2
        days = history.settle_days * math.log((equilibrium - esdd) / (equilibrium - bound))
        day = min(made + days, allowed)
    season = season_around(calendar.seasons, day) if day < allowed else None
    return season[0] if season and judged.cause is Cause.SEASON and season[0] <= day else day, sd**2
