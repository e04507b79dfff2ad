"""The register, the conditions, the crews and the costs, as a budget takes them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import Line, Material, String, Tower
from app.budget.costs import BudgetCosts, describe_wash
from app.conditions import cases, seasons
from app.conditions.cases import Setting
from app.conditions.models import Condition
from app.core import preferences
from app.planning.schemas import PlanRules
from app.work_orders import crews, live_rules
from app.work_orders.models import CleaningMethod, WashCrew
from app.work_orders.schemas import CrewIn, LiveRules
from ml.budget.fleet import Fleet
from ml.forecast.calendars import WashCalendar
from ml.planning.methods import WashMethod


class WashRates(NamedTuple):
    """What washing one string takes. The cost is NaN where it is not known."""

    crew_days: float
    outage_days: float
    cost: float


class CrewPace(NamedTuple):
    method: WashMethod
    cleaning_method: CleaningMethod | None = None
    strings_per_day: int = CrewIn.model_fields["strings_per_day"].default
    hours_per_day: float = CrewIn.model_fields["hours_per_day"].default
    days_a_week: int = 5


class WashPricing:
    """A string is washed live wherever a live crew may. The crews that may share the work."""

    def __init__(self, db: Session, in_use: Sequence[WashCrew], usual_cost: float | None) -> None:
        self._costs, self._usual_cost = preferences.load(db, BudgetCosts), usual_cost
        self._live, self._times = preferences.load(db, LiveRules), preferences.load(db, PlanRules)
        self._crews = Counter(
            CrewPace(
                c.method, c.cleaning_method, c.strings_per_day, c.hours_per_day, len(c.weekdays)
            )
            for c in in_use
        ) or Counter([CrewPace(WashMethod.LIVE)])
        self.uncosted: set[str] = set()

    def rates(self, voltage_kv: float | None, material: Material | None, mates: int) -> WashRates:
        """`mates` is how many strings its tower has."""
        minutes = self._times.minutes_per_string + self._times.minutes_per_tower / mates
        found, shares = [], []
        for crew in self._crews_for(voltage_kv, material):
            days = max(1 / crew.strings_per_day, minutes / (60 * crew.hours_per_day))
            outage_days = days * (crew.method is WashMethod.DEAD)
            work = (voltage_kv, crew.method, crew.cleaning_method)
            if (cost := self._costs.wash_cost(*work) or self._usual_cost) is None:
                self.uncosted.add(describe_wash(*work))
                cost = math.nan
            cost += days * (self._costs.crew_day_cost or 0)
            cost += outage_days * (self._costs.outage_day_cost or 0)
            found.append((days, outage_days, cost))
            shares.append(max(self._crews[crew], 1) * crew.days_a_week / days)
        return WashRates(*np.average(found, 0, shares).tolist())

    def _crews_for(self, voltage_kv: float | None, material: Material | None) -> list[CrewPace]:
        def is_permitted(crew: CrewPace) -> bool:
            rows = live_rules.rows_for(self._live, voltage_kv, crew.cleaning_method)
            return not live_rules.bars(rows, material)

        live = [c for c in self._crews if c.method is WashMethod.LIVE and is_permitted(c)]
        dead = [c for c in self._crews if c.method is WashMethod.DEAD]
        return live or dead or [CrewPace(WashMethod.DEAD)]


@dataclass(frozen=True)
class BudgetInputs:
    setting: Setting
    month_edges: list[date]
    fleet: Fleet
    calendars: list[WashCalendar]
    lines: dict[int, str]
    """Names by id, in order."""
    groups: list[tuple[int, WashRates]]
    """Each of the fleet's groups, as its line's id and its rates."""
    crew_days_available: list[int] | None
    missing_costs: list[str]
    strings_pending: int


def gather(db: Session, months: int) -> BudgetInputs:
    setting, in_use = Setting.load(db), crews.active(db)
    edges, lines = _month_edges(setting.today, months), {row.id: row for row in register.lines(db)}
    pricing = WashPricing(db, in_use, setting.chosen.wash_cost)
    fleet, calendars, groups = _fleet(db, lines, pricing, setting)
    missing = [f"A wash: {work}" for work in sorted(pricing.uncosted)]
    return BudgetInputs(
        setting,
        edges,
        fleet,
        calendars,
        {line.id: line.name for line in lines.values()},
        groups,
        [_working_days(in_use, *month) for month in pairwise(edges)] if in_use else None,
        missing + ["An inspection"] * (setting.chosen.inspection_cost is None),
        db.execute(sa.select(sa.func.count()).where(Condition.limit_mg_cm2.is_(None))).scalar_one(),
    )


def _month_edges(today: date, months: int) -> list[date]:
    following = today.year * 12 + today.month
    return [today, *(date(m // 12, m % 12 + 1, 1) for m in range(following, following + months))]


def _working_days(in_use: Sequence[WashCrew], first: date, end: date) -> int:
    days = [first + timedelta(days=count) for count in range((end - first).days)]
    return sum(not crew.is_off(day) for crew in in_use for day in days)


def _fleet(
    db: Session, lines: dict[int, Line], pricing: WashPricing, setting: Setting
) -> tuple[Fleet, list[WashCalendar], list[tuple[int, WashRates]]]:
    in_service = (
        sa.select(
            *(String.tower_id, Tower.line_id, Tower.zone, String.wash_interval_days),
            *(String.voltage_kv, String.material),
            Condition.equilibrium_mg_cm2 / Condition.limit_mg_cm2,
            *(Condition.equilibrium_sd, Condition.has_trusted_evidence, Condition.last_washed_at),
            *(Condition.due_on, Condition.calendar_due_on, Condition.inspect_on),
        )
        .join_from(Condition, String)
        .join(Tower)
        .where(String.retired_at.is_(None))
    )
    rows = db.connection().execute(in_service).all()
    zone_seasons = seasons.of_zones(db)
    sizes, rates = Counter(row[0] for row in rows), cache(pricing.rates)
    calendars: dict[WashCalendar, int] = defaultdict(lambda: len(calendars))
    groups: dict[tuple[int, WashRates], int] = defaultdict(lambda: len(groups))

    @cache
    def calendar_at(line_id: int, zone: str | None, interval_days: int | None) -> int:
        line, season = lines[line_id], zone_seasons.get(zone)
        return calendars[cases.calendar_of(line, interval_days, setting.chosen, season)]

    @cache
    def ahead(day: date | None) -> int | None:
        if isinstance(day, datetime):
            day = day.astimezone(setting.time_zone).date()
        return None if day is None else (day - setting.today).days

    indexes, values = [], []
    for tower_id, line_id, zone, interval_days, voltage_kv, material, *known in rows:
        group = groups[line_id, rates(voltage_kv, material, sizes[tower_id])]
        indexes.append((group, calendar_at(line_id, zone, interval_days)))
        weight = lines[line_id].criticality.weight
        values.append((1 / sizes[tower_id], weight, *known[:3], *map(ahead, known[3:])))
    columns = np.array(values, float).reshape(-1, len(Fleet._fields) - 2).T
    fleet = Fleet(*np.array(indexes, np.intp).reshape(-1, 2).T, *columns)
    return fleet, list(calendars), list(groups)
