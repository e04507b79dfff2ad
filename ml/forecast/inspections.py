"""When an inspection is next worth making, and whether a wash worked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ml.forecast.bands import Band
from ml.forecast.deposit import LEFT_BY_A_WASH, Day, Track, Upkeep
from ml.forecast.fusion import alone
from ml.forecast.grounds import Basis
from ml.forecast.judgement import Case, Cause, Judgement, band_at
from ml.forecast.readings import Reading, sittings_of
from ml.forecast.rules import Rules

LEAD_DAYS = 40
"""Time to find filming weather before a wash falls due."""
LEAST_GAP_DAYS = 30
WORTHWHILE_DAYS = 45
"""A wash put off by less than this has not repaid an inspection."""
GOOD_READING = 1.4
"""The upper end of a trusted reading, over its estimate."""
LEAST_WORTH = 0.3
WASH_CHECK_DAYS = 90


@dataclass(frozen=True, slots=True)
class Call:
    day: int
    worth: float
    """In washes of one string."""


def calls(
    cases: Sequence[Case], judged: Sequence[Judgement], rules: Rules, now: Day
) -> list[Call | None]:
    """One string speaks for a tower. Another is called only when its own evidence is in doubt."""
    found = [_retake(case, each, now) for case, each in zip(cases, judged, strict=True)]
    if cases and not any(found):
        # The one with a history, since a second reading of the same string teaches the most.
        at = max(range(len(cases)), key=lambda i: _preference(cases[i]))
        soonest = min(range(len(cases)), key=lambda i: judged[i].due or float("inf"))
        found[at] = _routine(cases[soonest], judged[soonest], cases[at], len(cases), rules, now)
    return found


def _preference(case: Case) -> tuple[float, float, float]:
    own = case.own
    return (
        own.fused.day if own.fused else 0,
        own.latest.day if own.latest else 0,
        -case.limit_mg_cm2,
    )


def _retake(case: Case, judged: Judgement, now: Day) -> Call | None:
    latest, grounds = case.own.latest, judged.grounds
    if latest is None or case.own.hazard or case.upkeep.washed_since(latest.day):
        return None
    doubted = case.own.conflict or (grounds.lapse and grounds.lapse_basis is Basis.OWN)
    if doubted or (latest.band is None and not judged.trusted):
        return Call(int(latest.day) + 1, 1.0)
    return None


def _routine(
    case: Case, judged: Judgement, filmed: Case, strings: int, rules: Rules, now: Day
) -> Call | None:
    limit, due, seen = case.limit_mg_cm2, judged.due, filmed.own.latest
    if judged.cause in (Cause.HAZARD, Cause.LONGEST_POSTPONEMENT):
        return None
    if not judged.grounds.acting:
        # It may be washed for nothing or be dirty unawares, and nothing says which.
        return Call(max(case.known_since, int(seen.day) + 1 if seen else 1), strings / 2)
    last = max(each.day for each in judged.grounds.acting)
    if due is None:
        return Call(int(last) + rules.fresh_days, strings * max(judged.risk, 0.1))
    # A zone's references go first, since what they show may spare the rest.
    spoken_for = judged.cause is Cause.GOES_STALE and seen is None
    lead = LEAD_DAYS // 2 if spoken_for else LEAD_DAYS
    washed = case.upkeep.washes[-1] if case.upkeep.washes else 0
    day = max(due - lead, int(max(seen.day if seen else 0, washed)) + LEAST_GAP_DAYS)
    if day >= due > now and washed > last:
        return None
    later = band_at(judged.grounds, max(due, now) + WORTHWHILE_DAYS)
    assert later
    worth = strings * (1 - later.chance_over(limit / GOOD_READING))
    return Call(day, worth) if worth >= LEAST_WORTH * strings else None


class Outcome(StrEnum):
    UNCHECKED = "unchecked"
    WORKED = "worked"
    UNCLEAR = "unclear"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class WashCheck:
    outcome: Outcome
    before: Band | None = None
    after: Band | None = None
    day: Day | None = None
    trusted: bool = False


def check_wash(readings: Sequence[Reading], upkeep: Upkeep, washed: Day, limit: float) -> WashCheck:
    """From the first day's readings after the wash, against the last reading before it."""
    sittings = sittings_of(readings, upkeep)
    after = [
        each
        for each in sittings
        if washed <= each.day <= washed + WASH_CHECK_DAYS
        and not upkeep.washed_between(washed, each.day)
    ]
    if not after:
        return WashCheck(Outcome.UNCHECKED)
    first_day = (each for each in after if int(each.day) == int(after[0].day))
    seen = max(first_day, key=lambda each: each.band.mid)
    before, poor = None, limit
    if earlier := [each for each in sittings if each.day < washed]:
        unwashed = Upkeep([day for day in upkeep.washes if day < washed], upkeep.rain)
        track: Track = alone(earlier[-1], unwashed).track(unwashed)
        before = track.at(washed)
        # What the poorest wash that counts as one would have left by the day of the reading.
        poor = unwashed.dry(
            before.mid * LEFT_BY_A_WASH.high, track.settled.mid, 1, washed, seen.day
        )
    if seen.band.low > poor or seen.band.mid > limit:
        outcome = Outcome.FAILED
    else:
        outcome = (
            Outcome.WORKED if seen.band.mid <= poor and seen.band.high <= limit else Outcome.UNCLEAR
        )
    return WashCheck(outcome, before, seen.band, seen.day, seen.trusted)
