"""Evidence as the forecast takes it, and where it disagrees with itself."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ml.forecast.deposit import Day, DepositShare, DepositTrack, WashHistory
from ml.forecast.intervals import Interval, LogEstimate
from ml.grading.assessment import HazardKind

CONFLICT_DAYS = 30
"""Readings further apart than this may differ upwards by any amount: a storm can do that."""
UPPER_BOUND_VARIANCE = 0.3**2
STRING_ERROR_SHARE, CALIBRATION_ERROR_SHARE = 1 / 4, 1 / 12
"""The shares of a reading's variance that repeat: on the same string, and on every string that the
same instrument reads. A calibration rests on at least twelve swabs."""
REPEATING_SHARE = STRING_ERROR_SHARE + CALIBRATION_ERROR_SHARE


@dataclass(frozen=True, slots=True)
class EsddReading:
    """A recording or a swab. An inconclusive recording has no interval."""

    day: Day
    instrument: str
    trusted: bool = False
    interval: Interval | None = None
    upper_bound_only: bool = False
    saturated: bool = False
    hazard: HazardKind | None = None
    unread: bool = False
    """It has no current result. Any interval is what it seemed to show."""


class DailyReading(NamedTuple):
    """One instrument's readings of a string on one day. They count once, as the dirtiest."""

    day: Day
    instrument: str
    trusted: bool
    last_day: Day
    interval: Interval
    variance: float
    share: DepositShare

    @property
    def ln_equilibrium(self) -> float:
        """Build-up is read off the level that the washes let a string reach, never off the
        difference between two readings, where a dirtier first one would mean slower growth."""
        return math.log(self.interval.mid / self.share.mid)

    @property
    def low_reach(self) -> float:
        low, mid, high = self.interval
        return max(math.log(mid * mid / (low * high)), 0)

    def track(self, history: WashHistory) -> DepositTrack:
        """Carried forward alone."""
        ln, gain = self.ln_equilibrium, history.rain_gain(self.day)
        usual = LogEstimate(ln, self.variance + self.share.sd**2 + self.share.spell_sd**2)
        level = LogEstimate(ln, self.variance)
        return DepositTrack(self.day, level, usual, gain, history, self.low_reach)


def by_day(readings: Iterable[EsddReading], history: WashHistory) -> list[DailyReading]:
    """In time order, whatever order the readings came in. A wash splits a day in two."""
    groups = defaultdict(list)
    for each in readings:
        if each.interval:
            washes = history.share(each.day).washes
            groups[int(each.day), washes, each.instrument, each.trusted].append(each)
    return sorted(_daily(group, history) for group in groups.values())


def _daily(readings: Sequence[EsddReading], history: WashHistory) -> DailyReading:
    """As wide as the widest of them, so that its weight does not depend on which is dirtiest."""
    intervals = [each.interval for each in readings if each.interval]
    low, mid, _ = map(max, zip(*intervals, strict=True))
    interval = Interval(low, mid, max(each.high * (mid / each.mid) for each in intervals))
    bounded = any(each.upper_bound_only for each in readings)
    days, first = [each.day for each in readings], readings[0]
    return DailyReading(
        min(days),
        first.instrument,
        first.trusted,
        max(days),
        interval,
        max(interval.variance, UPPER_BOUND_VARIANCE * bounded),
        history.share(min(days)),
    )


class Conflict(NamedTuple):
    worse: DailyReading
    cleaner: DailyReading


def conflicts(readings: Sequence[DailyReading], history: WashHistory) -> list[Conflict]:
    """Pairs since the last wash whose intervals cannot both hold the truth.

    A reading has had its say once trusted evidence follows it by `CONFLICT_DAYS`: one day's does
    that to an untrusted one, and it takes two days' to outweigh a trusted one.
    """
    trusted_days = sorted({int(each.day) for each in readings if each.trusted})
    latest, before = ([0, 0, *trusted_days][at] for at in (-1, -2))
    current = [
        each
        for each in readings
        if not history.washed_since(each.day)
        and (each.day >= latest - CONFLICT_DAYS or (each.trusted and each.day >= before))
    ]
    found = []
    for count, later in enumerate(current):
        for earlier in current[:count]:
            days = later.day - earlier.day
            if later.interval.low > earlier.interval.high:
                allowed = earlier.interval.high * (1 + days / CONFLICT_DAYS)
                if days <= CONFLICT_DAYS and later.interval.low > allowed:
                    found.append(Conflict(later, earlier))
            elif earlier.interval.low > later.interval.high:
                # Salt does not leave by itself, and a station's rain is no proof that it did.
                least = earlier.interval.low * math.exp(-days / history.settle_days)
                if least > later.interval.high:
                    found.append(Conflict(earlier, later))
    return found
