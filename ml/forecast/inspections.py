"""When an inspection is next worth making, and whether a wash worked."""

import math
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

LEAD_DAYS = (24, 40)
"""The least and most time left to find filming weather before a wash falls due."""
LEAST_GAP_DAYS = 10
TRUSTED_REACH, RATE_REACH = 1.4, 1.6
"""Upper end over estimate after a trusted reading: of the ESDD, and of its settled level."""
LEAST_WORTH = 0.2
WASH_CHECK_DAYS = 90


@dataclass(frozen=True, slots=True)
class Call:
    day: int
    worth: float
    """In washes of one string."""


def calls(
    cases: Sequence[Case], judged: Sequence[Judgement], rules: Rules, now: Day
) -> list[Call | None]:
    """One string speaks for a tower. Once it has, another is called if that alone is worth it."""
    pairs = list(zip(cases, judged, strict=True))
    found = [_retake(case, each) for case, each in pairs]
    if any(found):
        return found
    # The one with a history, since a second reading of the same string teaches the most.
    at = max(range(len(cases)), key=lambda index: _preference(cases[index]))
    speaker = cases[at]
    if not judged[at].grounds.acting:
        # It may be washed for nothing or be dirty unawares, and nothing says which.
        found[at] = Call(
            int(speaker.own.latest.day) + 1 if speaker.own.latest else 1, len(cases) / 2
        )
        return found
    case, soonest = min(pairs, key=lambda pair: pair[1].due or math.inf)
    spoken = speaker.own.fused and not speaker.upkeep.washed_since(speaker.own.fused.day)
    if spoken and (soonest.cause is Cause.LIMIT or _may_be_overdue(soonest)):
        return [_before_wash(case, each, case, 1, rules, now) for case, each in pairs]
    if spoken:
        # A string goes by its own trusted reading, so the speaker's cannot keep that fresh.
        found = [
            _before_wash(mate, each, mate, 1, rules, now) if mate.own.fused and each.due else None
            for mate, each in pairs
        ]
    found[at] = _before_wash(case, soonest, speaker, len(cases), rules, now)
    return found


def _may_be_overdue(judged: Judgement) -> bool:
    """It may reach its limit before it is due, since only a new reading can hurry a second wash."""
    return bool(judged.limit_day and judged.due and judged.limit_day < judged.due)


def _preference(case: Case) -> tuple[float, float, float]:
    fused, latest = case.own.fused, case.own.latest
    return fused.day if fused else 0, latest.day if latest else 0, -case.limit_mg_cm2


def _retake(case: Case, judged: Judgement) -> Call | None:
    latest, grounds = case.own.latest, judged.grounds
    if latest is None or case.own.hazard or case.upkeep.washed_since(latest.day):
        return None
    doubted = case.own.conflict or (grounds.lapse and grounds.lapse_basis is Basis.OWN)
    if doubted or (latest.band is None and not judged.trusted):
        return Call(int(latest.day) + 1, 1.0)
    return None


def _before_wash(
    case: Case, judged: Judgement, filmed: Case, strings: int, rules: Rules, now: Day
) -> Call | None:
    """Worth the share of a washing cycle that a trusted reading is expected to add."""
    grounds, due, seen = judged.grounds, judged.due, filmed.own.latest
    if judged.cause is Cause.HAZARD or not grounds.acting:
        return None
    if due is None:
        last = max(each.day for each in grounds.acting)
        return Call(int(last) + rules.fresh_days, strings * max(judged.risk, LEAST_WORTH))
    washed = case.upkeep.washes[-1] if case.upkeep.washes else case.known_since - 1
    since = int(max(seen.day if seen else 0, washed))
    lead = min(max((due - since) // 3, LEAD_DAYS[0]), LEAD_DAYS[1])
    if seen is None and judged.cause is Cause.GOES_STALE:
        lead //= 2  # A zone's references go first, since what they show may spare the rest.
    day = max(due - lead, since + LEAST_GAP_DAYS)
    if _may_be_overdue(judged):
        return Call(day, strings / 2)  # Or it would be washed again and again, never seen.
    made = max(day, now)
    band = band_at(grounds, made)
    assert band
    settled = max(each.track.settled.mid for each in grounds.shown)
    expected = Track.starting(
        made,
        Band(band.mid, band.mid, band.mid * TRUSTED_REACH),
        Band(settled, settled, settled * RATE_REACH),
        case.upkeep,
    )
    allowed = made + rules.fresh_days
    if calendar_due := judged.calendar_due:
        allowed = max(calendar_due, min(allowed, calendar_due + rules.max_postponement_days))
    later = min(expected.reaches(case.limit_mg_cm2) or math.inf, allowed)
    worth = strings * (later - max(due, made)) / max(min(later - washed, 365), 1)
    return Call(day, worth) if worth >= LEAST_WORTH else None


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
