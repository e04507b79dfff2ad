"""A crew's own list of which file shows which string."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

from app.assets.names import name_key
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.fields import validate
from app.core.tables import Row, parse_rows, read_table
from app.recordings.flights.route import Route, RouteTower, string_in
from app.recordings.flights.schemas import ManifestRow
from app.recordings.models import Flight
from app.recordings.schemas import CaptureIn
from app.recordings.service import PART_OF_FILE
from ml.reading.options import OPTION_ALIASES, DateOrder

MAX_BYTES = 10_000_000
ALIASES = {
    **dict.fromkeys(("filename", "file_name", "clip", "video", "path"), "file"),
    **dict.fromkeys(("humidity", "rh", "rh_pct", "relative_humidity_pct"), "humidity_pct"),
    **dict.fromkeys(("recorded_at", "recorded", "date_time", "datetime"), "captured_at"),
    **dict.fromkeys(("tower_name", "tower_no", "tower_number"), "tower"),
    "string_name": "string",
    "line_name": "line",
    **OPTION_ALIASES,
}

Entry = dict[str, Any]
"""`tower_id`, `string`, `part` and `details`, as the flight stores them."""


def file_key(filename: str) -> str:
    return filename.replace("\\", "/").removeprefix("./").casefold()


def read_manifest(
    data: bytes, flight: Flight, route: Route, zone: ZoneInfo, date_order: DateOrder | None
) -> tuple[dict[str, list[Entry]], list[str]]:
    """The entries by file, and the columns that were not used."""
    rows = read_table(data, ("file",), ALIASES)
    dates = DateColumn((row.cells.get("captured_at", "") for row in rows), zone, date_order)
    entries: dict[str, list[Entry]] = defaultdict(list)

    def parse(row: Row) -> None:
        typed = validate(ManifestRow, {**row.cells, **_captured_at(row, dates)})
        for name, own in (("line", flight.line), ("setup", flight.setup)):
            if (given := getattr(typed, name)) and name_key(given) != (own and own.name_key):
                raise FieldError(name, f"This flight's {name} is not “{given}”. Start another.")
        options = typed.options()
        part = {name: options.pop(name) for name in PART_OF_FILE if name in options}
        if any(other["part"] == part for other in entries[file_key(typed.file)]):
            raise FieldError("file", f"“{typed.file}” is also in an earlier row.")
        stop, string = _address(typed, route)
        capture = typed.model_dump(
            mode="json", include={*CaptureIn.model_fields}, exclude_none=True
        )
        entries[file_key(typed.file)].append(
            {
                "tower_id": stop and stop.id,
                "string": string,
                "part": part,
                "details": capture | options,
            }
        )

    parse_rows(rows, parse)
    columns = {name for row in rows for name in row.cells}
    return dict(entries), sorted(columns - {*ManifestRow.model_fields})


def _captured_at(row: Row, dates: DateColumn) -> dict[str, Any]:
    if (cell := row.cells.get("captured_at")) is None:
        return {}
    return {"captured_at": dates.parse_past(cell, "captured_at")}


def _address(typed: ManifestRow, route: Route) -> tuple[RouteTower | None, str | None]:
    if typed.tower is None:
        # A training manifest has no tower column, and names a string like T12-A.
        stop, words = route.read_label(typed.string or "")
        string = string_in(stop, words) if stop else None
        return (stop, string.name) if string else (None, typed.string)
    if (stop := route.tower_named(typed.tower)) is None:
        raise FieldError("tower", f"The line has no tower “{typed.tower}”. Check it, or add it.")
    if typed.string and not stop.string_named(typed.string):
        known = ", ".join(each.name for each in stop.strings) or "none"
        raise FieldError("string", f"{stop.name} has no “{typed.string}”. It has: {known}.")
    return stop, typed.string


def _keys_for(filename: str) -> list[str]:
    """A manifest may leave out a file's outer folders, or its extension."""
    steps = PurePosixPath(file_key(filename)).parts
    paths = ["/".join(steps[at:]) for at in range(len(steps))]
    return [*paths, *(path.rpartition(".")[0] for path in paths)]


def entries_for(manifest: Mapping[str, list[Entry]], filename: str) -> list[Entry]:
    return next((manifest[key] for key in _keys_for(filename) if key in manifest), [])


def unmatched(manifest: Mapping[str, list[Entry]], filenames: Iterable[str]) -> list[str]:
    return sorted(manifest.keys() - {key for name in filenames for key in _keys_for(name)})
