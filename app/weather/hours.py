"""Weather readings, and their reduction to one an hour."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import fmean

HOUR = timedelta(hours=1)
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


def hourly(readings: Iterable[Hour], observed_until: datetime) -> list[Hour]:
    """Rain is summed, wind is the strongest and the rest are means. A repeated time counts once.

    A reading after `observed_until` is a forecast, and is left out of an hour with observations.
    """
    by_hour = defaultdict(list)
    for reading in {reading.at.astimezone(UTC): reading for reading in readings}.values():
        by_hour[hour_ending(reading.at)].append(reading)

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
