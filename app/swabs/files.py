"""A table of swabs as the columns that are stored."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import Line, String, Tower
from app.assets.names import name_key
from app.assets.schemas import StringAddress
from app.core import clock, preferences
from app.core.dates import DateColumn
from app.core.errors import TooLargeError
from app.core.fields import validate
from app.core.tables import Faults, Row
from app.imports.fields import TableField, place_fields
from app.imports.matching import MatchedTable, Remembered, find_grid
from app.swabs import placing
from app.swabs import service as swabs
from app.swabs.schemas import SwabImportQuery, SwabRow

MAX_BYTES = 10_000_000
MAX_ROWS = 10_000
ADDRESS = ("line", "tower", "string")
NEEDS = [*([name] for name in ADDRESS), ["taken_at"], ["esdd_mg_cm2", "conductivity_us_cm"]]

PER_AREA_UNITS = {"mg/cm²": 1.0, "µg/cm²": 1e-3}
CONDUCTIVITY_UNITS = {"µS/cm": 1.0, "mS/cm": 1e3, "mS/m": 10.0, "S/m": 1e4}
_NAMED = [
    *place_fields(),
    TableField("taken_at", ["date|taken(_on)?|swabbed_at|swab_date"], title="Date"),
    TableField("time"),
    TableField("esdd_mg_cm2", ["esdd"], PER_AREA_UNITS),
    TableField("nsdd_mg_cm2", ["nsdd"], PER_AREA_UNITS),
    TableField(
        "conductivity_us_cm", ["conductivity(_water)?"], CONDUCTIVITY_UNITS, needs_unit=True
    ),
    TableField(
        "blank_us_cm", ["blank(_water)?(_conductivity)?"], CONDUCTIVITY_UNITS, needs_unit=True
    ),
    TableField("corrected_to_25c", ["corrected_to_25(_c)?"]),
    TableField("temperature_c", ["(water_)?temp(erature)?"], {"°C": 1.0}),
    TableField("volume_ml", ["volume(_water)?"], {"ml": 1, "cm³": 1, "l": 1e3}, needs_unit=True),
    # An area with no unit may well be a place.
    TableField("area_cm2", [], {"cm²": 1.0, "m²": 1e4, "mm²": 1e-2}, needs_unit=True),
    TableField("disc", ["dis[ck](_no|_number)?"]),
    TableField("surface", ["side"]),
    TableField("note", ["notes"]),
]
FIELDS = _NAMED + [
    TableField(name) for name in SwabRow.model_fields if all(f.name != name for f in _NAMED)
]


def match(data: bytes, options: SwabImportQuery, remembered: Remembered) -> MatchedTable:
    grid = find_grid(data, FIELDS, NEEDS, options, remembered)
    if len(grid.cells) > MAX_ROWS:
        raise TooLargeError(f"The table has over {MAX_ROWS:,} swabs. Split it.")
    return MatchedTable(grid, FIELDS, options, remembered)


def row_parser(
    db: Session, table: MatchedTable, options: SwabImportQuery
) -> Callable[[Row], dict[str, Any]]:
    table.require(NEEDS)
    dates = table.dates("taken_at", zone := preferences.site_zone(db))
    strings = _string_ids(db, table.rows)
    answered = {"corrected_to_25c": options.corrected_to_25c, "before_wash": options.before_wash}

    def parse(row: Row) -> dict[str, Any]:
        faults, when = Faults(), dict[str, datetime]()
        with faults:
            keys = tuple(name_key(row.cells.get(name, "")) for name in ADDRESS)
            address = validate(StringAddress, row.cells)
            string_id = strings.get(keys) or register.find_string(db, address).id
        with faults:
            when, day = _when(row, dates, zone)
        with faults:
            typed = validate(SwabRow, {**answered, **table.converted(row), **when})
            columns = swabs.columns_of(typed)
        faults.check()
        return columns | {"string_id": string_id, "taken_on": day, "before_wash": typed.before_wash}

    return parse


def _when(row: Row, dates: DateColumn, zone: ZoneInfo) -> tuple[dict[str, datetime], date | None]:
    """Also gives the day, if that is all that the row says."""
    if (cell := row.cells.get("taken_at")) is None:
        return {}, None
    if "time" in row.cells:
        cell = f"{re.sub(r'[ T]00:00(:00)?$', '', cell)} {row.cells['time']}"
    moment = dates.parse(cell, "taken_at")
    # Spreadsheets write a bare day as its midnight.
    if moment.time() == time.min and moment <= clock.now():
        return {"taken_at": placing.end_of(moment.date(), zone, clock.now())}, moment.date()
    return {"taken_at": moment}, None


def _string_ids(db: Session, rows: Sequence[Row]) -> dict[tuple[str, ...], int]:
    lines, towers = ({name_key(row.cells.get(name, "")) for row in rows} for name in ADDRESS[:2])
    found = (
        sa.select(String.id, Line.name_key, Tower.name_key, String.name_key)
        .join(Tower, Tower.id == String.tower_id)
        .join(Line, Line.id == Tower.line_id)
        .where(Line.name_key.in_(lines), Tower.name_key.in_(towers))
    )
    return {tuple(keys): string_id for string_id, *keys in db.execute(found)}
