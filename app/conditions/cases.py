"""Stored strings and their evidence, in the form that the forecast takes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import CalendarKind, Line, String, Tower, Wash
from app.conditions import evidence
from app.conditions.evidence import Observation
from app.conditions.rules import WashingRules
from app.core import clock, preferences
from app.hazards import service as hazards
from app.swabs import service as swabs
from app.weather import service as weather
from ml.forecast.bands import Band
from ml.forecast.calendars import Calendar
from ml.forecast.deposit import Day, Rain, Upkeep
from ml.forecast.fusion import weigh
from ml.forecast.judgement import Case
from ml.forecast.neighbours import Zone
from ml.forecast.readings import Reading
from ml.forecast.rules import Rules, limit_mg_cm2, nsdd_factor, um_kv
from ml.grading.assessment import HazardKind, Reason

RAIN_MEMORY = timedelta(days=4 * 365)
NSDD_MEMORY = timedelta(days=730)
TOWERS_TOGETHER = 5
GOLDEN_SHARE = 0.618034
"""Its multiples fall evenly between whole numbers, however few of them there are."""


@dataclass(frozen=True)
class Setting:
    """The rules and the clock that one piece of work is judged by."""

    chosen: WashingRules
    rules: Rules
    time_zone: ZoneInfo
    now: Day
    """The end of today, so that a condition holds all day and repeats give the same row."""

    @classmethod
    def load(cls, db: Session) -> Self:
        chosen, time_zone = preferences.load(db, WashingRules), preferences.site_zone(db)
        tonight = datetime.combine(clock.today(time_zone), time.max, time_zone)
        return cls(chosen, chosen.for_forecast(), time_zone, _day(tonight, time_zone))

    @property
    def today(self) -> date:
        return date.fromordinal(int(self.now))

    def day(self, moment: datetime) -> Day:
        return _day(moment, self.time_zone)

    def moment(self, day: Day) -> datetime:
        start = clock.start_of(date.fromordinal(int(day)), self.time_zone)
        return start + timedelta(seconds=round(day % 1 * 86400))


def _day(moment: datetime, time_zone: ZoneInfo) -> Day:
    local = moment.astimezone(time_zone)
    return local.toordinal() + (local.hour * 3600 + local.minute * 60 + local.second) / 86400


@dataclass(frozen=True, slots=True)
class Member:
    string_id: int
    tower_id: int
    zone: str | None
    retired: bool
    case: Case
    readings: list[Reading]
    nsdd_mg_cm2: float | None
    """The highest that its own recent swabs found."""


def in_zone(tower: Sequence[Member], zone: Zone, setting: Setting) -> list[Member]:
    """With NSDD allowed for in each limit: a string's own, or else the highest around it."""
    around = max(zone.nsdd_mg_cm2 or 0, *(each.nsdd_mg_cm2 or 0 for each in tower))

    def allowed_for(member: Member) -> Member:
        own = member.nsdd_mg_cm2
        if (factor := nsdd_factor(setting.rules, around if own is None else own)) == 1:
            return member
        limit = member.case.limit_mg_cm2 * factor
        return replace(member, case=replace(member.case, limit_mg_cm2=limit))

    return list(map(allowed_for, tower))


def on_towers_of(db: Session, string_ids: Collection[int], setting: Setting) -> list[list[Member]]:
    """These strings and their tower-mates, by tower. A retired string is judged by itself."""
    tower_ids = db.scalars(sa.select(String.tower_id).where(String.id.in_(string_ids)).distinct())
    towers = list(tower_ids)
    strings = (
        db.connection()
        .execute(
            sa.select(
                *(
                    String.id,
                    String.tower_id,
                    String.creepage_mm,
                    String.voltage_kv,
                    String.highest_voltage_kv,
                    String.material,
                ),
                *(String.wash_interval_days, String.registered_at, String.retired_at),
                *(Tower.line_id, Tower.zone, Tower.site_class),
            )
            .join(String.tower)
            .where(String.tower_id.in_(towers))
            .order_by(String.id)
        )
        .all()
    )
    ids = [row.id for row in strings]
    line_ids = {row.line_id for row in strings}
    lines = {line.id: line for line in db.scalars(sa.select(Line).where(Line.id.in_(line_ids)))}
    washes, dangers = _washes(db, ids, setting), hazards.of_strings(db, ids)
    observations, unread = evidence.of_strings(db, ids), evidence.unread(db, ids)
    nsdd = swabs.highest_nsdd(db, ids, clock.now() - NSDD_MEMORY)
    rain, no_rain = _rain(db, towers, setting), Rain(setting.rules)

    grouped: dict[tuple[int, int], list[Member]] = defaultdict(list)
    for row in strings:
        line, retired = lines[row.line_id], row.retired_at is not None
        readings = [_reading(each, setting) for each in observations[row.id]]
        readings += [
            Reading(setting.day(at), "hazard", hazard=each.kind)
            for each in dangers[row.id]
            if each.kind is not HazardKind.DRY_DISCHARGE  # It says nothing of dirt.
            for at in {each.at, each.last_at}
        ]
        if row.id in unread and not any(
            each.at == unread[row.id] and not each.is_current for each in observations[row.id]
        ):
            readings.append(Reading(setting.day(unread[row.id]), "upload", unread=True))
        upkeep = Upkeep(washes[row.id], rain.get(row.tower_id, no_rain))
        factor = setting.chosen.material_factor(row.material)
        highest_kv = um_kv(row.voltage_kv, row.highest_voltage_kv)
        case = Case(
            weigh(readings, upkeep, setting.rules, setting.now),
            upkeep,
            limit_mg_cm2(setting.rules, row.creepage_mm, highest_kv, factor, line.criticality),
            _calendar(line, row.wash_interval_days, setting.chosen),
            line.criticality.weight,
            row.site_class,
            any(each.hazard is HazardKind.FLASHOVER for each in readings),
            int(setting.day(row.registered_at)),
            row.tower_id // TOWERS_TOGETHER * GOLDEN_SHARE % 1,
        )
        member = Member(row.id, row.tower_id, row.zone, retired, case, readings, nsdd.get(row.id))
        grouped[row.tower_id, row.id if retired else 0].append(member)
    return list(grouped.values())


def _washes(db: Session, string_ids: Iterable[int], setting: Setting) -> dict[int, list[Day]]:
    found = defaultdict(list)
    standing = sa.select(Wash.string_id, Wash.washed_at).where(Wash.voided_at.is_(None))
    for string_id, moment in db.execute(standing.where(Wash.string_id.in_(string_ids))):
        found[string_id].append(setting.day(moment))
    for days in found.values():
        days.sort()
    return found


def _rain(db: Session, tower_ids: Collection[int], setting: Setting) -> dict[int, Rain]:
    stations = weather.stations_of(db, tower_ids)
    daily = weather.daily_rain_mm(db, set(stations.values()), clock.now() - RAIN_MEMORY)
    rains = {
        station: Rain(setting.rules, {day.toordinal(): mm for day, mm in falls.items()})
        for station, falls in daily.items()
    }
    return {tower: rains[station] for tower, station in stations.items() if station in rains}


def _reading(seen: Observation, setting: Setting) -> Reading:
    band = None
    if seen.estimate and seen.high:
        low = min(seen.low or evidence.LEAST_ESDD_MG_CM2, seen.estimate)
        band = Band(low, seen.estimate, max(seen.high, seen.estimate))
    return Reading(
        setting.day(seen.at),
        f"{seen.source} {seen.setup_id or int(seen.disputed)}",
        seen.trusted,
        band,
        seen.upper_bound_only,
        seen.reason is Reason.SATURATED,
        unread=not seen.is_current,
    )


def _calendar(line: Line, own_interval_days: int | None, chosen: WashingRules) -> Calendar:
    if own_interval_days or line.calendar is CalendarKind.USUAL:
        return Calendar(own_interval_days or chosen.calendar_days)
    if line.deadline:
        month, day = line.deadline.split("-")
        return Calendar(None, (int(month), int(day)), chosen.deadline_window_days)
    return Calendar(line.interval_days)
