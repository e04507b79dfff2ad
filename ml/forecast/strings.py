"""One string as the forecast takes it, and what its own evidence says before any neighbour's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import DRIFT_PER_DAY, SPELL_DAYS, Day, WashHistory
from ml.forecast.intervals import Interval, LogEstimate
from ml.forecast.readings import (
    REPEATING_SHARE,
    Conflict,
    DailyReading,
    EsddReading,
    by_day,
    conflicts,
)
from ml.forecast.rules import Rules
from ml.grading.assessment import WASH_NOW, HazardKind
from ml.grading.grades import grade_of


class Lapse(StrEnum):
    """Why trusted evidence may no longer postpone a wash."""

    HAZARD = "hazard"
    SATURATED = "saturated"
    WORSE = "worse"
    CONFLICT = "conflict"
    UNREAD = "unread"


class LapseSign(NamedTuple):
    day: Day
    lapse: Lapse


class OwnEstimate(NamedTuple):
    """A string's equilibrium ESDD by its own trusted readings alone, on the day of the last."""

    day: Day
    ln: float
    variance: float

    def on(self, day: Day, history: WashHistory) -> LogEstimate:
        """The ESDD expected on a day. Rain has no part in it, so rain cannot end a lapse."""
        day = max(day, self.day)
        days, share = day - self.day, history.share(day)
        spell = 2 * share.spell_sd**2 * (1 - math.exp(-days / SPELL_DAYS))
        washed = share.sd**2 if history.washed_between(self.day, day) else 0
        return LogEstimate(
            self.ln + math.log(history.share_from(self.day, day)),
            self.variance + DRIFT_PER_DAY * days + spell + washed,
        )


@dataclass(frozen=True, slots=True, eq=False)
class StringEvidence:
    trusted: Sequence[DailyReading] = ()
    estimate: OwnEstimate | None = None
    unanswered: Sequence[DailyReading] = ()
    """Untrusted readings that trusted ones have not answered, and any that is the worse in a
    disagreement. Each is carried forward alone, so it can only add a reason to wash."""
    conflict: Conflict | None = None
    sign: LapseSign | None = None
    """The latest warning that no trusted reading has followed."""
    hazard: tuple[Day, HazardKind] | None = None
    """The gravest since the last wash."""
    latest: EsddReading | None = None
    first_hazard_on: Day | None = None
    unread_on: Day | None = None
    """The latest recording with no result, unless that day or a later one has a trusted reading.
    It may be worse, but it is no sign of dirt, so its zone does not hear of it."""
    surge_on: Day | None = None
    """The latest trusted reading that was so far above forecast as to point to a storm."""


NOTHING = StringEvidence()


class StringCase(NamedTuple):
    """Equal cases on one tower have one answer, so it is worked out once."""

    evidence: StringEvidence
    history: WashHistory
    limit_mg_cm2: float
    calendar: WashCalendar
    weight: float = 1.0
    site_class: str | None = None
    has_flashed_over: bool = False
    known_since: int = 0
    place: float = 0.0


def weigh(
    readings: Sequence[EsddReading], history: WashHistory, rules: Rules, now: Day
) -> StringEvidence:
    if history.replacements:
        readings = [each for each in readings if each.day >= history.replacements[-1]]
    if not readings:
        return NOTHING
    daily = by_day(readings, history)
    trusted = [each for each in daily if each.trusted]
    estimate, surprises, surge_on = _replay(trusted, history)
    disputes = conflicts(daily, history)
    # That something untrusted looks cleaner is worth a review, but it is no sign of dirt.
    grave = [each for each in disputes if each.cleaner.trusted]
    signs = [LapseSign(max(each.worse.day, each.cleaner.day), Lapse.CONFLICT) for each in grave]
    signs += [LapseSign(each.day, Lapse.WORSE) for each in surprises]
    unanswered = {each.worse for each in grave}.union(surprises)

    trusted_on = estimate.day if estimate else -math.inf
    for each in (each for each in daily if not each.trusted and each.last_day >= trusted_on):
        if each.day < now - rules.fresh_days and history.washed_since(each.day):
            continue
        if estimate and is_worse(each.interval, estimate.on(each.day, history)):
            signs.append(LapseSign(each.last_day, Lapse.WORSE))
            unanswered.add(each)
        elif now > trusted_on + rules.fresh_days:
            unanswered.add(each)

    standing = [each for each in readings if not history.washed_since(each.day)]
    hazards = [(r.day, kind) for kind in WASH_NOW for r in standing if r.hazard is kind]
    signs += [LapseSign(day, Lapse.HAZARD) for day, _ in hazards]
    signs += [
        LapseSign(each.day, Lapse.SATURATED if each.saturated else Lapse.HAZARD)
        for each in readings
        if (each.saturated or each.hazard) and int(each.day) + 1 > trusted_on
    ]
    signs += [
        LapseSign(each.day, Lapse.UNREAD)
        for each in standing
        if each.unread and each.interval and int(each.day) + 1 > trusted_on
    ]
    return StringEvidence(
        trusted,
        estimate,
        sorted(unanswered),
        max(disputes, key=lambda c: c.worse.interval.mid / c.cleaner.interval.mid, default=None),
        max(signs, default=None),
        min(hazards, key=lambda each: (WASH_NOW.index(each[1]), each[0]), default=None),
        max(readings, key=lambda each: (each.day, each.interval is None, each.instrument)),
        min((day for day, _ in hazards), default=None),
        max((r.day for r in readings if r.unread and int(r.day) > trusted_on), default=None),
        surge_on,
    )


def taken_down(
    case: StringCase, readings: Sequence[EsddReading], rules: Rules, now: Day
) -> list[StringCase]:
    """The insulators that hung here before each replacement. They now count as a tower-mate."""
    found, history = [], case.history
    for count, day in enumerate(history.replacements):
        theirs = WashHistory(history.washes, history.rain, history.replacements[:count])
        evidence = weigh([each for each in readings if each.day < day], theirs, rules, now)
        if evidence is not NOTHING:
            found.append(case._replace(evidence=evidence, history=theirs))
    return found


def is_worse(seen: Interval, expected: LogEstimate) -> bool:
    expected_grade = grade_of(math.exp(expected.ln))
    return seen.mid > expected.high or grade_of(seen.mid).rank > expected_grade.rank


def _replay(
    trusted: Sequence[DailyReading], history: WashHistory
) -> tuple[OwnEstimate | None, list[DailyReading], Day | None]:
    """A Kalman filter. Also gives the last day's readings above forecast, and the last surge."""
    if not trusted:
        return None, [], None
    state = OwnEstimate(trusted[0].day, trusted[0].ln_equilibrium, trusted[0].variance)
    surprises, surge_on = [], None
    for seen in trusted[1:]:
        expected = state.on(seen.day, history)
        if seen.interval.mid > expected.high and int(seen.day) == int(trusted[-1].day):
            surprises.append(seen)
        if seen.interval.low > expected.high:
            surge_on = seen.day
        weight = expected.variance / (expected.variance + seen.variance)
        ln = expected.ln + weight * (math.log(seen.interval.mid) - expected.ln)
        floor = min(expected.variance, REPEATING_SHARE * seen.variance)
        variance = max(weight * seen.variance, floor)
        state = OwnEstimate(seen.day, ln - math.log(seen.share.mid), variance)
    return state, surprises, surge_on
