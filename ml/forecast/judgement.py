"""One condition and one due date for each of a tower's strings.

Any evidence may bring a wash forward. Only trusted, recent evidence may postpone one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ml.forecast import calendars
from ml.forecast.bands import Band
from ml.forecast.deposit import UNKNOWN_SHARE, Day, Upkeep
from ml.forecast.fusion import Lapse, Own, blend
from ml.forecast.grounds import Basis, Ground, Grounds, grounds_of
from ml.forecast.neighbours import Zone
from ml.forecast.rules import Rules
from ml.grading.assessment import WASH_NOW

RISK_DAYS = 30
HAZARD_RISKS = dict(zip(WASH_NOW, (20.0, 15.0, 10.0), strict=True))


class Cause(StrEnum):
    """What set a due date."""

    HAZARD = "hazard"
    LIMIT = "limit"
    REWASH = "rewash"
    CALENDAR = "calendar"
    BACKLOG = "backlog"
    GOES_STALE = "goes_stale"
    LONGEST_POSTPONEMENT = "longest_postponement"
    NEVER = "never"


@dataclass(frozen=True, slots=True)
class Case:
    """One string."""

    own: Own
    upkeep: Upkeep
    limit_mg_cm2: float
    calendar: calendars.Calendar
    weight: float = 1.0
    site_class: str | None = None
    has_flashed_over: bool = False
    known_since: int = 0
    place: float = 0.0


@dataclass(frozen=True, slots=True)
class Judgement:
    grounds: Grounds
    band: Band | None
    shown: Ground | None
    """The ground that governs the band."""
    trusted: bool
    calendar_due: int | None
    due: int | None
    cause: Cause
    due_ground: Ground | None
    """The ground whose upper end reaches the limit first, on `limit_day`."""
    limit_day: int | None
    risk: float
    worst_case: float | None
    """The highest upper end today. Only trusted evidence can lower it."""

    @property
    def postponed(self) -> bool:
        return bool(self.due and self.calendar_due and self.due > self.calendar_due)


def judge_tower(cases: Sequence[Case], zone: Zone, rules: Rules, now: Day) -> list[Judgement]:
    return [
        _judge(case, [other.own for other in cases if other is not case], zone, rules, now)
        for case in cases
    ]


def _judge(case: Case, mates: Sequence[Own], zone: Zone, rules: Rules, now: Day) -> Judgement:
    own, upkeep, limit = case.own, case.upkeep, case.limit_mg_cm2
    calendar_due = _calendar_due(case, rules)
    grounds = grounds_of(own, mates, zone, upkeep, rules, now)
    if grounds.fallback and _needs(grounds, case, calendar_due, now):
        grounds = replace(grounds, acting=[*grounds.acting, grounds.fallback])
    elif grounds.fallback:
        grounds = replace(grounds, fresh=None)

    due, cause = _latest_allowed(case, calendar_due, grounds, rules)
    reaching = [(day, each) for each in grounds.acting if (day := each.track.reaches(limit))]
    limit_day, due_ground = min(reaching, key=lambda pair: pair[0], default=(None, None))
    for day, ground in reaching:
        seen_since = ground.basis is Basis.OWN and not upkeep.washed_since(ground.day)
        earliest = upkeep.washes[-1] + rules.rewash_days if upkeep.washes and not seen_since else 0
        if due is None or int(max(day, earliest)) < due:
            due, cause = int(max(day, earliest)), Cause.REWASH if earliest > day else Cause.LIMIT
            due_ground = ground
    if own.first_hazard_on:
        due, cause = int(min(own.first_hazard_on, due or math.inf)), Cause.HAZARD

    shown, band = _present(grounds, case, now)
    ahead = band_at(grounds, now + RISK_DAYS) or _assumed(case, now + RISK_DAYS)
    risk = ahead.chance_over(limit) * case.weight + (
        HAZARD_RISKS[own.hazard[1]] if own.hazard else 0
    )
    trusted = bool(shown and shown.trusted and grounds.fresh and not grounds.lapse)
    return Judgement(
        grounds,
        band,
        shown,
        trusted,
        calendar_due,
        due,
        cause,
        due_ground,
        int(limit_day) if limit_day else None,
        risk,
        _worst_case(grounds, now),
    )


def _worst_case(grounds: Grounds, now: Day) -> float | None:
    heeded = list(grounds.acting)
    if grounds.hearsay and not any(each.trusted for each in heeded):
        heeded.append(grounds.hearsay)
    return max((each.track.high_at(now) for each in heeded), default=None)


def _needs(grounds: Grounds, case: Case, calendar_due: int | None, now: Day) -> bool:
    """Whether the zone is heeded beside a string's own stale evidence.

    It is when it could postpone the wash, or when it has outgrown what that evidence foresaw.
    """
    assert grounds.fallback
    track = grounds.fallback.track
    if track.at(now).mid > max(each.track.high_at(now) for each in grounds.acting if each.trusted):
        return True
    return (
        calendar_due is not None and (track.reaches(case.limit_mg_cm2) or math.inf) > calendar_due
    )


def _calendar_due(case: Case, rules: Rules) -> int | None:
    if case.upkeep.washes:
        return case.calendar.after_wash(case.upkeep.washes[-1])
    risk = _assumed(case, case.known_since).chance_over(case.limit_mg_cm2) * case.weight
    return case.calendar.in_backlog(case.known_since, rules.backlog_days, risk, case.place)


def _assumed(case: Case, day: Day) -> Band:
    settled = calendars.assumed_settled(case.site_class, case.has_flashed_over)
    share = case.upkeep.dry_share(day).mid if case.upkeep.washes else UNKNOWN_SHARE.high
    return Band(settled.low * share, settled.mid * share, settled.high * share)


def _latest_allowed(
    case: Case, calendar_due: int | None, grounds: Grounds, rules: Rules
) -> tuple[int | None, Cause]:
    """A postponement ends no later than its evidence, so it lapses even if nothing reruns."""
    if calendar_due is None:
        return None, Cause.NEVER
    if grounds.fresh and not grounds.lapse:
        longest = calendar_due + rules.max_postponement_days
        if (until := min(int(grounds.fresh.day) + rules.fresh_days, longest)) > calendar_due:
            return until, Cause.LONGEST_POSTPONEMENT if until == longest else Cause.GOES_STALE
    return calendar_due, Cause.CALENDAR if case.upkeep.washes else Cause.BACKLOG


def band_at(grounds: Grounds, day: Day) -> Band | None:
    """The worst that any of the shown grounds makes of a day."""
    bands = [each.track.at(day) for each in grounds.shown]
    return Band(*map(max, zip(*bands, strict=True))) if bands else None


def _present(grounds: Grounds, case: Case, now: Day) -> tuple[Ground | None, Band | None]:
    own = case.own
    if (band := band_at(grounds, now)) is None:
        return None, None
    shown = max(grounds.shown, key=lambda each: each.track.high_at(now))
    if shown.basis is Basis.OWN and not (own.fused or own.conflict) and len(own.hints) > 1:
        mid = blend(own.hints, case.upkeep, now)
        band = Band(min(band.low, mid), mid, band.high)
    saturated_on = own.doubt.day if own.doubt and own.doubt.lapse is Lapse.SATURATED else None
    saturated = saturated_on and not case.upkeep.washed_since(saturated_on)
    if (own.hazard or saturated) and band.mid < case.limit_mg_cm2:
        return None, None  # It has been seen to be anything but clean, so no grade is better.
    return shown, band
