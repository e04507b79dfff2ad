"""What the files of weather services and loggers say outside their columns, or by convention."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, timedelta, timezone, tzinfo

from app.imports.matching import MatchedTable
from app.weather.schemas import Units
from ml.tables.headings import column_name
from ml.tables.records import ROW, Header, Sheet

_EPW_COLUMNS = {0: "Year", 1: "Month", 2: "Day", 3: "Hour", 6: "Dry bulb (°C)"}
_EPW_COLUMNS |= {8: "Relative humidity (%)", 21: "Wind speed (m/s)", 33: "Precipitation (mm)"}
_EPW_WIDTH = 35
_METEOSTAT_BULK = "date hour temp dwpt rhum prcp snow wdir wspd wpgt pres tsun coco"
_METEOSTAT_ROW = re.compile(r"\d{4}-\d\d-\d\d,\d\d(,[-\d.]*){11}")
_ROUTINE_REPORTS = ("FM-15", "FM-12")


@dataclass(frozen=True)
class WeatherSource:
    units: Units | None = None
    """For headings that give none."""
    wind_unit: str | None = None
    """It outranks `units` and the user's choice of them, since the source always uses it."""
    zone: tzinfo | None = None
    keeps_standard_time: bool = False
    station: str | None = None
    position: tuple[float, float] | None = None
    unused_rows: dict[int, str] = field(default_factory=dict)


def own_header(sheet: Sheet) -> Header | None:
    """EPW files, and Meteostat's bulk files, have no headings."""
    lines = sheet.lines
    if _METEOSTAT_ROW.fullmatch(lines[0]):
        return Header(sheet, ",", _METEOSTAT_BULK.split(), 0)
    ends = [n for n, line in enumerate(lines[:12], 1) if line.upper().startswith("DATA PERIODS,")]
    if ends and lines[0].upper().startswith("LOCATION,"):
        return Header(sheet, ",", [_EPW_COLUMNS.get(n, "") for n in range(_EPW_WIDTH)], ends[0])
    return None


def source_of(table: MatchedTable, chosen: Units | None) -> WeatherSource:
    names = {heading.name for heading in table.grid.named}
    above = [row for row in table.grid.preamble if any(row)]
    if {"humid", "precip", "time_hour"} <= names:  # The nycflights13 data set.
        return WeatherSource(Units.IMPERIAL)
    if {"rhum", "wspd"} <= names:  # Meteostat. Its bulk files give the hour apart, in UTC.
        wind_unit = None if chosen is Units.IMPERIAL else "km/h"
        return WeatherSource(Units.METRIC, wind_unit, UTC if "hour" in names else None)
    if "mess_datum" in names:  # DWD.
        return WeatherSource(Units.METRIC, "m/s", UTC)
    if any(name.startswith("hourlydrybulb") for name in names):
        return _noaa_lcd(table, names)
    readers: list[Callable[[Sequence[list[str]]], WeatherSource | None]]
    readers = [_open_meteo, _campbell, _epw, _tmy3]
    if {"t2m", "ws10m"} <= names:
        readers = [_pvgis]
    for reader in readers:
        with suppress(ValueError, LookupError, OverflowError):
            if source := reader(above):
                return source
    return WeatherSource()


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _placed(station: str | None, latitude: str, longitude: str, offset_s: float) -> WeatherSource:
    position = _number(latitude), _number(longitude)
    return WeatherSource(
        zone=timezone(timedelta(seconds=offset_s)), station=station, position=position
    )


def _open_meteo(above: Sequence[list[str]]) -> WeatherSource:
    """It puts a small table of the place and its offset above the weather."""
    place = dict(zip(map(column_name, above[-2]), above[-1], strict=False))
    offset_s = _number(place["utc_offset_seconds"])
    return _placed(None, place["latitude"], place["longitude"], offset_s)


def _campbell(above: Sequence[list[str]]) -> WeatherSource | None:
    return WeatherSource(station=above[0][1] or None) if above[0][0] == "TOA5" else None


def _epw(above: Sequence[list[str]]) -> WeatherSource | None:
    word, city, _, _, _, _, latitude, longitude, offset_h = above[0][:9]
    if word.upper() != "LOCATION":
        return None
    return _placed(city, latitude, longitude, 3600 * _number(offset_h))


def _tmy3(above: Sequence[list[str]]) -> WeatherSource | None:
    number, name, _, offset_h, latitude, longitude, _ = above[0][:7]
    if not re.fullmatch(r"\d{6}", number):
        return None
    return _placed(name, latitude, longitude, 3600 * _number(offset_h))


def _pvgis(above: Sequence[list[str]]) -> WeatherSource:
    text = "\n".join(map(" ".join, above))
    stated = dict(re.findall(r"(Latitude|Longitude)[^:]*:\s*(-?\d+\.?\d*)", text))
    position = (float(stated["Latitude"]), float(stated["Longitude"])) if len(stated) == 2 else None
    return WeatherSource(Units.METRIC, "m/s", UTC, position=position)


def _noaa_lcd(table: MatchedTable, names: set[str]) -> WeatherSource:
    """Its times are local standard time. Version 2 is metric under the same headings as before."""

    def column(*wanted: str) -> list[str | None]:
        found = (
            n for n, each in enumerate(table.grid.named) if each.name.replace("_", "") in wanted
        )
        return next((table.grid.column(n).to_list() for n in found), [])

    units = None
    if any(re.fullmatch("hourlydrybulbtemp(erature)?[cf]", name) for name in names):
        units = Units.IMPERIAL
    pressures = column("hourlystationpressure", "hourlysealevelpressure", "hourlyaltimetersetting")
    if digits := next(filter(None, (re.match(r"\d+", cell or "") for cell in pressures)), None):
        units = Units.IMPERIAL if int(digits[0]) < 40 else Units.METRIC
    # A special report repeats the rain since the last routine one.
    reports = column("reporttype", "reporttpye")
    routine = next((each for each in _ROUTINE_REPORTS if each in reports), None)
    others = (n for n, each in zip(table.grid.cells[ROW], reports, strict=False) if each != routine)
    unused = dict.fromkeys(others if routine else (), "It is not a routine hourly report.")
    return WeatherSource(units, keeps_standard_time=True, unused_rows=unused)
