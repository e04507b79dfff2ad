"""Weather readings, and their reduction to one an hour."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import fmean

HOUR = timedelta(hours=1)
MAY_BE_SNOW_C = 2.0
"""Snow falls in air up to about this warm, and gauges and services count it with the rain."""
# Outside these a value is a sensor's fault or a code for "missing".
POSSIBLE = {
    "humidity_pct": (0.0, 105.0),
    "rain_mm": (0.0, 1000.0),
    "temperature_c": (-70.0, 60.0),
    "wind_m_s": (0.0, 90.0),
    "snow_mm": (0.0, 1000.0),
}


@dataclass(frozen=True)
class Hour:
    at: datetime
    humidity_pct: float | None = None
    rain_mm: float | None = None
    temperature_c: float | None = None
    wind_m_s: float | None = None
    snow_mm: float | None = None
    is_forecast: bool = False


def hour_ending(moment: datetime) -> datetime:
    whole = moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    return whole if whole == moment.astimezone(UTC) else whole + HOUR


def rain_and_snow_mm(
    precipitation_mm: float | None, rain_mm: float | None, showers_mm: float | None
) -> tuple[float | None, float | None]:
    """Precipitation is rain, showers and snow together."""
    if rain_mm is None:
        return None, None
    rain_mm += showers_mm or 0
    snow_mm = None if precipitation_mm is None else round(max(precipitation_mm - rain_mm, 0), 6)
    return round(rain_mm, 6), snow_mm


def hourly(readings: Iterable[Hour], observed_until: datetime) -> list[Hour]:
    """Rain is summed, wind is the strongest and the rest are means. A repeated time counts once.

    A reading after `observed_until` is a forecast, and is left out of an hour with observations.
    """
    by_hour = defaultdict(list)
    by_time: dict[datetime, Hour] = {}
    for reading in readings:
        if earlier := by_time.get(at := reading.at.astimezone(UTC)):
            reading = replace(earlier, **{k: v for k, v in vars(reading).items() if v is not None})
        by_time[at] = reading
    for at, reading in by_time.items():
        by_hour[hour_ending(at)].append(reading)

    def reduced(at: datetime) -> Hour:
        observed = [each for each in by_hour[at] if each.at <= observed_until]
        humidity, rain, temperature, wind, snow = (
            [value for each in observed or by_hour[at] if (value := vars(each)[name]) is not None]
            for name in POSSIBLE
        )
        return Hour(
            at,
            min(fmean(humidity), 100.0) if humidity else None,
            sum(rain) if rain else None,
            fmean(temperature) if temperature else None,
            max(wind, default=None),
            sum(snow) if snow else None,
            is_forecast=not observed,
        )

    return [reduced(at) for at in sorted(by_hour)]
