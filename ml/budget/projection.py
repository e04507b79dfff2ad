"""The washes and inspections to expect, under the forecast's rules and under the calendar alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ml.budget.calendar_table import CalendarTable, Indexes
from ml.budget.fleet import Fleet
from ml.forecast import risk
from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import DRIFT_PER_DAY, SPELL_SD
from ml.forecast.inspections import LEAD_DAYS
from ml.forecast.intervals import Z
from ml.forecast.risk import Floats
from ml.forecast.rules import Rules

DECIDED_SD = 0.2
"""Of ln ESDD when a wash is decided, after the inspections that the rules ask for."""
EARLY_DAYS = 4
"""A plan washes a tower's strings together and keeps days in hand, which shortens each cycle."""
INSPECTIONS_A_WASH, HALFWAY_WORTH = (0.25, 1.25), 3.6
"""The rules ask for more inspections before a wash as risk gets dearer against an inspection, and
are halfway at this ratio. These and `EARLY_DAYS` are fitted to the backtest's planner."""
SHARED_REACH = math.exp(Z * math.sqrt(365 * DRIFT_PER_DAY + SPELL_SD[0] ** 2))
"""How much faster or slower salt may build up everywhere at once. This does not average out."""
_NODES = np.array([-1, 0, 1]) * math.sqrt(1.5)
"""Each string counts as three thirds, this many deviations from its estimate."""
_LN_STEP = 0.02
"""Strings whose logarithms agree to this share a cycle, which is then worked out once."""
_LOWEST_PRICE = 1e-9


@dataclass(frozen=True)
class Workload:
    washes: Floats
    """By group and month, like `inspections`."""
    inspections: Floats
    flashover_risk: Floats
    """By group, of the strings that have an estimate. Only ratios of it mean anything."""


class Projection:
    def __init__(
        self,
        fleet: Fleet,
        calendars: Sequence[WashCalendar],
        month_edges: Sequence[date],
        rules: Rules,
    ) -> None:
        """`month_edges` holds the budget's first day, and the day after each of its months."""
        lengths = np.diff([day.toordinal() for day in month_edges])
        self.rules, self.days = rules, int(lengths.sum())
        self._month = np.repeat(np.arange(len(lengths)), lengths)
        self._shape = (int(fleet.group.max(initial=-1)) + 1, len(lengths))
        self._table = CalendarTable(calendars, month_edges[0], self.days)

        is_known = np.isfinite(fleet.equilibrium_share)
        known, unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        self._parts = parts = fleet.take(np.concatenate([np.repeat(known, len(_NODES)), unknown]))
        self._known = slice(len(known) * len(_NODES))
        self._strings = np.where(np.isfinite(parts.equilibrium_share), 1 / len(_NODES), 1)
        share, sd = parts.equilibrium_share[self._known], parts.equilibrium_sd[self._known]
        self._ln_share = np.log(share) + sd * np.tile(_NODES, len(known))
        self._is_trusted = parts.has_trusted_evidence > 0

    def by_calendar(self) -> Workload:
        """A postponed string is put where it would be had the calendar been kept."""
        parts, table = self._parts, self._table
        due, cycle = _or_never(parts.calendar_due_on), table.cycle_days[parts.calendar]
        was_put_off = (due < 0) & (_or_never(parts.due_on) > due) & np.isfinite(cycle)
        due[was_put_off] = np.floor(due[was_put_off] % cycle[was_put_off])
        washes = np.zeros(self._shape)
        for at, day in self._washes(due, lambda at, day: table.after_wash(parts.calendar[at], day)):
            washes += self._tally(at, day)
        return Workload(washes, np.zeros(self._shape), self._risk(cycle, self._ln_share))

    def by_condition(self, risk_price: float, build_up: float = 1.0) -> Workload:
        """`build_up` multiplies every string's equilibrium ESDD."""
        parts, ln_share = self._parts, self._ln_share + math.log(build_up)
        priced, latest = (self._cycles(ln_share, price) for price in (risk_price, _LOWEST_PRICE))

        def following(at: Indexes, washed: Floats) -> Floats:
            return self._due_after(at, washed, priced[at], latest[at])

        # A date stands if it is too near for an inspection to move it, or nothing could.
        first = _or_never(parts.due_on)
        is_open = self._is_trusted & (first > LEAD_DAYS[0]) & np.isfinite(parts.washed_on)
        movable = np.flatnonzero(is_open)
        first[movable] = np.maximum(following(movable, parts.washed_on[movable]), LEAD_DAYS[0])

        asked = np.flatnonzero(~is_open & np.isfinite(parts.inspect_on))
        inspections = self._tally(asked, np.maximum(parts.inspect_on[asked], 0))
        worth = risk_price / self.rules.inspection_washes
        a_wash = float(np.interp(worth / (worth + HALFWAY_WORTH), (0, 1), INSPECTIONS_A_WASH))
        a_wash *= build_up  # A dry year has faster build-up, and the rules then read more often.
        washes, count = np.zeros(self._shape), np.zeros(len(first))
        last = np.where(np.isfinite(parts.washed_on), parts.washed_on, np.minimum(first, 0))
        end = self.days + LEAD_DAYS[0]  # A wash just after the last month is inspected for in it.
        for at, day in self._washes(first, following, end):
            washes += self._tally(at, day)
            # Without trusted evidence, only a wash that comes before the calendar's is looked into.
            is_read = self._is_trusted[at] | (
                priced[at] < self._table.cycle_days[parts.calendar[at]]
            )
            is_read &= is_open[at] | (count[at] > 0)
            inspections += self._tally(at[is_read], day[is_read] - LEAD_DAYS[0], a_wash)
            inspections += self._renewals(at, last[at], day)
            count[at] += 1
            last[at] = day
        every = np.arange(len(first))
        beyond = np.where(count > 0, following(every, last), first)
        inspections += self._renewals(every, last, beyond)
        # The first cycle is left out where it can be, since part of it is past.
        cycle = beyond - np.where(count > 0, np.maximum(first, 0), last)
        return Workload(washes, inspections, self._risk(cycle / np.maximum(count, 1), ln_share))

    def _cycles(self, ln_share: Floats, risk_price: float) -> Floats:
        steps, which = np.unique(np.rint(ln_share / _LN_STEP), return_inverse=True)
        rules, days = (
            replace(self.rules, risk_price=risk_price),
            np.full(len(self._strings), np.inf),
        )
        found = risk.wash_cycle_days(np.exp(steps * _LN_STEP), DECIDED_SD**2, 1.0, rules)
        days[self._known] = np.maximum(found - EARLY_DAYS, rules.rewash_days)[which]
        return days

    def _due_after(self, at: Indexes, washed: Floats, priced: Floats, latest: Floats) -> Floats:
        """The rules in `forecast.due`, for evidence that is kept fresh."""
        calendar, table, due = self._parts.calendar[at], self._table, washed + priced
        season = table.season_start(calendar, due)
        is_moved = np.isfinite(season + due) & (washed + self.rules.rewash_days < season)
        due = np.where(is_moved, np.minimum(season, washed + latest), due)
        allowed = table.after_wash(calendar, washed)
        allowed += self.rules.max_postponement_days * self._is_trusted[at]
        return np.minimum(np.minimum(due, allowed), table.firm(calendar, washed))

    def _washes(
        self, first: Floats, following: Callable[[Indexes, Floats], Floats], end: int | None = None
    ) -> Iterator[tuple[Indexes, Floats]]:
        """Every string's first wash, then every second one, and so on. Overdue work is on day 0."""
        at, day = np.arange(len(first)), np.maximum(first, 0)
        while (inside := day < (end or self.days)).any():
            at, day = at[inside], day[inside]
            yield at, day
            day = np.maximum(following(at, day), day + 1)

    def _renewals(self, at: Indexes, washed: Floats, due: Floats) -> Floats:
        """A postponed tower is read when the calendar falls due, and before that goes stale."""
        parts, found = self._parts, np.zeros(self._shape)
        gap_days = max(self.rules.fresh_days - LEAD_DAYS[0], LEAD_DAYS[0])
        day = self._table.after_wash(parts.calendar[at], washed) - LEAD_DAYS[0]
        day = np.where(np.isfinite(day), day, washed + gap_days)
        end = np.where(self._is_trusted[at], np.minimum(due - 2 * LEAD_DAYS[0], self.days), -np.inf)
        while (inside := day < end).any():
            at, day, end = at[inside], day[inside], end[inside]
            found += self._tally(at, day, parts.tower_share[at])
            day = day + gap_days
        return found

    def _tally(self, at: Indexes, day: Floats, times: Floats | float = 1.0) -> Floats:
        inside = (day >= 0) & (day < self.days)
        cell = self._parts.group[at[inside]] * self._shape[1] + self._month[day[inside].astype(int)]
        counted = np.bincount(cell, (self._strings[at] * times)[inside], math.prod(self._shape))
        return counted.reshape(self._shape).astype(float)

    def _risk(self, cycle_days: Floats, ln_share: Floats) -> Floats:
        ln_days = np.log(np.clip(cycle_days[self._known], 1, risk.HORIZON_DAYS))
        pairs = np.rint(ln_share / _LN_STEP) + 1j * np.rint(ln_days / _LN_STEP)
        steps, which = np.unique(pairs, return_inverse=True)
        share, days = np.exp(steps.real * _LN_STEP), np.exp(steps.imag * _LN_STEP)
        chance = risk.cycle_risk(share, DECIDED_SD**2, 1.0, days, self.rules).flashover[which]
        weights = chance * (self._parts.weight * self._strings)[self._known]
        return np.bincount(self._parts.group[self._known], weights, self._shape[0]).astype(float)


def _or_never(days: Floats) -> Floats:
    return np.where(np.isnan(days), np.inf, days)
