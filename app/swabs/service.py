"""Recording and voiding swabs."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.core import audit, changes, clock, preferences
from app.core.database import actor_of, lock
from app.core.errors import FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.swabs import pairing
from app.swabs.models import Surface, Swab
from app.swabs.schemas import SwabFacts, SwabIn, SwabOut, SwabQuery
from ml.errors import InputError
from ml.grading import swabs
from ml.models.examples import MAX_ESDD_MG_CM2

AGREEMENT = 0.15
"""How far a laboratory's ESDD may be from ours, for its rounding and its edition of the formula."""
WITH_CONDUCTIVITY = ("temperature_c", "volume_ml", "area_cm2")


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
    same = {name: columns[name] for name in ("taken_at", "disc", "surface", "esdd_mg_cm2")}
    if swab := db.scalar(sa.select(Swab).filter_by(string_id=string_id, voided_at=None, **same)):
        return swab
    swab = Swab(string_id=string_id, created_by=actor_of(db), **columns)
    db.add(swab)
    db.flush()
    audit.record(db, "recorded a swab", f"string {string_id}", swab=swab.id, **columns)
    changes.mark(db, [string_id])
    return swab


def add_unless_known(db: Session, rows: Sequence[dict[str, Any]], filename: str) -> list[Swab]:
    """Imported swabs. One like a stored swab of that day, voided or not, is that swab."""
    lock(db, "swabs")
    zone = preferences.site_zone(db)
    names = ("string_id", "taken_at", "disc", "surface", "esdd_mg_cm2")

    def identity(string_id: int, at: datetime, *rest: int | Surface | float | None) -> object:
        return string_id, at.astimezone(zone).date(), rest

    stored = sa.select(*(getattr(Swab, name) for name in names))
    stored = stored.where(Swab.string_id.in_({row["string_id"] for row in rows}))
    known = {identity(*row) for row in db.execute(stored)}
    new = []
    for row in rows:
        if (key := identity(*(row[name] for name in names))) not in known:
            known.add(key)
            new.append(Swab(created_by=actor_of(db), **row))
    db.add_all(new)
    db.flush()
    audit.record(db, "imported swabs", "swabs", file=filename, added=len(new))
    changes.mark(db, (swab.string_id for swab in new))
    return new


def void(db: Session, swab_id: int, why: str) -> Swab:
    swab = fetch(db, Swab, swab_id, lock=True)
    if swab.voided_at is None:
        swab.voided_at, swab.void_reason = clock.now(), why
        audit.record(db, "voided a swab", f"string {swab.string_id}", swab=swab.id, why=why)
        changes.mark(db, [swab.string_id])
    return swab


def of_string(db: Session, string_id: int) -> Sequence[Swab]:
    return db.scalars(sa.select(Swab).filter_by(string_id=string_id)).all()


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

    def describe(swab: Swab) -> SwabOut:
        match = by_swab.get(swab.id)
        return SwabOut(
            **dict(SwabFacts.model_validate(swab)),
            line=swab.string.tower.line.name,
            tower=swab.string.tower.name,
            string=swab.string.name,
            recording_ids=[candidate.recording_id for candidate in match.recordings]
            if match
            else [],
            unpaired_because=match.obstacle if match else "It is voided.",
        )

    return [describe(swab) for swab in found]
