"""What must be washed before each risk season, and whether the crews have the days for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String, Tower
from app.conditions import seasons
from app.conditions.models import Condition
from app.conditions.rules import WashingRules
from app.core import clock, preferences
from app.core.fields import Output
from app.planning import inputs
from app.planning.schemas import PlanRules
from app.work_orders import outages, safety
from app.work_orders.service import ON_ORDER
from ml.forecast.seasons import season_around
from ml.planning.methods import WashMethod
from ml.planning.problem import CrewProfile

MOST_DAYS_AHEAD = 730


class PlaceReadiness(Output):
    """Counts of strings on one line in one zone."""

    line: str
    zone: str | None
    due_before: int = 0
    """Due by `wash_by`. The next two are among them."""
    on_order: int = 0
    need_outage: int = 0
    """They cannot be washed live as things stand, and their circuit has no outage by then."""
    due_during: int = 0
    untrusted: int = 0
    """Not due by `wash_by`, but no trusted evidence says that they will last."""


class SeasonReadiness(Output):
    first_day: date
    last_day: date
    wash_by: date
    """Its first day, or today once it has begun."""
    places: list[PlaceReadiness]
    washes_on_site: int
    """Due by `wash_by` on all lines and on no order, with second washes. They share the crews."""
    finish_on: date | None
    """If the crews start today. None if they would not finish within two years."""
    start_by: date | None
    """The last day to start on. None if it is too late, or there is nothing to do."""
    can_finish: bool
    """The crews have the days, and no string waits for an outage."""


class _Alike(NamedTuple):
    """A tower's strings that are alike in all that matters here."""

    line_id: int
    zone: str | None
    tower_id: int
    circuit_id: int | None
    due_on: date | None
    last_washed_at: datetime | None
    trusted: bool
    is_on_order: bool
    awaits_approval: bool
    strings: int


def of_seasons(db: Session) -> list[SeasonReadiness]:
    """For the season that is running, or else the next, on each line and zone that has one."""
    today, zone_seasons = clock.today(preferences.site_zone(db)), seasons.of_zones(db)
    lines = {line.id: line for line in register.lines(db)}
    places = defaultdict(list)
    for line_id, zone in db.execute(sa.select(Tower.line_id, Tower.zone).distinct()):
        its_seasons = seasons.of_place(lines[line_id], zone_seasons.get(zone))
        if days := season_around(its_seasons, today.toordinal()):
            places[days].append((line_id, zone))
    if not places:
        return []
    groups, horizon = _groups(db), today + timedelta(days=MOST_DAYS_AHEAD)
    crews, booked = inputs.crew_profiles(db, today, horizon), outages.between(db, today, horizon)
    only_dead = bool(crews) and all(crew.method is WashMethod.DEAD for crew in crews)
    rules, least_cycle = (
        preferences.load(db, PlanRules),
        preferences.load(db, WashingRules).rewash_days,
    )

    found = []
    for (first, last), its_places in sorted(places.items()):
        first_day, last_day = date.fromordinal(first), date.fromordinal(last)
        wash_by = max(first_day, today)
        switched_off = {each.circuit_id for each in booked if each.first_day <= wash_by}
        counts = {place: Counter[str]() for place in its_places}
        washes, visits = 0, Counter[int]()
        for each in groups:
            is_due = bool(each.due_on and each.due_on <= wash_by)
            if is_due:
                times = _times(each, today, wash_by, least_cycle) - each.is_on_order
                washes += times * each.strings
                visits[each.tower_id] = max(visits[each.tower_id], times)
            if (count := counts.get((each.line_id, each.zone))) is not None:
                is_barred = (each.awaits_approval or only_dead) and not each.is_on_order
                flags = {
                    "due_before": is_due,
                    "on_order": is_due and each.is_on_order,
                    "need_outage": is_due and is_barred and each.circuit_id not in switched_off,
                    "due_during": each.due_on and wash_by < each.due_on <= last_day,
                    "untrusted": not (is_due or each.trusted),
                }
                count.update({name: each.strings for name, holds in flags.items() if holds})
        minutes = washes * rules.minutes_per_string + visits.total() * rules.minutes_per_tower
        finish_on = _day_done(crews, washes, minutes, _days(today, horizon, 1)) if washes else today
        in_time = finish_on is not None and finish_on <= wash_by
        start_by = _day_done(crews, washes, minutes, _days(wash_by, today, -1)) if washes else None
        listed = [
            PlaceReadiness(line=lines[line_id].name, zone=zone, **count)
            for (line_id, zone), count in counts.items()
        ]
        listed.sort(key=lambda place: (-place.due_before, place.line, place.zone or ""))
        found.append(
            SeasonReadiness(
                first_day=first_day,
                last_day=last_day,
                wash_by=wash_by,
                places=listed,
                washes_on_site=washes,
                finish_on=finish_on,
                start_by=start_by,
                can_finish=in_time and not any(place.need_outage for place in listed),
            )
        )
    return found


def _groups(db: Session) -> list[_Alike]:
    each = (
        inputs.in_service(
            *(Tower.line_id, Tower.zone, String.tower_id, String.circuit_id),
            *(Condition.due_on, Condition.last_washed_at, Condition.trusted),
            Condition.string_id.in_(ON_ORDER).label("is_on_order"),
            safety.awaits_approval(db).label("awaits_approval"),
        )
        .join(String.tower)
        .subquery()
    )
    counted = sa.select(*each.c, sa.func.count()).group_by(*each.c)
    return list(map(_Alike._make, db.execute(counted)))


def _times(each: _Alike, today: date, wash_by: date, least_cycle_days: int) -> int:
    """How often a due string is washed by then, if each cycle is as long as its present one."""
    if not (each.due_on and each.last_washed_at):
        return 1
    cycle_days = max((each.due_on - each.last_washed_at.date()).days, least_cycle_days)
    return 1 + (wash_by - max(each.due_on, today)).days // cycle_days


def _days(first: date, last: date, step: int) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + step, step))


def _day_done(
    crews: Sequence[CrewProfile], washes: int, minutes: float, days: Iterator[date]
) -> date | None:
    """A crew's day ends at its count of strings or at its hours, whichever comes first."""
    left = float(washes)
    for day in days:
        for crew in crews:
            if day.weekday() in crew.weekdays and day not in crew.days_off:
                left -= min(crew.strings_per_day, 60 * crew.hours_per_day * washes / (minutes or 1))
        if left <= 1e-9:
            return day
    return None
