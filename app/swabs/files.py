"""A table of swabs, imported all or nothing."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import Line, String, Tower
from app.assets.names import name_key
from app.core import clock
from app.core.dates import DateColumn
from app.core.errors import FieldError, TooLargeError
from app.core.fields import validate
from app.core.tables import Row, parse_rows, read_table
from app.swabs import pairing, placing
from app.swabs import service as swabs
from app.swabs.schemas import SwabImportQuery, SwabImportSummary, SwabRow
from ml.errors import InputError
from ml.reading.text import parse_number

MAX_BYTES = 10_000_000
MAX_ROWS = 10_000
ADDRESS = ("line", "tower", "string")
ALIASES = {
    **{f"{name}_name": name for name in ADDRESS},
    **dict.fromkeys(("date", "taken", "taken_on", "swabbed_at", "swab_date"), "taken_at"),
    **dict.fromkeys(("temperature", "temp", "temp_c", "water_temperature_c"), "temperature_c"),
    **dict.fromkeys(("disk", "disc_no", "disc_number"), "disc"),
    **dict.fromkeys(("corrected_to_25_c", "corrected_to_25"), "corrected_to_25c"),
    "esdd": "esdd_mg_cm2",
    "nsdd": "nsdd_mg_cm2",
    "side": "surface",
    "notes": "note",
}
_PER_AREA = {"mg_cm2": 1.0, "ug_cm2": 1e-3}
_CONDUCTIVITY = {"us_cm": 1.0, "ms_cm": 1e3, "ms_m": 10.0, "s_m": 1e4}
# For each quantity, the units that a heading may give it in. The first is the one stored.
UNITS = {
    "esdd": _PER_AREA,
    "nsdd": _PER_AREA,
    "conductivity": _CONDUCTIVITY,
    "blank": _CONDUCTIVITY,
    "volume": {"ml": 1.0, "cm3": 1.0, "l": 1e3},
    "area": {"cm2": 1.0, "m2": 1e4, "mm2": 1e-2},
}


def read(data: bytes) -> list[Row]:
    rows = read_table(data, (*ADDRESS, "taken_at"), ALIASES)
    if len(rows) > MAX_ROWS:
        raise TooLargeError(f"The table has over {MAX_ROWS:,} swabs. Split it.")
    return rows


def import_swabs(
    db: Session, rows: Sequence[Row], zone: ZoneInfo, query: SwabImportQuery
) -> SwabImportSummary:
    headings = {name for row in rows for name in row.cells}
    units = _units(headings)
    dates = DateColumn((row.cells.get("taken_at", "") for row in rows), zone, query.date_order)
    strings = _string_ids(db, rows)
    answered = {"corrected_to_25c": query.corrected_to_25c, "before_wash": query.before_wash}

    def parse(row: Row) -> dict[str, Any]:
        numbers = _converted(row, units)
        when, day = _when(row, dates, zone)
        typed = validate(SwabRow, {**answered, **row.cells, **numbers, **when})
        known = strings.get(tuple(name_key(getattr(typed, name)) for name in ADDRESS))
        string_id = known or register.find_string(db, typed).id
        placed = {"string_id": string_id, "taken_on": day, "before_wash": typed.before_wash}
        return swabs.columns_of(typed) | placed

    found = swabs.add_unless_known(db, parse_rows(rows, parse), query.filename, query.replace)
    new, replaced = found.new, {swab for each in found.clashes.values() for swab in each}
    string_ids = {swab.string_id for swab in new}
    placing.follow(db, string_ids)
    matches = pairing.of_strings(db, string_ids)
    paired = {
        swab_id for match in matches if match.recordings for swab_id in match.swab_set.swab_ids
    }
    return SwabImportSummary(
        swabs_added=len(new),
        swabs_replaced=len(replaced) if query.replace else 0,
        already_known=len(rows) - len(new),
        not_paired_with_a_recording=sum(swab.id not in paired for swab in new),
        ignored_columns=sorted(headings - {*SwabRow.model_fields, *units, "time"}),
    )


def _units(headings: set[str]) -> dict[str, tuple[str, float]]:
    """For each heading that names a quantity, its field and the factor to that field's unit."""
    found: dict[str, tuple[str, float]] = {}
    for heading in sorted(headings):
        quantity, *words = heading.replace("μ", "u").split("_")
        if (factors := UNITS.get(quantity)) is None:
            continue
        field = f"{quantity}_{next(iter(factors))}"
        unit = "_".join(word for word in words if word not in ("water", "conductivity", "per"))
        if unit in factors:
            if any(field == other for other, _ in found.values()):
                raise InputError(f"Two columns give the {quantity}. Remove or rename one.")
            found[heading] = field, factors[unit]
        elif not unit and quantity != "area":  # An area with no unit may well be a place.
            raise InputError(f"The column {heading} gives no unit. Head it like {field}.")
    return found


def _converted(row: Row, units: Mapping[str, tuple[str, float]]) -> dict[str, float]:
    values = {}
    for heading, (field, factor) in units.items():
        if heading in row.cells:
            try:
                values[field] = float(f"{parse_number(row.cells[heading]) * factor:.10g}")
            except InputError as error:
                raise FieldError(field, str(error)) from None
    return values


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
