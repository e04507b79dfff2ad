"""The optional Open-Meteo feed. No database here."""

import json
from datetime import UTC, datetime

import httpx2

from app.core import tls
from app.weather.hours import Hour, rain_and_snow_mm
from app.weather.schemas import ReadingIn
from ml.errors import InputError

VARIABLES = (
    "relative_humidity_2m",
    "temperature_2m",
    "wind_speed_10m",
    "precipitation",
    "rain",
    "showers",
)
KM_H_PER_M_S = 3.6
MAX_BYTES = 2_000_000


def fetch_hours(url: str, key: str | None, latitude: float, longitude: float) -> list[Hour]:
    """The past week and the next. Refusals never quote the address, which holds the key."""
    query: dict[str, str | float] = {
        "latitude": latitude,
        "longitude": longitude,
        "hourly": ",".join(VARIABLES),
        "timeformat": "unixtime",
        "past_days": 7,
        "forecast_days": 7,
    }
    if key:
        query["apikey"] = key
    try:
        columns = json.loads(_get(httpx2.URL(url).copy_merge_params(query)))["hourly"]
        rows = zip(columns["time"], *(columns[name] for name in VARIABLES), strict=True)
        return [_hour(*row) for row in rows]
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        raise InputError(f"The feed answered {status}. Check its address and key.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise InputError("The feed could not be reached. Check its address.") from None
    except (ValueError, LookupError, TypeError, OverflowError):
        raise InputError("The answer was not Open-Meteo's hourly weather.") from None


def _get(url: httpx2.URL) -> bytes:
    trust = tls.context(httpx2.create_ssl_context())
    with httpx2.stream("GET", url, timeout=20, follow_redirects=True, verify=trust) as answer:
        return next(answer.raise_for_status().iter_bytes(MAX_BYTES), b"")


def _hour(
    unix_s: int,
    humidity_pct: float | None,
    temperature_c: float | None,
    wind_km_h: float | None,
    precipitation_mm: float | None,
    rain_mm: float | None,
    showers_mm: float | None,
) -> Hour:
    rain_mm, snow_mm = rain_and_snow_mm(precipitation_mm, rain_mm, showers_mm)
    checked = ReadingIn(
        at=datetime.fromtimestamp(unix_s, UTC),
        humidity_pct=humidity_pct,
        rain_mm=rain_mm,
        snow_mm=snow_mm,
        temperature_c=temperature_c,
        wind_m_s=wind_km_h and wind_km_h / KM_H_PER_M_S,
    )
    return Hour(**dict(checked))
