"""Pins and exclusions."""

from collections.abc import Collection
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.conditions.models import Condition
from app.core import audit, clock, preferences
from app.core.database import actor_of, lock
from app.core.errors import FieldError
from app.core.paging import Page, Paging, page_of
from app.planning.models import Adjustment, AdjustmentKind
from app.planning.schemas import MAX_DAYS, AdjustmentIn
from app.work_orders.models import WashCrew


def standing(day: date) -> sa.Select[Adjustment]:
    """One lapses with its date, a wash, a flashover, or new evidence that raises the risk."""
    same_evidence = Adjustment.evidence_at.is_not_distinct_from(Condition.evidence_at)
    return (
        sa.select(Adjustment)
        .join(Condition, Condition.string_id == Adjustment.string_id)
        .where(
            Adjustment.until >= day,
            Adjustment.last_washed_at.is_not_distinct_from(Condition.last_washed_at),
            sa.or_(Adjustment.flashed_over, ~Condition.flashed_over),
            sa.or_(same_evidence, Condition.risk <= Adjustment.risk),
        )
    )


def search(db: Session, paging: Paging) -> Page[Adjustment]:
    today = clock.today(preferences.site_zone(db))
    return page_of(db, standing(today), [Adjustment.string_id], paging)


def of_strings(db: Session, string_ids: Collection[int]) -> dict[int, Adjustment]:
    found = standing(clock.today(preferences.site_zone(db)))
    found = found.where(Adjustment.string_id.in_(string_ids))
    return {each.string_id: each for each in db.scalars(found)}


def _last_day(db: Session, typed: AdjustmentIn) -> date:
    today = clock.today(preferences.site_zone(db))
    latest = today + timedelta(days=MAX_DAYS)
    if typed.kind is AdjustmentKind.EXCLUDE:
        if not typed.why:
            raise FieldError("why", "Say why these strings are to be left out.")
        field, day = "until", typed.until or today + timedelta(days=28)
    else:
        if not (typed.day or typed.crew_id):
            raise FieldError("day", "Choose a day, a crew or both.")
        if typed.crew_id and db.get(WashCrew, typed.crew_id) is None:
            raise FieldError("crew_id", "There is no such crew.")
        field, day = "day", typed.day or latest
    if not today <= day <= latest:
        raise FieldError(field, f"Choose a day from today to {MAX_DAYS} days ahead.")
    return day


def add(db: Session, typed: AdjustmentIn) -> list[Adjustment]:
    """Replaces any earlier word on these strings."""
    lock(db, "plans")
    found = db.scalars(sa.select(Condition).where(Condition.string_id.in_(typed.string_ids))).all()
    if not found or len(found) != len(set(typed.string_ids)):
        raise FieldError("string_ids", "Choose at least one string, all from the register.")
    pin = {"day", "crew_id"} if typed.kind is AdjustmentKind.PIN else set()
    told = typed.model_dump(include={"kind", "why", *pin}) | {"until": _last_day(db, typed)}
    seen = ("string_id", "risk", "flashed_over", "evidence_at", "last_washed_at")
    db.execute(sa.delete(Adjustment).where(Adjustment.string_id.in_(typed.string_ids)))
    made = [
        Adjustment(**told, **{name: getattr(each, name) for name in seen}, created_by=actor_of(db))
        for each in found
    ]
    db.add_all(made)
    db.flush()
    for each in made:
        audit.record(db, "adjusted the plan", f"string {each.string_id}", **told)
    return made


def release(db: Session, string_ids: Collection[int]) -> None:
    gone = sa.delete(Adjustment).where(Adjustment.string_id.in_(string_ids))
    for string_id in db.scalars(gone.returning(Adjustment.string_id)).all():
        audit.record(db, "lifted a pin or exclusion", f"string {string_id}")
