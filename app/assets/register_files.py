"""A register file as checked rows. Nothing here touches the database."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from app.assets.names import name_key
from app.assets.schemas import RegisterRow, TowerDetails
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.fields import is_future, validate
from app.core.tables import Row, parse_rows, read_table
from ml.errors import InputError
from ml.options import DateOrder

MAX_BYTES = 200_000_000
SAME_PLACE_DEGREES = 0.001  # About 100 m.
ALIASES = {
    "line_name": "line",
    "tower_name": "tower",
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


def read_register(data: bytes, zone: ZoneInfo, date_order: DateOrder | None) -> RegisterFile:
    rows = read_table(data, ("line", "tower", "string"), ALIASES)
    dates = DateColumn((row.cells.get("last_washed", "") for row in rows), zone, date_order)
    towers: dict[TowerKey, dict[str, object]] = {}
    first_rows: dict[tuple[TowerKey, str], int] = {}

    def parse(row: Row) -> Entry:
        typed = validate(RegisterRow, row.cells)
        tower_key = (name_key(typed.line), name_key(typed.tower))
        first = first_rows.setdefault((tower_key, name_key(typed.string)), row.number)
        if first != row.number:
            raise FieldError("string", f"“{typed.string}” of this tower is also in row {first}.")
        _gather(towers.setdefault(tower_key, {}), typed)
        return Entry(typed, tower_key, _last_washed(row, dates))

    entries = parse_rows(rows, parse)
    columns = {name for row in rows for name in row.cells}
    return RegisterFile(
        entries, towers, sorted(columns - {*RegisterRow.model_fields, "last_washed"})
    )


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
    try:
        moment = dates.parse(cell)
    except InputError as error:
        raise FieldError("last_washed", str(error)) from None
    if is_future(moment):
        raise FieldError("last_washed", f"“{cell}” is in the future. Check the date.")
    return moment
