"""Imports of the washes and flashovers from before a utility had Creepage."""

from collections import defaultdict
from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import flashovers, imported_washes, register, washes
from app.assets.imported_washes import Dated
from app.assets.models import Flashover, Line, String, Tower, Wash
from app.assets.names import name_key
from app.core import changes, clock, preferences
from app.core.database import actor_of, lock
from app.core.dates import DateColumn
from app.core.errors import FieldError, TooLargeError
from app.core.tables import Faults, Row
from app.imports.fields import TableField, place_fields
from app.imports.journal import Journal, undo_records, withdrawn
from app.imports.matching import MatchedTable, Remembered, find_grid
from app.imports.schemas import Imported, ImportOptions
from app.imports.service import Importer

MAX_BYTES = 30_000_000
MAX_RECORDS = 1_000_000
EVERY = ("all", "*")
PLACES = ("line", "tower", "string")
NEEDS = [[name] for name in (*PLACES, "date")]


class PastKind(StrEnum):
    WASHES = "washes"
    FLASHOVERS = "flashovers"


_DATE_HEADINGS = {
    PastKind.WASHES: "washed(_at|_on)?|wash_date|date_washed|last_washed",
    PastKind.FLASHOVERS: "occurred_(at|on)|flashover(_date)?",
}


class PastImported(Imported):
    added: int
    already_known: int


def _match(
    kind: PastKind, data: bytes, options: ImportOptions, remembered: Remembered
) -> MatchedTable:
    fields = [*place_fields(), TableField("date", [_DATE_HEADINGS[kind], "date"])]
    grid = find_grid(data, fields, NEEDS, options, remembered)
    return MatchedTable(grid, fields, options, remembered)


def _merge(
    kind: PastKind,
    db: Session,
    table: MatchedTable,
    options: ImportOptions,
    journal: Journal | None,
) -> PastImported:
    table.require(NEEDS)
    if journal:
        lock(db, register.LOCK)
    tree, dated = _register_tree(db), set[tuple[int, datetime]]()
    dates = table.dates("date", preferences.site_zone(db))

    def parse(row: Row) -> None:
        with (faults := Faults()):
            string_ids = _strings(tree, row)
        with faults:
            moment = _moment(kind, dates, row)
        faults.check()
        dated.update((string_id, moment) for string_id in string_ids)
        if len(dated) > MAX_RECORDS:
            raise TooLargeError(f"The table comes to over {MAX_RECORDS:,} records. Split it.")

    table.parse(parse)
    add = imported_washes.add_unless_known if kind is PastKind.WASHES else _add_flashovers
    added = add(db, sorted(dated), f"From {options.filename}", journal)
    return PastImported(added=added, already_known=len(dated) - added)


def _add_flashovers(db: Session, dated: Dated, note: str, journal: Journal | None) -> int:
    """One at the time of a stored one is that one, even if a person has voided it."""
    forgotten = withdrawn(db, Flashover)
    known = {
        (each.string_id, each.occurred_at): each.id
        for each in db.scalars(sa.select(Flashover))
        if each.voided_at is None or each.id not in forgotten
    }
    shared = (
        {"note": note, "created_by": actor_of(db), "created_at": clock.now()} if journal else {}
    )
    new = [{"string_id": s, "occurred_at": at, **shared} for s, at in dated if (s, at) not in known]
    if journal:
        journal[Flashover].listed += [known[each] for each in dated if each in known]
    if journal and new:
        adding = sa.insert(Flashover).returning(Flashover.id)
        journal[Flashover].added += db.connection().execute(adding, new).scalars()
        changes.mark(db, (string_id for string_id, at in dated if (string_id, at) not in known))
    return len(new)


def _undo(db: Session, journal: Journal, why: str) -> list[str]:
    undo_records(db, journal, Wash, washes.restore, why)
    undo_records(db, journal, Flashover, flashovers.restore, why)
    return []


IMPORTERS: dict[PastKind, Importer[ImportOptions, MatchedTable, PastImported]] = {
    kind: Importer(
        kind.value,
        f"imported past {kind}",
        MAX_BYTES,
        partial(_match, kind),
        lambda table, *_: table,
        partial(_merge, kind),
        _undo,
    )
    for kind in PastKind
}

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


def _moment(kind: PastKind, dates: DateColumn, row: Row) -> datetime:
    if (cell := row.cells.get("date")) is None:
        raise FieldError("date", "This is needed. Leave out a row whose date is not known.")
    moment = dates.parse_past(cell, "date")
    if kind is PastKind.FLASHOVERS and moment.time() == time.min:
        return moment + timedelta(days=1, seconds=-1)
    return moment
