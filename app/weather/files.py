"""Weather tables as stations, services and data sets export them. No database here."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import StrEnum

from app.core import clock
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.tables import MissingColumnsError, Row, parse_rows, read_table
from app.weather.hours import POSSIBLE, Hour, hourly
from ml.errors import InputError
from ml.reading.options import DateOrder
from ml.reading.text import parse_number

MAX_BYTES = 30_000_000
MISSING = {"na", "nan", "m", "--", "---", "none"}
TRACE_OF_RAIN = "t"

_UTC_NAMES = ("time_utc", "timestamp_utc", "datetime_utc", "date_time_utc")
_TIME_NAMES = ("time", "time_hour", "timestamp", "datetime", "date_time", *_UTC_NAMES, "date")
_TIME_OF_DAY = re.compile(r"[\d:]+( ?[ap]m)?|0[.,]\d+", re.IGNORECASE)
_UNSTATED = timezone(timedelta(0), "unstated")
ALIASES = dict.fromkeys(("origin", "station_name"), "station")


class Units(StrEnum):
    """For columns whose headings give none."""

    METRIC = "metric"
    METRIC_KM_H = "metric_km_h"
    IMPERIAL = "imperial"


Conversion = Callable[[float], float]


def _times(factor: float) -> Conversion:
    return lambda value: value * factor


@dataclass(frozen=True)
class _Quantity:
    headings: tuple[str, ...]
    """Patterns for the heading without its unit, the best first."""
    units: dict[str, Conversion]
    usual: tuple[str, str, str]
    """Its unit in each of `Units`."""


_QUANTITIES = {
    "humidity_pct": _Quantity(
        (r"(relative_?)?humid(ity)?|rh|relh",), {"pct": _times(1)}, ("pct", "pct", "pct")
    ),
    "rain_mm": _Quantity(
        (r"precip(itation)?|prcp", r"rain(fall)?"),
        {"mm": _times(1), **dict.fromkeys(("in", "inch", "inches"), _times(25.4))},
        ("mm", "mm", "in"),
    ),
    "temperature_c": _Quantity(
        (r"(air_)?temp(erature)?",),
        {"c": _times(1), "f": lambda value: (value - 32) / 1.8},
        ("c", "c", "f"),
    ),
    "wind_m_s": _Quantity(
        (r"wind(_?speed)?",),
        {
            **dict.fromkeys(("m_s", "ms"), _times(1)),
            **dict.fromkeys(("km_h", "kmh", "kph"), _times(1 / 3.6)),
            **dict.fromkeys(("mph", "mp_h"), _times(0.44704)),
            **dict.fromkeys(("kn", "kt", "knots"), _times(1852 / 3600)),
        },
        ("m_s", "km_h", "mph"),
    ),
}


@dataclass(frozen=True)
class WeatherFile:
    stations: dict[str | None, list[Hour]]
    """By the name in the station column; None where there is no such column."""
    position: tuple[float, float] | None
    impossible_values: int
    """How many were left out for being physically impossible."""


def read_weather(
    data: bytes,
    units: Units | None = None,
    zone: tzinfo | None = None,
    date_order: DateOrder | None = None,
) -> WeatherFile:
    """`units` and `zone` are for what the file does not state, and are asked for if needed."""
    rows = _timed_rows(data)
    names = {name for row in rows for name in row.cells}
    if {"humid", "precip", "time_hour"} <= names:
        units = units or Units.IMPERIAL  # The layout of the nycflights13 data set.
    columns = _columns(names, units)
    position, stated_zone = _place_above(data)
    if names & set(_UTC_NAMES):
        stated_zone = UTC
    dates = DateColumn(map(_stamp, rows), stated_zone or zone or _UNSTATED, date_order)

    def parse(row: Row) -> tuple[datetime, dict[str, float]]:
        return dates.parse(_stamp(row), "time"), {
            field: convert(value)
            for field, (column, convert) in columns.items()
            if (value := _number(row, column)) is not None
        }

    stations, impossible_values = defaultdict(list), 0
    for row, (at, values) in zip(rows, parse_rows(rows, parse), strict=True):
        if at.tzinfo is _UNSTATED:
            raise FieldError("time_zone", "The file's times have no offset. Give their time zone.")
        possible = {k: v for k, v in values.items() if POSSIBLE[k][0] <= v <= POSSIBLE[k][1]}
        impossible_values += len(values) - len(possible)
        stations[row.cells.get("station")].append(Hour(at, **possible))
    humidities = [each.humidity_pct or 0 for readings in stations.values() for each in readings]
    if 0 < max(humidities) <= 1:
        raise InputError("The humidity never passes 1. Give it in percent, not as a fraction.")
    hours = {name: hourly(readings, clock.now()) for name, readings in stations.items()}
    return WeatherFile(hours, position, impossible_values)


def _timed_rows(data: bytes) -> list[Row]:
    for name in _TIME_NAMES:
        with suppress(MissingColumnsError):
            return read_table(data, [name], ALIASES)
    raise InputError("No column is headed time, timestamp or date. Add one to the header row.")


def _stamp(row: Row) -> str:
    stamp = next((row.cells[name] for name in _TIME_NAMES if name in row.cells), "")
    if row.cells.get("date", stamp) != stamp and _TIME_OF_DAY.fullmatch(stamp):
        return f"{row.cells['date']} {stamp}"
    return stamp


def _columns(names: Collection[str], units: Units | None) -> dict[str, tuple[str, Conversion]]:
    """For each quantity in the file: its column, and the way to our unit."""
    columns = {}
    for field, quantity in _QUANTITIES.items():
        patterns = (
            rf"(?:{heading})(?:_(?:2|10)m)?(?:_(?P<unit>{'|'.join(quantity.units)}))?"
            for heading in quantity.headings
        )
        matches = (re.fullmatch(pattern, name) for pattern in patterns for name in sorted(names))
        if (match := next(filter(None, matches), None)) is None:
            continue
        usual = dict(zip(Units, quantity.usual, strict=True))
        unit = match["unit"] or ("pct" if field == "humidity_pct" else units and usual[units])
        if unit is None:
            raise FieldError("units", f"The heading “{match[0]}” gives no unit. Say which units.")
        columns[field] = match[0], quantity.units[unit]
    if not columns:
        raise InputError("No column is headed humidity, rain, temperature or wind speed.")
    return columns


def _number(row: Row, column: str) -> float | None:
    if (cell := row.cells.get(column, "na").casefold()) in MISSING:
        return None
    try:
        # No weather value reaches a thousand, so a comma can only be a decimal one.
        return 0.0 if cell == TRACE_OF_RAIN else parse_number(cell.replace(",", ".").rstrip("% "))
    except InputError as error:
        raise FieldError(column, str(error)) from None


def _place_above(data: bytes) -> tuple[tuple[float, float] | None, tzinfo | None]:
    """Open-Meteo puts a small table of the place and its offset above the weather."""
    try:
        names = ("latitude", "longitude", "utc_offset_seconds")
        (row,) = read_table(data, names, most_rows=1)
        latitude, longitude, offset_s = (float(row.cells[n].replace(",", ".")) for n in names)
        return (latitude, longitude), timezone(timedelta(seconds=offset_s))
    except (InputError, ValueError, LookupError, OverflowError):
        return None, None
