"""Recording and voiding swabs."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.core import audit, changes, voiding
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.imports.journal import adopt
from app.swabs import pairing, placing
from app.swabs.models import Swab
from app.swabs.schemas import SwabFacts, SwabIn, SwabOut, SwabQuery
from ml.errors import InputError
from ml.grading import swabs
from ml.models.examples import MAX_ESDD_MG_CM2

AGREEMENT = 0.15
"""How far a laboratory's ESDD may be from ours, for its rounding and its edition of the formula."""
WITH_CONDUCTIVITY = ("temperature_c", "volume_ml", "area_cm2")
SAME = ("taken_at", "disc", "surface", "esdd_mg_cm2", "nsdd_mg_cm2")
"""A laboratory may send the NSDD later, and that is no repeat."""


def columns_of(typed: SwabIn) -> dict[str, Any]:
    """What is stored of a swab, with its ESDD worked out."""
    return typed.model_dump(include=set(SwabIn.model_fields)) | {"esdd_mg_cm2": _esdd(typed)}


def _esdd(typed: SwabIn) -> float:
    stated = typed.esdd_mg_cm2
    if stated is None:
        return _from_conductivity(typed, _is_corrected(typed))
    # Here the readings only check the laboratory's result, so either answer may bear it out.
    worked = []
    for is_corrected in (False, True):
        if typed.corrected_to_25c in (None, is_corrected):
            try:
                worked.append(_from_conductivity(typed, is_corrected))
            except FieldError:
                return stated
    if not any(math.isclose(stated, each, rel_tol=AGREEMENT, abs_tol=0.005) for each in worked):
        raise FieldError(
            "esdd_mg_cm2",
            f"The conductivity gives {worked[0]:.3g} mg/cm², not {stated:g}. Correct or clear one.",
        )
    return stated


def _is_corrected(typed: SwabIn) -> bool:
    matters = typed.conductivity_us_cm and typed.temperature_c != swabs.METER_REFERENCE_C
    if typed.corrected_to_25c is None and matters:
        raise FieldError(
            "corrected_to_25c",
            "Say whether the meter has already corrected the conductivity to 25 °C. Most do, "
            "and show ATC or Tref 25. The wrong answer can change the ESDD by a grade.",
        )
    return bool(typed.corrected_to_25c)


def _from_conductivity(typed: SwabIn, is_corrected: bool) -> float:
    if typed.conductivity_us_cm is None:
        raise FieldError(
            "esdd_mg_cm2", "Give the ESDD, or the conductivity, temperature, volume and area."
        )
    readings = {name: getattr(typed, name) for name in WITH_CONDUCTIVITY}
    if is_corrected:
        readings["temperature_c"] = swabs.METER_REFERENCE_C
    if missing := [name for name, value in readings.items() if value is None]:
        needed = "This is needed to turn conductivity into ESDD."
        raise FieldError(missing[0], needed, dict.fromkeys(missing[1:], needed))
    field = "temperature_c"
    try:
        swabs.conductivity_at_20c(typed.conductivity_us_cm, readings[field])
        field = "conductivity_us_cm"
        esdd = swabs.esdd_mg_cm2(
            typed.conductivity_us_cm, blank_us_cm=typed.blank_us_cm or 0.0, **readings
        )
    except InputError as error:
        raise FieldError(field, str(error)) from None
    if esdd > MAX_ESDD_MG_CM2:
        raise FieldError("area_cm2", f"This gives {esdd:.3g} mg/cm². Check the volume and area.")
    return float(f"{esdd:.4g}")


def record(db: Session, string_id: int, typed: SwabIn) -> Swab:
    """Recording the same swab twice gives the first record."""
    columns = columns_of(typed)
    fetch(db, String, string_id)
    lock(db, "swabs")
    same = {name: columns[name] for name in SAME}
    if typed.nsdd_mg_cm2 is None:
        del same["nsdd_mg_cm2"]
    if swab := db.scalar(sa.select(Swab).filter_by(string_id=string_id, voided_at=None, **same)):
        return adopt(db, swab, swab.created_at)
    swab = Swab(string_id=string_id, created_by=actor_of(db), **columns)
    db.add(swab)
    db.flush()
    audit.record(db, "recorded a swab", f"string {string_id}", swab=swab.id, **columns)
    changes.mark(db, [string_id])
    return swab


def place(db: Session, swab_id: int, before_wash: bool) -> Swab:
    swab = fetch(db, Swab, swab_id, lock=True)
    if swab.taken_on is None:
        raise ConflictError("This swab has a time of its own. If that is wrong, void the swab.")
    swab.before_wash, subject = before_wash, f"string {swab.string_id}"
    audit.record(db, f"put a swab {'before' if before_wash else 'after'} its day's wash", subject)
    changes.mark(db, [swab.string_id])
    return swab


def void(db: Session, swab_id: int, why: str) -> Swab:
    return voiding.void(db, Swab, swab_id, why)


def restore(db: Session, swab_id: int, why: str) -> Swab:
    lock(db, "swabs")
    return voiding.restore(db, Swab, swab_id, why, SAME)


def highest_nsdd(db: Session, string_ids: Collection[int], since: datetime) -> dict[int, float]:
    recent = Swab.string_id.in_(string_ids), Swab.taken_at >= since, Swab.voided_at.is_(None)
    highest = sa.select(Swab.string_id, sa.func.max(Swab.nsdd_mg_cm2)).where(*recent)
    found = db.execute(highest.group_by(Swab.string_id))
    return {string_id: nsdd for string_id, nsdd in found if nsdd is not None}


def search(db: Session, query: SwabQuery) -> Page[SwabOut]:
    """Newest entry first."""
    wanted = sa.select(Swab).filter_by(**query.model_dump(include={"string_id"}, exclude_none=True))
    if query.line_id:
        on_line = sa.select(String.id).join(String.tower).where(Tower.line_id == query.line_id)
        wanted = wanted.where(Swab.string_id.in_(on_line))
    if query.voided is not None:
        wanted = wanted.where(Swab.voided_at.is_not(None) == query.voided)
    page = page_of(db, wanted, [Swab.id], query, descending=True)
    return Page(described(db, page.items), page.next)


def described(db: Session, found: Sequence[Swab]) -> list[SwabOut]:
    """Each with the recordings that it pairs with, or why there are none."""
    matches = pairing.of_strings(db, {swab.string_id for swab in found})
    by_swab = {swab_id: match for match in matches for swab_id in match.swab_set.swab_ids}
    washed = placing.washes_on(db, ((s.string_id, s.taken_on) for s in found if s.taken_on))

    def describe(swab: Swab) -> SwabOut:
        match = by_swab.get(swab.id)
        same_day = swab.taken_on and washed.get((swab.string_id, swab.taken_on))
        return SwabOut(
            **dict(SwabFacts.model_validate(swab)),
            line=swab.string.tower.line.name,
            tower=swab.string.tower.name,
            string=swab.string.name,
            recording_ids=[candidate.recording_id for candidate in match.recordings]
            if match
            else [],
            unpaired_because=match.obstacle if match else "It is voided.",
            precedes_wash=swab.taken_at < same_day[0].washed_at if same_day else None,
        )

    return [describe(swab) for swab in found]
