"""The utility's own calendar, and what is assumed of a string that nobody has inspected."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ml.forecast.deposit import Day
from ml.forecast.intervals import LogEstimate
from ml.forecast.rules import Rules
from ml.forecast.seasons import RiskSeason, YearlyDay
from ml.insulation.severity import SiteClass, class_named

BACKLOG_STAGES = ((0.5, 0.0, 0.25), (0.15, 0.0, 0.6), (0.03, 0.5, 0.8), (0.0, 0.75, 1.0))
"""The least risk for each stage, and the part of the backlog's time that it takes. They overlap
so that a register with no site classes, which all falls in the second, still starts at once."""

EQUILIBRIUM_MG_CM2 = dict(zip(SiteClass, (0.01, 0.03, 0.08, 0.2, 0.4), strict=True))


class WashCalendar(NamedTuple):
    """With neither an interval nor a deadline, the calendar never asks for a wash."""

    interval_days: int | None = None
    deadlines: tuple[YearlyDay, ...] = ()
    firm_deadlines: tuple[YearlyDay, ...] = ()
    """No evidence may postpone these."""
    seasons: tuple[RiskSeason, ...] = ()
    window_days: int = Rules.deadline_window_days

    @property
    def cycle_days(self) -> float | None:
        """About how far apart its washes are."""
        yearly = len({*self.deadlines, *self.firm_deadlines})
        return min(filter(None, (self.interval_days, yearly and 365 / yearly)), default=None)

    def after_wash(self, washed: Day) -> int | None:
        by_interval = self.interval_days and int(washed) + self.interval_days
        by_deadline = self._unmet({*self.deadlines, *self.firm_deadlines}, washed)
        return min(filter(None, (by_interval, by_deadline, self.firm(washed, 0))), default=None)

    def firm(self, washed: Day | None, since: int) -> int | None:
        """The firm deadline that stands. `since` is for a string with no wash on record."""
        if washed is None:
            return _next(self.firm_deadlines, since)
        return self._unmet(self.firm_deadlines, washed)

    def _unmet(self, deadlines: Iterable[YearlyDay], washed: Day) -> int | None:
        """A wash meets the next deadline, if it is within the window before it, and no other."""
        following = _next(deadlines, washed)
        if following is None or following - int(washed) > self.window_days:
            return following
        return _next(deadlines, following + 1)

    def in_backlog(self, since: int, backlog_days: int, risk: float, place: float) -> int | None:
        """For a string with no wash on record. `place`, from 0 to 1, spreads a stage's work."""
        deadline = _next((*self.deadlines, *self.firm_deadlines), since)
        spans = [
            days for days in (self.interval_days, deadline and deadline - since) if days is not None
        ]
        if not spans:
            return None
        start, end = next((start, end) for least, start, end in BACKLOG_STAGES if risk >= least)
        return since + int(min(backlog_days, *spans) * (start + place * (end - start)))


def _next(deadlines: Iterable[YearlyDay], day: Day) -> int | None:
    return min((each.on_or_after(day) for each in deadlines), default=None)


@lru_cache(maxsize=256)
def assumed_equilibrium(site_class: str | None, has_flashed_over: bool) -> LogEstimate:
    """A rough level from the site's class. It orders work and never sets a grade or a limit."""
    esdd = EQUILIBRIUM_MG_CM2[class_named(site_class) or SiteClass.MEDIUM]
    if has_flashed_over:
        esdd = max(esdd, EQUILIBRIUM_MG_CM2[SiteClass.HEAVY])
    return LogEstimate(math.log(esdd), 0.7**2)
