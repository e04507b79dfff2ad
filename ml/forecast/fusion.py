"""What one string's own evidence says.

Trusted readings are fused. Untrusted ones never are: each is carried forward alone, so that it
can add a reason to wash but cannot take one away. Weights depend on certainty and age and never
on values, so a dirtier reading can only raise the result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from ml.forecast.bands import Band, Guess, Z
from ml.forecast.deposit import LEFT_BY_A_WASH, Day, Track, Upkeep
from ml.forecast.readings import Conflict, Reading, Sitting, conflicts, sittings_of
from ml.forecast.rules import Rules
from ml.grading.assessment import WASH_NOW, HazardKind
from ml.grading.grades import grade_of

DRIFT_PER_DAY = 0.3**2 / 365
"""The variance that a day adds to the logarithm of anything known."""
LAW_VARIANCE = 0.15**2
"""For the build-up law being wrong, when a settled level is read off one reading."""
SHARED_VARIANCE = 0.5
"""The share of a reading's variance that is its calibration's, which repeats do not average out."""


class Lapse(StrEnum):
    """Why trusted evidence may no longer postpone a wash."""

    HAZARD = "hazard"
    SATURATED = "saturated"
    WORSE = "worse"
    CONFLICT = "conflict"
    UNREAD = "unread"


class Doubt(NamedTuple):
    day: Day
    lapse: Lapse


class Climate(NamedTuple):
    """The level that a deposit here heads for, as known on `day`. It sets the build-up rate."""

    day: Day
    net: Guess
    """As it has been, whatever rain fell. Station rain has no part in it."""
    gross: Guess
    """As it would be in a drought. Station rain can only raise it."""

    def aged(self, day: Day) -> "Climate":
        drift = DRIFT_PER_DAY * max(day - self.day, 0)
        return Climate(day, self.net.widened(drift), self.gross.widened(drift))


@dataclass(frozen=True, slots=True)
class Estimate:
    day: Day
    band: Band
    climate: Climate

    def track(self, upkeep: Upkeep) -> Track:
        return Track.starting(self.day, self.band, self.climate.gross.band, upkeep)


@dataclass(frozen=True, slots=True)
class Own:
    fused: Estimate | None = None
    """All trusted readings, on the day of the last."""
    hints: Sequence[Estimate] = ()
    """Untrusted readings that trusted ones have not answered."""
    conflict: Conflict | None = None
    doubt: Doubt | None = None
    """The latest warning that no trusted reading has followed."""
    hazard: tuple[Day, HazardKind] | None = None
    """The gravest since the last wash."""
    latest: Reading | None = None
    first_hazard_on: Day | None = None
    unread_on: Day | None = None
    """The latest recording with no result, unless that day or a later one has a trusted reading.
    It may be worse, but it is no sign of dirt, so its zone does not hear of it."""

    @property
    def climate(self) -> Climate | None:
        return self.fused.climate if self.fused else None


NOTHING = Own()


def weigh(readings: Sequence[Reading], upkeep: Upkeep, rules: Rules, now: Day) -> Own:
    if not readings:
        return NOTHING
    sittings = sittings_of(readings, upkeep)
    fused, surprise = _fuse([each for each in sittings if each.trusted], upkeep)
    disputes = conflicts(sittings, upkeep)
    # That something untrusted looks cleaner is worth a review, but it is no sign of dirt.
    grave = [each for each in disputes if each.cleaner.trusted]
    doubts = [Doubt(max(each.worse.day, each.cleaner.day), Lapse.CONFLICT) for each in grave]
    doubts += [Doubt(each.day, Lapse.WORSE) for each in surprise]
    worse = {each.worse for each in grave}.union(surprise)
    for sitting in worse:
        if fused and sitting.trusted:
            fused = _no_cleaner_than(fused, alone(sitting, upkeep))

    trusted_on = fused.day if fused else -math.inf
    expected = fused and Track.starting(fused.day, fused.band, fused.climate.net.band, upkeep)
    hints = []
    for sitting in (each for each in sittings if not each.trusted):
        if sitting.day < now - rules.fresh_days and upkeep.washed_since(sitting.day):
            continue
        follows = sitting.last_day >= trusted_on
        if follows and expected and is_worse(sitting.band, expected.at(sitting.day)):
            doubts.append(Doubt(sitting.last_day, Lapse.WORSE))
            worse.add(sitting)
        if sitting in worse or (follows and now > trusted_on + rules.fresh_days):
            hints.append(alone(sitting, upkeep))

    standing = [each for each in readings if not upkeep.washed_since(each.day)]
    hazards = [(r.day, kind) for kind in WASH_NOW for r in standing if r.hazard is kind]
    doubts += [Doubt(day, Lapse.HAZARD) for day, _ in hazards]
    doubts += [
        Doubt(each.day, Lapse.SATURATED if each.saturated else Lapse.HAZARD)
        for each in readings
        if (each.saturated or each.hazard) and int(each.day) + 1 > trusted_on
    ]
    unread = [each for each in readings if each.unread]
    doubts += [
        Doubt(each.day, Lapse.UNREAD)
        for each in unread
        if each.band and not upkeep.washed_since(each.day) and int(each.day) + 1 > trusted_on
    ]
    return Own(
        fused,
        hints,
        max(disputes, key=lambda each: each.worse.band.mid / each.cleaner.band.mid, default=None),
        max(doubts, default=None),
        min(hazards, key=lambda each: (WASH_NOW.index(each[1]), each[0]), default=None),
        max(readings, key=lambda each: (each.day, each.band is None, each.instrument)),
        min((day for day, _ in hazards), default=None),
        max((each.day for each in unread if int(each.day) > trusted_on), default=None),
    )


def is_worse(seen: Band, expected: Band) -> bool:
    return seen.mid > expected.high or grade_of(seen.mid).rank > grade_of(expected.mid).rank


def alone(sitting: Sitting, upkeep: Upkeep) -> Estimate:
    """The build-up is read off the level that the washes let it reach, never off a difference
    between readings, where a dirtier first one would mean slower growth."""
    day, mid = sitting.day, sitting.band.mid
    share = upkeep.dry_share(day)
    variance = sitting.variance + share.variance + LAW_VARIANCE
    net, gross = (
        Guess(math.log(mid / reached), variance) for reached in (share.mid, upkeep.wet_share(day))
    )
    return Estimate(day, sitting.band, Climate(day, net, gross))


def blend(estimates: Sequence[Estimate], upkeep: Upkeep, now: Day) -> float:
    """Several estimates' middles, carried to now and weighted by certainty and age."""
    weights = [1 / _aged(each.band.variance, each.day, now, upkeep) for each in estimates]
    logs = (math.log(each.track(upkeep).at(now).mid) for each in estimates)
    return math.exp(sum(w * ln for w, ln in zip(weights, logs, strict=True)) / sum(weights))


def _aged(variance: float, start: Day, end: Day, upkeep: Upkeep) -> float:
    washes = len(upkeep.washed_between(start, end))
    return variance + DRIFT_PER_DAY * max(end - start, 0) + washes * LEFT_BY_A_WASH.variance


def _fuse(sittings: Sequence[Sitting], upkeep: Upkeep) -> tuple[Estimate | None, list[Sitting]]:
    """A Kalman filter on ln ESDD. Also gives the last day's sittings that were above forecast."""
    if not sittings:
        return None, []
    state, variance = alone(sittings[0], upkeep), sittings[0].variance
    surprises = []
    for sitting in sittings[1:]:
        day, seen = sitting.day, alone(sitting, upkeep)
        prior = Track.starting(state.day, state.band, state.climate.net.band, upkeep).at(day)
        if sitting.band.mid > prior.high and int(day) == int(sittings[-1].day):
            surprises.append(sitting)
        before = _aged(variance, state.day, day, upkeep)
        weight = before / (before + sitting.variance)
        variance = _repeated(before, sitting.variance)
        averaged_sd = (1 - weight) * math.sqrt(before) + weight * math.sqrt(sitting.variance)
        narrowing = math.exp(Z * (averaged_sd - math.sqrt(variance)))
        low, mid, high = (
            old ** (1 - weight) * new**weight for old, new in zip(prior, sitting.band, strict=True)
        )
        high = max(high / narrowing, sitting.band.mid)
        mid = min(mid, high)
        known = state.climate.aged(day)
        net, gross = (
            Guess(old.fused(new).ln, _repeated(old.variance, new.variance))
            for old, new in ((known.net, seen.climate.net), (known.gross, seen.climate.gross))
        )
        state = Estimate(day, Band(min(low * narrowing, mid), mid, high), Climate(day, net, gross))
    return state, surprises


def _repeated(before: float, seen: float) -> float:
    """The variance after one more reading."""
    return max(before * seen / (before + seen), min(before, SHARED_VARIANCE * seen))


def _no_cleaner_than(fused: Estimate, worse: Estimate) -> Estimate:
    ours, theirs = fused.climate, worse.climate
    net, gross = Guess(*map(max, ours.net, theirs.net)), Guess(*map(max, ours.gross, theirs.gross))
    return replace(fused, band=fused.band.worse(worse.band), climate=Climate(ours.day, net, gross))
