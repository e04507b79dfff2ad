"""The days that the forecast rules out. A day with no forecast is taken to be fit."""

from collections.abc import Mapping
from datetime import date

from sqlalchemy.orm import Session

from app.core import clock, preferences
from app.weather import flying
from app.work_orders import bad_weather
from ml.planning.methods import WashMethod

HOURS_TO_JUDGE_A_DAY = 20

DaysById = dict[int, frozenset[date]]


def no_washing(db: Session, method: WashMethod, first_day: date, last_day: date) -> DaysById:
    """By station. What stops dead washing stops live washing too."""
    causes = bad_weather.by_station(db, method, first_day, last_day)
    return {station_id: frozenset(days) for station_id, days in causes.items()}


def no_flying(db: Session, first_day: date, last_day: date) -> DaysById:
    """By station: the days whose humidity is forecast throughout, and never suits filming."""
    zone, seen_until = preferences.site_zone(db), clock.now() + flying.LOOK_AHEAD
    outlook = bad_weather.outlook(db, first_day, last_day)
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
