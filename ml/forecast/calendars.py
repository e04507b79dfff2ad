"""The utility's own calendar, and what is assumed of a string that nobody has inspected."""

import math
import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date

from ml.forecast.bands import Band, Guess
from ml.forecast.deposit import Day
from ml.forecast.rules import Rules

BACKLOG_STAGES = ((0.5, 0.0, 0.25), (0.15, 0.0, 0.6), (0.03, 0.5, 0.8), (0.0, 0.75, 1.0))
"""The least risk for each stage, and the part of the backlog's time that it takes. They overlap
so that a register with no site classes, which all falls in the second, still starts at once."""

_CLASSES = (
    (("a", "very light"), 0.01),
    (("b", "light", "i"), 0.03),
    (("c", "medium", "moderate", "ii"), 0.08),
    (("d", "heavy", "iii"), 0.2),
    (("e", "very heavy", "iv"), 0.4),
)
SETTLED_MG_CM2 = {name: settled for names, settled in _CLASSES for name in names}


@dataclass(frozen=True, slots=True)
class Calendar:
    """With neither an interval nor a deadline, the calendar never asks for a wash."""

    interval_days: int | None = None
    deadline: tuple[int, int] | None = None
    """Month and day."""
    window_days: int = Rules.deadline_window_days

    def after_wash(self, washed: Day) -> int | None:
        """A wash meets a deadline only within the window before it."""
        if self.interval_days:
            return int(washed) + self.interval_days
        return self.next_deadline(washed + self.window_days + 1)

    def next_deadline(self, after: Day) -> int | None:
        if self.deadline is None:
            return None
        (month, day), year = self.deadline, date.fromordinal(int(after)).year
        days = (
            date(each, month, min(day, monthrange(each, month)[1])).toordinal()
            for each in (year, year + 1)
        )
        return next(each for each in days if each >= int(after))

    def in_backlog(self, since: int, backlog_days: int, risk: float, place: float) -> int | None:
        """For a string with no wash on record. `place`, from 0 to 1, spreads a stage's work."""
        deadline = self.next_deadline(since)
        if (cycle_days := self.interval_days or (deadline and deadline - since)) is None:
            return None
        start, end = next((start, end) for least, start, end in BACKLOG_STAGES if risk >= least)
        return since + int(min(backlog_days, cycle_days) * (start + place * (end - start)))


def assumed_settled(site_class: str | None, has_flashed_over: bool) -> Band:
    """A rough level from the site's class. It orders work and never sets a grade or a limit."""
    name = " ".join(re.findall(r"[a-z]+", (site_class or "").casefold())).removeprefix("class ")
    settled = SETTLED_MG_CM2.get(name, SETTLED_MG_CM2["medium"])
    if has_flashed_over:
        settled = max(settled, SETTLED_MG_CM2["heavy"])
    return Guess(math.log(settled), 0.7**2).band
