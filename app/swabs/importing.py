"""A file's swabs against the stored ones: storing them, and taking them back."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.core import changes, formats, preferences
from app.core.database import actor_of, lock
from app.core.orm import fetch
from app.imports.journal import Journal, undo_records, withdrawn
from app.imports.matching import MatchedTable
from app.imports.service import Importer
from app.swabs import files, pairing, placing
from app.swabs import service as swabs
from app.swabs.models import Surface, Swab
from app.swabs.schemas import SwabImportQuery, SwabImportSummary


def _spot(swab: Swab, zone: ZoneInfo) -> tuple[int, date, int | None, Surface]:
    """What was swabbed, and on which day."""
    day = swab.taken_on or swab.taken_at.astimezone(zone).date()
    return swab.string_id, day, swab.disc, swab.surface


@dataclass(frozen=True)
class SwabComparison:
    """Imported swabs against the stored ones."""

    new: list[Swab]
    repeated: list[int]
    """The stored swabs that the file gives again. One that a person voided is not added anew."""
    clashes: dict[Swab, list[Swab]]
    """By new swab, the stored swabs of its disc and day that the file does not repeat."""
    unplaced: list[Swab]
    """The new swabs that may have come before or after that day's wash."""


def _compare(db: Session, rows: Sequence[dict[str, Any]]) -> SwabComparison:
    zone, sent = preferences.site_zone(db), [Swab(**row) for row in rows]
    stored = db.scalars(sa.select(Swab).where(Swab.string_id.in_({s.string_id for s in sent})))
    by_value = {(_spot(swab, zone), swab.esdd_mg_cm2, swab.nsdd_mg_cm2): swab for swab in sent}
    others = defaultdict(list)
    repeated, forgotten = {}, withdrawn(db, Swab)
    for swab in stored:
        if swab.voided_at and swab.id in forgotten:
            continue
        spot = _spot(swab, zone)
        # A row with no NSDD repeats a swab that has one, but not the other way round.
        keys = ((spot, swab.esdd_mg_cm2, nsdd) for nsdd in (swab.nsdd_mg_cm2, None))
        if given := by_value.keys() & keys:
            repeated[swab.id] = given
        elif swab.voided_at is None:
            others[spot].append(swab)
    known = {key for given in repeated.values() for key in given}
    new = [swab for key, swab in by_value.items() if key not in known]
    unanswered = {s: (s.string_id, s.taken_on) for s in new if s.taken_on and s.before_wash is None}
    in_doubt = placing.in_doubt(db, unanswered.values())
    return SwabComparison(
        new,
        [*repeated],
        {swab: earlier for swab in new if (earlier := others.get(_spot(swab, zone)))},
        [swab for swab, day in unanswered.items() if day in in_doubt],
    )


def _values(swab: Swab) -> str:
    nsdd = "" if swab.nsdd_mg_cm2 is None else f" (NSDD {formats.esdd(swab.nsdd_mg_cm2)})"
    return f"{formats.esdd(swab.esdd_mg_cm2)} mg/cm²{nsdd}"


def _questions_of(db: Session, found: SwabComparison, replace: bool | None) -> dict[str, str]:
    """What must be answered before these can be stored, by the name of the answer."""
    zone, questions = preferences.site_zone(db), {}

    def first_of(swabs: Collection[Swab]) -> str:
        first = next(iter(swabs))
        label, day = fetch(db, String, first.string_id).label, _spot(first, zone)[1]
        more = f" (and {formats.count(len(swabs) - 1, 'other')})" if len(swabs) > 1 else ""
        return f"{label} on {formats.day(day, zone)}{more}"

    if found.clashes and replace is None:
        new, (old, *_) = next(iter(found.clashes.items()))
        questions["replace"] = (
            f"{first_of(found.clashes)} already has a swab of {_values(old)}, and the file gives "
            f"{_values(new)}. Say whether the file's value replaces it or adds to it."
        )
    if found.unplaced:
        questions["before_wash"] = (
            f"{first_of(found.unplaced)} was washed and swabbed on the same day, and the file "
            "gives no time. Say whether the swab came before the wash."
        )
    return questions


def _merge(
    db: Session, table: MatchedTable, options: SwabImportQuery, journal: Journal | None
) -> SwabImportSummary:
    if journal:
        lock(db, "swabs")
    parse = files.row_parser(db, table, options)
    # The sound rows come first, so that their questions are asked along with the others' faults.
    found = _compare(db, table.sound(parse))
    for name, question in _questions_of(db, found, options.replace).items():
        table.ask(name, question)
    rows = table.parse(parse)
    replaced = {old: new for new, olds in found.clashes.items() for old in olds if options.replace}
    if journal:
        _store(db, found, replaced, options.filename, journal)
    return SwabImportSummary(
        swabs_added=len(found.new),
        swabs_replaced=len(replaced),
        already_known=len(rows) - len(found.new),
        not_paired_with_a_recording=_unpaired(db, found.new) if journal else None,
    )


def _store(
    db: Session, found: SwabComparison, replaced: dict[Swab, Swab], filename: str, journal: Journal
) -> None:
    for old in replaced:
        swabs.void(db, old.id, f"Replaced by the value in {filename}.")
    for swab in found.new:
        swab.created_by = actor_of(db)
    db.add_all(found.new)
    db.flush()
    changes.mark(db, (swab.string_id for swab in found.new))
    journal[Swab].added += [swab.id for swab in found.new]
    journal[Swab].listed += found.repeated
    journal[Swab].replaced += [(old.id, new.id) for old, new in replaced.items()]


def _unpaired(db: Session, new: Sequence[Swab]) -> int:
    placing.follow(db, string_ids := {swab.string_id for swab in new})
    matches = (match for match in pairing.of_strings(db, string_ids) if match.recordings)
    paired = {swab_id for match in matches for swab_id in match.swab_set.swab_ids}
    return sum(swab.id not in paired for swab in new)


def _undo(db: Session, journal: Journal, why: str) -> list[str]:
    lock(db, "swabs")
    undo_records(db, journal, Swab, swabs.restore, why)
    return []


IMPORTER = Importer(
    "swabs", "imported swabs", files.MAX_BYTES, files.match, lambda table, *_: table, _merge, _undo
)
