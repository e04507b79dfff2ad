"""Which coming hours suit a UV flight."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy.orm import Session

from app.core import clock, preferences
from app.weather import service
from app.weather.hours import HOUR, Hour
from app.weather.models import WeatherHour
from app.weather.schemas import FlyingWindow, WeatherPreferences

# Inside what grading accepts, since the air at a tower is never quite the station's.
HUMIDITY_PCT = (78, 90)
LOOK_AHEAD = timedelta(days=7)


def suits(hour: Hour | WeatherHour, wind_limit_m_s: float) -> bool:
    return (
        hour.humidity_pct is not None
        and HUMIDITY_PCT[0] <= hour.humidity_pct <= HUMIDITY_PCT[1]
        and not (hour.rain_mm or hour.snow_mm)
        and (hour.wind_m_s or 0) <= wind_limit_m_s
        and (hour.temperature_c is None or hour.temperature_c > 0)
    )


def _runs(hours: Sequence[WeatherHour]) -> Iterator[Sequence[WeatherHour]]:
    start = 0
    for at in range(1, len(hours) + 1):
        if at == len(hours) or hours[at].at - hours[at - 1].at > HOUR:
            yield hours[start:at]
            start = at


def windows(db: Session, station_ids: Sequence[int]) -> list[FlyingWindow]:
    """Soonest first."""
    wind_limit_m_s = preferences.load(db, WeatherPreferences).flying_wind_m_s
    ahead = service.outlook(db, station_ids, clock.now(), clock.now() + LOOK_AHEAD)
    found = [
        FlyingWindow(
            station_id=station_id,
            start=run[0].at - HOUR / 2,
            end=run[-1].at + HOUR / 2,
            lowest_humidity_pct=min(hour.humidity_pct or 0 for hour in run),
            highest_humidity_pct=max(hour.humidity_pct or 0 for hour in run),
        )
        for station_id, hours in ahead.items()
        for run in _runs([hour for hour in hours if suits(hour, wind_limit_m_s)])
    ]
    return sorted(found, key=lambda window: window.start)
