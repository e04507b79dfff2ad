"""The optional Open-Meteo feed. No database here."""

import json
from datetime import UTC, datetime
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from app.weather.hours import Hour
from app.weather.schemas import ReadingIn
from ml.errors import InputError

VARIABLES = {
    "humidity_pct": "relative_humidity_2m",
    "rain_mm": "precipitation",
    "temperature_c": "temperature_2m",
    "wind_m_s": "wind_speed_10m",
}
KM_H_PER_M_S = 3.6
MAX_BYTES = 2_000_000


def fetch_hours(url: str, key: str | None, latitude: float, longitude: float) -> list[Hour]:
    """The past week and the next. Refusals never quote the address, which holds the key."""
    query = {
        "latitude": latitude,
        "longitude": longitude,
        "hourly": ",".join(VARIABLES.values()),
        "timeformat": "unixtime",
        "past_days": 7,
        "forecast_days": 7,
    } | ({"apikey": key} if key else {})
    try:
        with urlopen(f"{url}{'&' if '?' in url else '?'}{urlencode(query)}", timeout=20) as answer:
            columns = json.loads(answer.read(MAX_BYTES))["hourly"]
        rows = zip(columns["time"], *(columns[name] for name in VARIABLES.values()), strict=True)
        return [_hour(*row) for row in rows]
    except HTTPError as error:
        error.close()
        raise InputError(f"The feed answered {error.code}. Check its address and key.") from None
    except (OSError, HTTPException):
        raise InputError("The feed could not be reached. Check its address.") from None
    except (ValueError, LookupError, TypeError, OverflowError):
        raise InputError("The answer was not Open-Meteo's hourly weather.") from None


def _hour(
    unix_s: int,
    humidity_pct: float | None,
    rain_mm: float | None,
    temperature_c: float | None,
    wind_km_h: float | None,
) -> Hour:
    checked = ReadingIn(
        at=datetime.fromtimestamp(unix_s, UTC),
        humidity_pct=humidity_pct,
        rain_mm=rain_mm,
        temperature_c=temperature_c,
        wind_m_s=wind_km_h and wind_km_h / KM_H_PER_M_S,
    )
    return Hour(**dict(checked))
