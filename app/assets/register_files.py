"""A register file as checked rows. Nothing here touches the database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from zoneinfo import ZoneInfo

from app.assets.map_files import FEATURE, Point, read_map
from app.assets.names import name_key
from app.assets.schemas import RegisterOptions, RegisterRow, TowerDetails
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.fields import validate
from app.core.tables import Row, parse_rows, read_table
from ml.reading.contents import Progress

MAX_BYTES = 200_000_000
SAME_PLACE_DEGREES = 0.001  # About 100 m.
NO_STRING = "(none)"
ALIASES = {
    "line_name": "line",
    "tower_name": "tower",
    "tower_no": "tower",
    "tower_number": "tower",
    "string_name": "string",
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "long": "longitude",
    "kv": "voltage_kv",
}

TowerKey = tuple[str, str]


@dataclass(frozen=True)
class Entry:
    row: RegisterRow
    tower_key: TowerKey
    last_washed: datetime | None


@dataclass(frozen=True)
class RegisterFile:
    entries: list[Entry]
    towers: dict[TowerKey, dict[str, object]]
    """Each tower's details, gathered from all its rows."""
    ignored_columns: list[str]
    skipped_features: int


def read_register(
    data: bytes, zone: ZoneInfo, options: RegisterOptions, progress: Progress = lambda share: None
) -> RegisterFile:
    if map_file := read_map(data):
        rows, noun = _tower_rows(map_file.points, options), FEATURE
    else:
        given = {"line": options.line, "tower": None, "string": options.strings}
        table = read_table(data, [name for name in given if not given[name]], ALIASES)
        rows = [Row(row.number, {"line": options.line or "", **row.cells}) for row in table]
        noun = "Row"
    washes = (row.cells.get("last_washed", "") for row in rows)
    dates = DateColumn(washes, zone, options.date_order)
    towers: dict[TowerKey, dict[str, object]] = {}
    first_rows: dict[tuple[TowerKey, str], int] = {}

    def entry(row: Row, string: str) -> Entry:
        typed = validate(
            RegisterRow, {**row.cells, "string": "" if string == NO_STRING else string}
        )
        tower_key = (name_key(typed.line), name_key(typed.tower))
        if typed.string:
            if first := first_rows.get(key := (tower_key, name_key(typed.string))):
                message = f"“{typed.string}” of this tower is also in {noun.lower()} {first}."
                raise FieldError("string", message)
            first_rows[key] = row.number
        _gather(towers.setdefault(tower_key, {}), typed)
        return Entry(typed, tower_key, _last_washed(row, dates))

    def parse(row: Row) -> list[Entry]:
        progress(row.number / rows[-1].number)
        listed = re.split("[,;]", row.cells.get("strings") or options.strings or "")
        names = [row.cells["string"]] if "string" in row.cells else [*filter(str.strip, listed)]
        if not (names or map_file):
            raise FieldError("string", f"This is needed. Write {NO_STRING} for a bare tower.")
        return [entry(row, name) for name in names or [NO_STRING]]

    entries = list(chain.from_iterable(parse_rows(rows, parse, noun)))
    ignored = {name for row in rows for name in row.cells}
    ignored -= {*RegisterRow.model_fields, "last_washed", "strings"}
    skipped = map_file.skipped if map_file else 0
    return RegisterFile(entries, towers, sorted(ignored), skipped)


def _tower_rows(points: Sequence[Point], options: RegisterOptions) -> list[Row]:
    rows, digits = [], max(len(str(len(points))), 3)
    for count, point in enumerate(points, 1):
        cells = {ALIASES.get(name, name): cell for name, cell in point.row.cells.items()}
        names = [cells.pop(name, None) for name in ("tower", "ref", "name", "id")]
        if options.tower_prefix:
            names[-1] = f"{options.tower_prefix}{count:0{digits}}"
        if not (line := cells.get("line") or options.line or point.group):
            raise FieldError("line", "The file does not say which line this is. Give its name.")
        if not (tower := next(filter(None, names), None)):
            message = f"Feature {point.row.number} has no name. Give a prefix to number the towers."
            raise FieldError("tower_prefix", message)
        rows.append(Row(point.row.number, cells | {"line": line, "tower": tower}))
    return rows


def _gather(details: dict[str, object], typed: RegisterRow) -> None:
    for name in TowerDetails.model_fields:
        if (value := getattr(typed, name)) is None:
            continue
        earlier = details.setdefault(name, value)
        if isinstance(earlier, float):
            differs = abs(earlier - value) > SAME_PLACE_DEGREES
        else:
            differs = str(earlier).casefold() != value.casefold()
        if differs:
            raise FieldError(name, f"An earlier row gives {earlier} for tower {typed.tower}.")


def _last_washed(row: Row, dates: DateColumn) -> datetime | None:
    if (cell := row.cells.get("last_washed", "never")).casefold() in ("never", "unknown"):
        return None
    return dates.parse_past(cell, "last_washed")
