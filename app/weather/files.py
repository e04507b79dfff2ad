"""A weather table as each station's hours. No database here."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from statistics import median_low
from zoneinfo import ZoneInfo

from app.assets.names import name_key
from app.core import clock
from app.core.errors import FieldError
from app.core.tables import Faults, Row
from app.imports.matching import MatchedTable, Remembered, find_grid
from app.weather.columns import FALLS, FIELDS, NEEDS, QUANTITIES
from app.weather.hours import HOUR, MAY_BE_SNOW_C, POSSIBLE, Hour, hourly, rain_and_snow_mm
from app.weather.schemas import Units, WeatherOptions
from app.weather.sources import WeatherSource, own_header, source_of
from app.weather.stamps import RowTimes
from ml.errors import InputError
from ml.reading.text import parse_number

MAX_BYTES = 30_000_000
MISSING = {"na", "nan", "m", "--", "---", "none", "*"}
MISSING_CODES = (999, 999.9, 9999, -999, -7999, -9900, -9999)
TRACE_OF_RAIN = "t"
_SUSPECT = re.compile(r"[-\d.]+s")
"""NOAA marks so a value that failed its checks."""
_USUAL_UNITS = {
    Units.METRIC: ("mm", "°C", "m/s"),
    Units.METRIC_KM_H: ("mm", "°C", "km/h"),
    Units.IMPERIAL: ("in", "°F", "mph"),
}

Values = dict[str, float]


@dataclass(frozen=True)
class WeatherFile:
    stations: dict[str | None, list[Hour]]
    """By name; None where neither the file nor the user gives one."""
    position: tuple[float, float] | None
    impossible_values: int
    """How many were left out for being physically impossible."""


def read_weather(data: bytes, options: WeatherOptions) -> WeatherFile:
    """For a command, which needs no station and has no site to remember matches."""
    return parse(match(data, options, {}), options, needs_station=False)


def match(data: bytes, options: WeatherOptions, remembered: Remembered) -> MatchedTable:
    grid = find_grid(data, FIELDS, NEEDS, options, remembered, own_header)
    return MatchedTable(grid, FIELDS, options, remembered)


def parse(table: MatchedTable, options: WeatherOptions, needs_station: bool = True) -> WeatherFile:
    table.require(NEEDS)
    source = source_of(table, options.units)
    times = RowTimes(table, source.zone or (ZoneInfo(z) if (z := options.time_zone) else None))
    for name in ("humidity_pct", "wind_m_s") if times.is_daily else ():
        table.leave_out(name, "A whole day's figure says nothing of an hour. No hour is given.")
    if not table.used.keys() & set(QUANTITIES):
        raise FieldError("hour", "The file gives days but no hours. Match a column to the hour.")
    _settle_units(table, source, options.units)
    _check_columns(table)
    names = _station_names(table, options.station, source.station)
    readings: dict[str | None, dict[datetime, tuple[int, Values]]] = defaultdict(dict)
    impossible_values = 0

    def add(row: Row) -> None:
        nonlocal impossible_values
        faults, values = Faults(), {}
        with faults:
            at = times.of(row, source.keeps_standard_time)
        for name in table.used.keys() & set(QUANTITIES):
            with faults:
                if (value := _value(table, row, name)) is not None:
                    values[name] = value
        faults.check()
        possible = {name: value for name, value in values.items() if _is_possible(name, value)}
        impossible_values += len(values) - len(possible)
        if (station := names[row.cells.get("station")]) is None and needs_station:
            table.ask("station", "The file does not name its station. Give its name.")
        if not possible:
            table.unused_rows[row.number] = "It holds no reading."
            return
        first, known = readings[station].setdefault(at, (row.number, {}))
        differs = any(known.get(name, value) != value for name, value in possible.items())
        if differs and "time_zone" not in table.questions.messages:  # The clocks may go back.
            raise FieldError(
                "time",
                f"Row {first} has the same time and other values. Remove one, or match the "
                "column that tells them apart to the hour or the station.",
            )
        if possible.keys() <= known.keys():
            table.unused_rows[row.number] = "It repeats an earlier row."
        known |= possible

    table.unused_rows |= source.unused_rows
    for row in table.rows:
        if row.cells.get("station") not in names:
            table.unused_rows[row.number] = "It is not of the station that you named."
    rows = [row for row in table.rows if row.number not in table.unused_rows]
    table.parse(add, times.in_order(rows) if rows else rows)
    if not readings:
        raise InputError("No row holds a reading. Check the columns and their units.")
    rates = [name for name, column in table.used.items() if "/h" in (column.unit or "")]
    hours = {name: _hours(each, set(rates) & set(FALLS)) for name, each in readings.items()}
    return WeatherFile(hours, source.position, impossible_values)


def _settle_units(table: MatchedTable, source: WeatherSource, chosen: Units | None) -> None:
    table.assume_unit("wind_m_s", source.wind_unit)
    if "temperature_c" in table.used:
        letter = re.search("(?:temp|temperature|airt)([cf])", table.heading("temperature_c").name)
        table.assume_unit("temperature_c", f"°{letter[1].upper()}" if letter else None)
    units = chosen or source.units
    fall, temperature, wind = _USUAL_UNITS[units] if units else (None, None, None)
    table.assume_unit("temperature_c", temperature)
    table.assume_unit("wind_m_s", wind)
    for name in table.used.keys() & set(FALLS):
        is_rate = fall and re.search("rate|intensity", table.heading(name).name)
        table.assume_unit(name, f"{fall}/h" if is_rate else fall)
    for name in QUANTITIES:
        if table.values(name) and table.used[name].unit is None:
            heading = table.grid.headings[table.used[name].position]
            table.ask("units", f"The heading “{heading}” gives no unit. Say which units.")
            table.assume_unit(name, next(iter(table.fields[name].units)))


def _check_columns(table: MatchedTable) -> None:
    """For values that are each possible, but together show that the column means something else."""

    def numbers(name: str) -> list[float]:
        cells = (row.cells.get(name, "") for row in table.rows)
        return [float(cell) for cell in cells if re.fullmatch(r"[0-9]{1,6}(\.[0-9]*)?", cell)]

    if 0 < max(numbers("humidity_pct"), default=0) <= 1:
        table.ask("humidity_pct", "It never passes 1. Give it in percent, not as a fraction.")
    for name in table.used.keys() & set(FALLS):
        steps = [(a, b) for a, b in pairwise(numbers(name)) if a and b]
        only_rises = len(steps) >= 24 and all(b >= a for a, b in steps)
        if only_rises and sum(b > a for a, b in steps) > 2 and not table.is_chosen(name):
            table.ask(
                name,
                "This never falls except to zero, like a running total. Give what fell in each "
                "row's own time, or match the column by hand if it does.",
            )


def _station_names(
    table: MatchedTable, typed: str | None, stated: str | None
) -> dict[str | None, str | None]:
    """The station of each cell in that column. Those of others than the typed one are left out."""
    spellings: dict[str, str] = {}
    cells: dict[str | None, str | None] = {
        cell: spellings.setdefault(name_key(cell), cell) for cell in table.values("station")
    }
    has_blanks = len(cells) == 0 or any("station" not in row.cells for row in table.rows)
    if typed is None:
        return {None: stated, **cells}
    if name_key(typed) in spellings:
        own = spellings[name_key(typed)]
        return {None: typed, **{cell: typed for cell, name in cells.items() if name == own}}
    if has_blanks:
        return {None: typed, **cells}
    if len(spellings) > 1:
        listed = ", ".join([*spellings.values()][:10])
        table.ask("station", f"The file has several stations: {listed}. Name one of them, or none.")
        return cells
    return dict.fromkeys(cells, typed)


def _value(table: MatchedTable, row: Row, name: str) -> float | None:
    """In the unit that is stored."""
    if (cell := row.cells.get(name, "na").casefold()) in MISSING or _SUSPECT.fullmatch(cell):
        return None
    try:
        # No weather value reaches a thousand, so a comma can only be a decimal one.
        number = 0.0 if cell == TRACE_OF_RAIN else parse_number(cell.replace(",", "."))
    except InputError as error:
        raise FieldError(name, str(error)) from None
    if number in MISSING_CODES or (unit := table.used[name].unit) is None:
        return None
    return (number - 32) / 1.8 if unit == "°F" else number * table.fields[name].units[unit]


def _is_possible(name: str, value: float) -> bool:
    low, high = POSSIBLE["rain_mm" if name in FALLS else name]
    return low <= value <= high


def _hours(readings: dict[datetime, tuple[int, Values]], rates: set[str]) -> list[Hour]:
    """A rate holds for the file's usual step, and for an hour at most."""
    steps = [later - earlier for earlier, later in pairwise(sorted(readings))] if rates else []
    share = min(median_low(steps or [HOUR]) / HOUR, 1)
    found = (
        _reading(at, values | {name: values[name] * share for name in rates & values.keys()})
        for at, (_, values) in readings.items()
    )
    return hourly(found, clock.now())


def _reading(at: datetime, values: Values) -> Hour:
    rain_mm, all_mm, showers_mm = map(values.get, FALLS)
    temperature_c = values.get("temperature_c")
    hour = Hour(at, values.get("humidity_pct"), all_mm, temperature_c, values.get("wind_m_s"))
    # With no column of showers, what is not rain on a mild day can only be showers.
    is_mild = showers_mm is None and temperature_c is not None and temperature_c > MAY_BE_SNOW_C
    if all_mm is not None and (rain_mm is None or is_mild):
        return hour
    rain_mm, snow_mm = rain_and_snow_mm(all_mm, rain_mm, showers_mm)
    return replace(hour, rain_mm=rain_mm, snow_mm=snow_mm)
