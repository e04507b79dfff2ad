"""Imports of the washes and flashovers from before a utility had Creepage."""

from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import flashovers, imported_washes, register, washes
from app.assets.imported_washes import Dated
from app.assets.models import Flashover, Wash
from app.assets.places import PLACES, register_tree, strings_named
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
    tree, dated = register_tree(db), set[tuple[int, datetime]]()
    dates = table.dates("date", preferences.site_zone(db))

    def parse(row: Row) -> None:
        with (faults := Faults()):
            string_ids = strings_named(tree, row)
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


def _moment(kind: PastKind, dates: DateColumn, row: Row) -> datetime:
    if (cell := row.cells.get("date")) is None:
        raise FieldError("date", "This is needed. Leave out a row whose date is not known.")
    moment = dates.parse_past(cell, "date")
    if kind is PastKind.FLASHOVERS and moment.time() == time.min:
        return moment + timedelta(days=1, seconds=-1)
    return moment
