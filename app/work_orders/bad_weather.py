"""The days on which the forecast stops washing. A day with no forecast is taken to be fit."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, formats, preferences
from app.weather import service as weather
from app.weather.models import Station, WeatherHour
from app.work_orders.schemas import LiveRules, WorkRules
from ml.planning.methods import WashMethod

WORKING_HOURS = range(8, 18)
"""On the hour, from 08:00 to 17:00."""

Causes = dict[int, dict[date, str]]
"""By station or tower, and then by day."""


def outlook(
    db: Session, first_day: date, last_day: date, station_ids: Collection[int] | None = None
) -> dict[int, list[WeatherHour]]:
    zone = preferences.site_zone(db)
    stations = db.scalars(sa.select(Station.id)).all() if station_ids is None else station_ids
    start, end = (clock.start_of(day, zone) for day in (first_day, last_day + timedelta(days=1)))
    return weather.outlook(db, stations, start, end)


def _is_over(value: float | None, limit: float | None) -> bool:
    return value is not None and limit is not None and value > limit


def _causes(hour: WeatherHour, rules: WorkRules, live: LiveRules | None) -> Iterator[str]:
    if _is_over(hour.wind_m_s, rules.max_wind_m_s):
        yield "wind"
    if _is_over(rules.min_temperature_c, hour.temperature_c):
        yield "cold"
    if live and live.stop_in_rain and (hour.rain_mm or hour.snow_mm):
        yield "rain" if hour.rain_mm else "snow"
    if live and live.stop_in_fog and (hour.humidity_pct or 0) >= live.fog_humidity_pct:
        yield "fog"
    if live and _is_over(hour.temperature_c, live.max_temperature_c):
        yield "heat"


def by_station(
    db: Session,
    method: WashMethod | None,
    first_day: date,
    last_day: date,
    station_ids: Collection[int] | None = None,
) -> Causes:
    """Work with no stated method may be live."""
    rules, zone = preferences.load(db, WorkRules), preferences.site_zone(db)
    live = None if method is WashMethod.DEAD else preferences.load(db, LiveRules)
    found: Causes = defaultdict(dict)
    for station_id, hours in outlook(db, first_day, last_day, station_ids).items():
        for hour in hours:
            at = hour.at.astimezone(zone)
            if at.hour in WORKING_HOURS and (cause := next(_causes(hour, rules, live), None)):
                found[station_id].setdefault(at.date(), cause)
    return dict(found)


def at_towers(
    db: Session, tower_ids: Collection[int], method: WashMethod | None, day: date
) -> dict[int, str]:
    """By tower id, a sentence that says what stops the work."""
    if not (stations := weather.stations_of(db, tower_ids)):
        return {}
    causes = by_station(db, method, day, day, set(stations.values()))
    when = formats.day(day, preferences.site_zone(db))
    return {
        tower_id: f"The forecast for {when} has {cause} that stops "
        f"{'washing' if method is WashMethod.DEAD else 'live washing'}."
        for tower_id, station_id in stations.items()
        if (cause := causes.get(station_id, {}).get(day))
    }
