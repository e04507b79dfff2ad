"""Imports of the washes and flashovers from before a utility had Creepage."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import flashovers, register, washes
from app.assets.models import Line, String, Tower
from app.assets.names import name_key
from app.core import audit
from app.core.database import lock
from app.core.dates import DateColumn
from app.core.errors import FieldError, TooLargeError
from app.core.fields import Output
from app.core.tables import Row, parse_rows, read_table
from ml.reading.options import DateOrder

MAX_BYTES = 30_000_000
MAX_RECORDS = 1_000_000
EVERY = ("all", "*")
PLACES = ("line", "tower", "string")


class Kind(StrEnum):
    WASHES = "washes"
    FLASHOVERS = "flashovers"


_DATE_HEADINGS = {
    Kind.WASHES: ("washed", "washed_at", "washed_on", "wash_date", "date_washed", "last_washed"),
    Kind.FLASHOVERS: ("occurred_at", "occurred_on", "flashover", "flashover_date"),
}


class PastImported(Output):
    added: int
    already_known: int
    ignored_columns: list[str]


@dataclass(frozen=True)
class PastFile:
    kind: Kind
    rows: Sequence[Row]
    dates: DateColumn


def read(data: bytes, kind: Kind, zone: ZoneInfo, order: DateOrder | None) -> PastFile:
    aliases = dict.fromkeys(_DATE_HEADINGS[kind], "date") | {f"{n}_name": n for n in PLACES}
    rows = read_table(data, (*PLACES, "date"), aliases)
    return PastFile(kind, rows, DateColumn((r.cells.get("date", "") for r in rows), zone, order))


def import_file(db: Session, file: PastFile, filename: str) -> PastImported:
    """All or nothing."""
    lock(db, register.LOCK)
    tree, dated = _register_tree(db), set[tuple[int, datetime]]()

    def parse(row: Row) -> None:
        string_ids, moment = _strings(tree, row), _moment(file, row)
        dated.update((string_id, moment) for string_id in string_ids)
        if len(dated) > MAX_RECORDS:
            raise TooLargeError(f"The table comes to over {MAX_RECORDS:,} records. Split it.")

    parse_rows(file.rows, parse)
    domain = washes if file.kind is Kind.WASHES else flashovers
    changed = domain.add_unless_known(db, sorted(dated), f"From {filename}")
    ignored = {name for row in file.rows for name in row.cells} - {*PLACES, "date"}
    summary = PastImported(
        added=len(changed), already_known=len(dated) - len(changed), ignored_columns=sorted(ignored)
    )
    audit.record(db, f"imported past {file.kind}", f"file {filename}", **summary.model_dump())
    return summary


Tree = dict[str, dict[str, dict[str, int]]]
"""String ids by the name keys of line, tower and string."""


def _register_tree(db: Session) -> Tree:
    tree: Tree = defaultdict(lambda: defaultdict(dict))
    keys = sa.select(Line.name_key, Tower.name_key, String.name_key, String.id)
    for line, tower, string, string_id in db.execute(
        keys.select_from(String).join(String.tower).join(Tower.line)
    ):
        tree[line][tower][string] = string_id
    return tree


def _strings(tree: Tree, row: Row) -> list[int]:
    """A blank never means every one: a merged cell would mark a whole line as washed."""
    for place in PLACES:
        if place not in row.cells:
            hint = "" if place == "line" else f" Write “all” for every {place}."
            raise FieldError(place, f"This is needed.{hint}")
    line, tower, string = (row.cells[place][:120] for place in PLACES)
    if (towers := tree.get(name_key(line))) is None:
        raise FieldError("line", f"The register has no strings on a line “{line}”. Check it.")
    if name_key(tower) not in towers and tower.casefold() not in EVERY:
        raise FieldError("tower", f"{line} has no tower “{tower}” with strings. Check it.")
    chosen = [towers[name_key(tower)]] if name_key(tower) in towers else list(towers.values())
    if named := [strings[name_key(string)] for strings in chosen if name_key(string) in strings]:
        return named
    if string.casefold() not in EVERY:
        raise FieldError("string", f"{line} · {tower} has no string “{string}”. Check it.")
    return [string_id for strings in chosen for string_id in strings.values()]


def _moment(file: PastFile, row: Row) -> datetime:
    if (cell := row.cells.get("date")) is None:
        raise FieldError("date", "This is needed. Leave out a row whose date is not known.")
    moment = file.dates.parse_past(cell, "date")
    if file.kind is Kind.FLASHOVERS and moment.time() == time.min:
        return moment + timedelta(days=1, seconds=-1)
    return moment
