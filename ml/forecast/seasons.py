"""Days and seasons that come round each year."""

from calendar import monthrange
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from ml.forecast.deposit import Day

LEAST_WET_SHARE, MOST_MONTHS = 0.7, 8
"""Seasons are proposed only if they hold this share of the wet hours, in so many months at most."""


class YearlyDay(NamedTuple):
    month: int
    day: int

    def on_or_after(self, day: Day) -> int:
        """In a year with no 29 February, the 28th stands for it."""
        year = date.fromordinal(int(day)).year
        days = (
            date(each, self.month, min(self.day, monthrange(each, self.month)[1])).toordinal()
            for each in (year, year + 1)
        )
        return next(each for each in days if each >= int(day))


class RiskSeason(NamedTuple):
    """The part of each year in which fog or drizzle is likely. It may run over New Year."""

    first: YearlyDay
    last: YearlyDay

    def around(self, day: Day) -> tuple[int, int]:
        """The first and last day of the one that is running on this day, or else of the next."""
        last = self.last.on_or_after(day)
        first = self.first.on_or_after(last - 365)
        following = self.first.on_or_after(first + 1)
        return following if following <= last else first, last


def season_around(seasons: Iterable[RiskSeason], day: Day) -> tuple[int, int] | None:
    return min((season.around(day) for season in seasons), default=None)


def propose_seasons(wet_shares: Sequence[float]) -> tuple[RiskSeason, ...]:
    """The runs of months that are wetter than the year, from each month's share of wet hours.

    None where wet hours are spread through the year, since washing is relaxed outside a season.
    """
    total = sum(wet_shares)
    is_wet = [12 * share > total * (1 + 1e-9) for share in wet_shares]
    held = sum(share for share, wet in zip(wet_shares, is_wet, strict=True) if wet)
    if not total or held < LEAST_WET_SHARE * total or sum(is_wet) > MOST_MONTHS:
        return ()
    found = []
    for first in (month for month in range(12) if is_wet[month] and not is_wet[month - 1]):
        last = next(m % 12 for m in range(first, first + 12) if not is_wet[(m + 1) % 12])
        found.append(RiskSeason(YearlyDay(first + 1, 1), end_of_month(last + 1)))
    return tuple(found)


def end_of_month(month: int) -> YearlyDay:
    return YearlyDay(month, monthrange(2000, month)[1])
