"""A register file as checked rows. Nothing here touches the database."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from zoneinfo import ZoneInfo

from app.assets.features import FEATURE, GROUP, grid_of
from app.assets.map_files import read_map
from app.assets.names import name_key
from app.assets.projections import MapProjection
from app.assets.schemas import RegisterOptions, RegisterRow, TowerDetails, material_named
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.fields import validate
from app.core.tables import Faults, Row
from app.imports.fields import TableField, place_fields
from app.imports.matching import MatchedTable, Needs, Remembered, find_grid
from ml.errors import InputError
from ml.reading.text import parse_number

MAX_BYTES = 200_000_000
SAME_PLACE_DEGREES = 0.001  # About 100 m.
NO_STRING = "(none)"

_KILOVOLTS = {"kV": 1.0, "V": 1e-3}
_NAMED = [
    *place_fields(),
    TableField("strings", title="Strings, with commas between"),
    TableField("latitude", ["lat(itude)?(_deg(rees)?|_dms|_n)?"]),
    TableField("longitude", ["(lon|lng|long|longitude)(_deg(rees)?|_dms|_e)?"]),
    TableField("easting_m", ["(utm_?)?(easting|x)(_m|_utm|_coord)?|utm_e"], title="Easting"),
    TableField("northing_m", ["(utm_?)?(northing|y)(_m|_utm|_coord)?|utm_n"], title="Northing"),
    TableField("voltage_kv", ["kv"], _KILOVOLTS),
    TableField("highest_voltage_kv", ["um_kv"], _KILOVOLTS),
    TableField("creepage_mm", [], {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}),
    TableField("material", ["insulator_material", "material"], title="Insulator material"),
    TableField("units", ["(no|number)_of_(units|discs)|discs|unit_count"]),
    TableField("installed_year", ["year_installed|installation_year"]),
    TableField("last_washed"),
    TableField("wash_interval_days", [], {"days": 1.0}),
    TableField("external_ref", ["string_external_ref"], title="String's external reference"),
    TableField("tower_external_ref", title="Tower's external reference"),
]
FIELDS = _NAMED + [
    TableField(name) for name in RegisterRow.model_fields if all(f.name != name for f in _NAMED)
]
_MAP_FIELDS = [
    *FIELDS,
    TableField("ref", title="Tower, as a second choice"),
    TableField("name", title="Tower, as a third choice"),
    TableField("id", title="Tower, as a last choice"),
    TableField("group", [GROUP.casefold().replace(" ", "_")], title="Line, as a last choice"),
]
_STRUCTURES = re.compile(r"steel|concrete|wood|timber|metal|lattice|iron|alumin", re.IGNORECASE)

TowerKey = tuple[str, str]


@dataclass(frozen=True)
class RegisterEntry:
    row: RegisterRow
    tower_key: TowerKey
    last_washed: datetime | None


@dataclass(frozen=True)
class RegisterFile:
    entries: list[RegisterEntry]
    towers: dict[TowerKey, dict[str, object]]
    """Each tower's details, gathered from all its rows."""


def read_register(data: bytes, zone: ZoneInfo, options: RegisterOptions) -> RegisterFile:
    return parse(match(data, options, {}), options, zone)


def _needs(options: RegisterOptions) -> Needs:
    given = {("line",): options.line, ("tower",): None, ("strings", "string"): options.strings}
    return [group for group, option in given.items() if not option]


def match(data: bytes, options: RegisterOptions, remembered: Remembered) -> MatchedTable:
    if (features := read_map(data)) is not None:
        return MatchedTable(grid_of(features), _MAP_FIELDS, options, remembered)
    grid = find_grid(data, FIELDS, _needs(options), options, remembered)
    return MatchedTable(grid, FIELDS, options, remembered)


def parse(table: MatchedTable, options: RegisterOptions, zone: ZoneInfo) -> RegisterFile:
    is_map = table.grid.noun == FEATURE
    if not (is_map or options.strings or table.used.keys() & {"string", "strings"}):
        table.ask(
            "strings",
            "No column is headed string. Match one to it, or name the strings on each tower, "
            f"like A, B, C. Give {NO_STRING} to import the towers alone.",
        )
    table.require([] if is_map else _needs(options))
    _leave_out_towers_material(table, is_map)
    position_of, dates = _positions(table, options.crs), table.dates("last_washed", zone)
    towers: dict[TowerKey, dict[str, object]] = {}
    first_rows: dict[tuple[TowerKey, str], int] = {}

    def entry(number: int, cells: dict[str, str], washed: datetime | None) -> RegisterEntry:
        typed, faults = validate(RegisterRow, cells), Faults()
        tower_key = (name_key(typed.line), name_key(typed.tower))
        if typed.string:
            if first := first_rows.get(key := (tower_key, name_key(typed.string))):
                also = f"“{typed.string}” of this tower is also in {table.grid.noun.lower()}"
                faults.messages["string"] = f"{also} {first}."
            first_rows.setdefault(key, number)
        faults.messages |= _gather(towers.setdefault(tower_key, {}), typed)
        faults.check()
        return RegisterEntry(typed, tower_key, washed)

    def entries(row: Row) -> list[RegisterEntry]:
        faults, washed, found = Faults(), None, []
        cells = {"line": options.line or "", **table.converted(row)}
        with faults:
            position_of(cells)
        with faults:
            washed = _last_washed(row, dates)
        listed = re.split("[,;]", cells.get("strings") or options.strings or "")
        names = [cells["string"]] if "string" in cells else [*filter(str.strip, listed)]
        if not (names or is_map):
            faults.messages["string"] = f"This is needed. Write {NO_STRING} for a bare tower."
        for name in names or [NO_STRING]:
            with faults:
                string = "" if name == NO_STRING else name
                found.append(entry(row.number, cells | {"string": string}, washed))
        faults.check()
        return found

    rows = _named_points(table, options) if is_map else table.rows
    return RegisterFile(list(chain.from_iterable(table.parse(entries, rows))), towers)


def _leave_out_towers_material(table: MatchedTable, is_map: bool) -> None:
    """A GIS says what the tower is made of. A composite pole must not pass for such a string."""
    if not (values := table.values("material")) or table.is_chosen("material"):
        return
    insulators = sum(material_named(value) is not None for value in values)
    has_structures = any(map(_STRUCTURES.search, values))
    if (has_structures or not insulators) if is_map else (has_structures and not insulators):
        table.leave_out("material", "It says what the tower is made of, not its insulators.")


def _positions(table: MatchedTable, crs: str | None) -> Callable[[dict[str, str]], None]:
    """Gives a function that turns a row's position into degrees, if it is on a projected grid."""
    names = ("easting_m", "northing_m")
    if latitudes := table.values("latitude"):
        for name in names:
            table.leave_out(name, "The latitude and longitude are used instead.")
        in_metres = [cell for cell in latitudes if re.fullmatch(r"-?\d{4,}([.,]\d*)?", cell)]
        if 2 * len(in_metres) <= len(latitudes):
            if crs:
                table.warnings.append(f"{crs} is not used, as the file gives degrees or a grid.")
            return lambda cells: None
        names = ("longitude", "latitude")
    projection = None
    if any(map(table.values, names)):
        try:
            if crs is None:
                raise InputError(
                    "The positions are on a grid that the file does not name. Give it, like "
                    "UTM 32N or EPSG:27700. Degrees of WGS 84 are EPSG:4326."
                )
            projection = MapProjection(crs)
        except InputError as error:
            table.ask("crs", str(error))

    def convert(cells: dict[str, str]) -> None:
        east, north = (cells.pop(name, "") for name in names)
        if projection and (east or north):
            try:
                position = projection.degrees(parse_number(east), parse_number(north))
            except InputError as error:
                message = str(error) if east and north else "Give both numbers, or neither."
                raise FieldError(names[0], message) from None
            cells["longitude"], cells["latitude"] = map(str, position)

    return convert


def _named_points(table: MatchedTable, options: RegisterOptions) -> list[Row]:
    """A point that lacks a line or a name is left out, and they are asked for once."""
    rows, digits = [], max(len(str(len(table.rows))), 3)
    for count, row in enumerate(table.rows, 1):
        names = [row.cells.get(name) for name in ("tower", "ref", "name", "id")]
        if options.tower_prefix:
            names[-1] = f"{options.tower_prefix}{count:0{digits}}"
        line = row.cells.get("line") or options.line or row.cells.get("group")
        if row.is_spoilt:
            rows.append(row)
        elif (tower := next(filter(None, names), None)) and line:
            rows.append(replace(row, cells={**row.cells, "line": line, "tower": tower}))
        else:
            if not line:
                table.ask("line", "The file does not say which line this is. Give its name.")
            if not tower:
                message = f"Feature {row.number} has no name. Give a prefix to number the towers."
                table.ask("tower_prefix", message)
    return rows


def _gather(details: dict[str, object], typed: RegisterRow) -> dict[str, str]:
    """Gives the details on which it disagrees with an earlier row of its tower."""
    faults = {}
    for name in (*TowerDetails.model_fields, "tower_external_ref"):
        if (value := getattr(typed, name)) is None:
            continue
        earlier = details.setdefault(name.removeprefix("tower_"), value)
        if isinstance(earlier, float):
            differs = abs(earlier - value) > SAME_PLACE_DEGREES
        else:
            differs = str(earlier).casefold() != value.casefold()
        if differs:
            faults[name] = f"An earlier row gives {earlier} for tower {typed.tower}."
    return faults


def _last_washed(row: Row, dates: DateColumn) -> datetime | None:
    if (cell := row.cells.get("last_washed", "never")).casefold() in ("never", "unknown"):
        return None
    return dates.parse_past(cell, "last_washed")
