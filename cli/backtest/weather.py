"""Hourly weather as three years of days."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from statistics import fmean

import numpy as np

from app.core.errors import FieldError
from app.weather import flying
from app.weather.files import MAX_BYTES, WeatherFile, read_weather
from app.weather.hours import HOUR, Hour
from app.weather.schemas import Units, WeatherOptions, WeatherPreferences
from ml.backtest.years import Years
from ml.errors import InputError
from ml.forecast.rules import WET_HUMIDITY_PCT
from ml.simulation.network import DAYS, DailyWeather

LEAST_DAYS = 28
LEAST_COVERAGE = 0.5
LEAST_FILMING_HOURS = 2
LEAST_WASHING_HOURS = 8
WASHING_WIND_M_S, WASHING_ABOVE_C = 8.0, 0.0


def read_years(path: Path, units: str | None, date_order: str | None) -> Years:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"It is over {MAX_BYTES // 10**6} MB. Three years are enough.")
    # Only the order of the hours matters here, so any time zone will do.
    typed = {"units": units, "date_order": date_order, "time_zone": "UTC"}
    data, options = path.read_bytes(), WeatherOptions.model_validate(typed)
    try:
        return three_years(read_weather(data, options))
    except FieldError as error:
        if "units" not in error.messages:
            raise
        # A graver fault comes first.
        three_years(read_weather(data, options.model_copy(update={"units": Units.METRIC})))
        raise InputError(f"{error.messages['units']} Use --units.") from None


def three_years(file: WeatherFile) -> Years:
    stations = [hours for hours in file.stations.values() if not _lacking(hours)]
    if not stations:
        lacking = min((_lacking(hours) for hours in file.stations.values()), key=len)
        raise InputError(
            f"It gives no {' or '.join(lacking)} for most hours, and the backtest counts wet hours "
            "and cleans by rain. Use hourly weather with both humidity and rain."
        )
    spans = [(hours[-1].at - hours[0].at + HOUR).days for hours in stations]
    if max(spans) < LEAST_DAYS:
        raise InputError(f"It covers under {LEAST_DAYS} days. Use a year or more of weather.")
    usable = [hours for hours, span in zip(stations, spans, strict=True) if span >= max(spans) - 7]
    return Years(usable[0][0].at.date(), max(spans), [_daily(hours) for hours in usable])


def _lacking(hours: Sequence[Hour]) -> list[str]:
    span = (hours[-1].at - hours[0].at) / HOUR + 1
    counts = {
        "humidity": sum(hour.humidity_pct is not None for hour in hours),
        "rain": sum(hour.rain_mm is not None for hour in hours),
    }
    return [name for name, count in counts.items() if count < LEAST_COVERAGE * span]


def _daily(hours: Sequence[Hour]) -> DailyWeather:
    """A missing hour is dry, and suits no work. Whole years repeat, to keep the seasons."""
    by_day = defaultdict(list)
    for hour in hours:
        by_day[(hour.at - hours[0].at) // timedelta(days=1)].append(hour)
    given = max(by_day) + 1
    cycle = given // 365 * 365 or given
    days = [by_day[day % cycle] for day in range(DAYS)]
    flying_wind_m_s = WeatherPreferences().flying_wind_m_s
    mean_wind_m_s = _mean_wind_m_s(hours)
    return DailyWeather(
        np.array([sum(hour.rain_mm or 0.0 for hour in day) for day in days]),
        np.array([sum((h.humidity_pct or 0) >= WET_HUMIDITY_PCT for h in day) for day in days]),
        np.array(
            [
                (_mean_wind_m_s(day) or mean_wind_m_s) / mean_wind_m_s if mean_wind_m_s else 1.0
                for day in days
            ]
        ),
        np.array([sum(flying.suits(h, flying_wind_m_s) for h in day) for day in days])
        >= LEAST_FILMING_HOURS,
        np.array([sum(map(_suits_washing, day)) for day in days]) >= LEAST_WASHING_HOURS,
    )


def _mean_wind_m_s(hours: Sequence[Hour]) -> float:
    return fmean([hour.wind_m_s for hour in hours if hour.wind_m_s is not None] or [0.0])


def _suits_washing(hour: Hour) -> bool:
    thawed = hour.temperature_c is None or hour.temperature_c > WASHING_ABOVE_C
    return thawed and (hour.wind_m_s or 0) <= WASHING_WIND_M_S
