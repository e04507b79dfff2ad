"""The days that the forecast rules out. A day with no forecast is taken to be fit."""

from collections.abc import Mapping
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, preferences
from app.weather import flying
from app.weather import service as weather
from app.weather.models import Station, WeatherHour
from app.work_orders.schemas import WorkRules

WORKING_HOURS = range(8, 18)
HOURS_TO_JUDGE_A_DAY = 20

DaysById = dict[int, frozenset[date]]


def _outlook(db: Session, first_day: date, last_day: date) -> dict[int, list[WeatherHour]]:
    zone, stations = preferences.site_zone(db), db.scalars(sa.select(Station.id)).all()
    start, end = (clock.start_of(day, zone) for day in (first_day, last_day + timedelta(days=1)))
    return weather.outlook(db, stations, start, end)


def _breaks(hour: WeatherHour, rules: WorkRules) -> bool:
    pairs = ((hour.wind_m_s, rules.max_wind_m_s), (rules.min_temperature_c, hour.temperature_c))
    return any(high is not None and low is not None and high > low for high, low in pairs)


def no_washing(db: Session, first_day: date, last_day: date) -> DaysById:
    """By station: the days with a working hour past the utility's wind or frost limit."""
    rules, zone = preferences.load(db, WorkRules), preferences.site_zone(db)
    if rules.max_wind_m_s is None and rules.min_temperature_c is None:
        return {}
    found = {}
    for station_id, hours in _outlook(db, first_day, last_day).items():
        local = (hour.at.astimezone(zone) for hour in hours if _breaks(hour, rules))
        if days := frozenset(at.date() for at in local if at.hour in WORKING_HOURS):
            found[station_id] = days
    return found


def no_flying(db: Session, first_day: date, last_day: date) -> DaysById:
    """By station: the days whose humidity is forecast throughout, and never suits filming."""
    zone, seen_until = preferences.site_zone(db), clock.now() + flying.LOOK_AHEAD
    outlook = _outlook(db, first_day, last_day)
    suited = {
        (window.station_id, at.astimezone(zone).date())
        for window in flying.windows(db, list(outlook))
        for at in (window.start, window.end)
    }
    found = {}
    for station_id, hours in outlook.items():
        known = (h.at for h in hours if h.humidity_pct is not None and h.at <= seen_until)
        days = [at.astimezone(zone).date() for at in known]
        judged = (day for day in set(days) if days.count(day) >= HOURS_TO_JUDGE_A_DAY)
        found[station_id] = frozenset(day for day in judged if (station_id, day) not in suited)
    return found


def by_tower(stations: Mapping[int, int], by_station: DaysById) -> DaysById:
    return {tower: by_station[at] for tower, at in stations.items() if by_station.get(at)}
