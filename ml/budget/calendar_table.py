"""What many strings' calendars say of many days, by look-up."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.forecast.calendars import WashCalendar
from ml.forecast.risk import Floats
from ml.forecast.seasons import season_around

Indexes = NDArray[np.intp]

MARGIN_DAYS = 400
"""Yearly dates are tabled this far outside the budget. Any further one is overdue, or beyond it."""


class CalendarTable:
    """Each method takes calendars by their position, and a day for each."""

    def __init__(self, calendars: Sequence[WashCalendar], first_day: date, days: int) -> None:
        self.cycle_days = np.array([each.cycle_days or np.inf for each in calendars])
        self._interval_days = np.array([each.interval_days or np.inf for each in calendars])
        yearly = [each._replace(interval_days=None) for each in calendars]
        rows = {each: row for row, each in enumerate(dict.fromkeys(yearly))}
        self._row = np.array([rows[each] for each in yearly], np.intp)
        start, self._days = first_day.toordinal(), days
        span = range(start - MARGIN_DAYS, start + days + MARGIN_DAYS + 1)
        found = np.array([[_dates(each, day) for day in span] for each in rows], float)
        found = np.where(np.isnan(found), np.inf, found - start).reshape(len(rows), len(span), 3)
        self._deadline, self._firm, self._season = np.moveaxis(found, 2, 0)

    def after_wash(self, calendar: Indexes, washed: Floats) -> Floats:
        by_deadline = self._look_up(self._deadline, calendar, washed)
        return np.asarray(np.minimum(washed + self._interval_days[calendar], by_deadline))

    def firm(self, calendar: Indexes, washed: Floats) -> Floats:
        return self._look_up(self._firm, calendar, washed)

    def season_start(self, calendar: Indexes, day: Floats) -> Floats:
        """Of the risk season that is running, or else of the next. Infinite with no seasons."""
        return self._look_up(self._season, calendar, day)

    def _look_up(self, table: Floats, calendar: Indexes, day: Floats) -> Floats:
        column = np.clip(day, -MARGIN_DAYS, self._days + MARGIN_DAYS) + MARGIN_DAYS
        return table[self._row[calendar], column.astype(np.intp)]


def _dates(calendar: WashCalendar, day: int) -> tuple[int | None, ...]:
    season = season_around(calendar.seasons, day)
    return calendar.after_wash(day), calendar.firm(day, day), season and season[0]
