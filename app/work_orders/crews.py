"""The crews that wash, and the secret addresses of their calendars."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.accounts.credentials import digest, new_secret
from app.assets.names import name_key
from app.core import audit, clock, preferences
from app.core.database import lock
from app.core.errors import FieldError, NotFoundError
from app.core.orm import fetch
from app.work_orders import questions
from app.work_orders.models import OPEN, UNDER_WAY, WashCrew, Weekday, WorkOrder
from app.work_orders.schemas import CrewIn, OrderQuestion


def every(db: Session) -> Sequence[WashCrew]:
    return db.scalars(sa.select(WashCrew).order_by(WashCrew.name_key)).all()


def active(db: Session) -> list[WashCrew]:
    return [crew for crew in every(db) if crew.active]


def named(db: Session, name: str) -> WashCrew | None:
    return db.scalar(sa.select(WashCrew).filter_by(name_key=name_key(name)))


def save(db: Session, typed: CrewIn, crew_id: int | None = None) -> WashCrew:
    lock(db, "orders")
    crew = fetch(db, WashCrew, crew_id) if crew_id else WashCrew()
    if named(db, typed.name) not in (None, crew):
        raise FieldError("name", f"There is already a crew called {typed.name}.")
    known = _clashes(db, crew) if crew_id else set()
    values = typed.model_dump()
    if "cleaning_method" not in typed.model_fields_set:
        del values["cleaning_method"]
    values["weekdays"] = [day.value for day in Weekday if day in typed.weekdays]
    values["days_off"] = sorted({str(day) for day in typed.days_off})
    edits = audit.assign(crew, values)
    crew.name_key = name_key(typed.name)
    db.add(crew)
    db.flush()
    _claim_open_orders(db, crew)
    asked: dict[OrderQuestion, str] = {}
    for number, code, text in sorted(_clashes(db, crew) - known):
        asked[code] = f"{asked.get(code, '')} {number} is issued, but {text}".strip()
    confirmed = questions.ask(asked, typed.confirm)
    if edits:
        action = "changed a crew" if crew_id else "added a crew"
        audit.record(db, action, f"crew {crew.id}", **edits, confirmed=confirmed)
    return crew


def _clashes(db: Session, crew: WashCrew) -> set[tuple[str, OrderQuestion, str]]:
    """Between a crew's days and method and the orders that it has yet to work."""
    zone = preferences.site_zone(db)
    its = sa.select(WorkOrder).filter_by(crew_id=crew.id).where(WorkOrder.state.in_(UNDER_WAY))
    ahead = db.scalars(its.where(WorkOrder.planned_on >= clock.today(zone)))
    return {(o.number, *each) for o in ahead for each in questions.about_crew(crew, o, zone)}


def _claim_open_orders(db: Session, crew: WashCrew) -> None:
    """Orders issued to this name before the crew was set up take its days too."""
    is_open = WorkOrder.state.in_(OPEN)
    loose = sa.select(WorkOrder.id, WorkOrder.crew).where(is_open, WorkOrder.crew_id.is_(None))
    ids = [order_id for order_id, name in db.execute(loose) if name_key(name) == crew.name_key]
    its = sa.or_(WorkOrder.id.in_(ids), WorkOrder.crew_id == crew.id)
    db.execute(sa.update(WorkOrder).where(is_open, its).values(crew_id=crew.id, crew=crew.name))


def open_feed(db: Session, crew_id: int) -> str:
    """A new secret, which ends the last one. Only its digest is kept."""
    secret = new_secret()
    fetch(db, WashCrew, crew_id).feed_digest = digest(secret)
    audit.record(db, "made a calendar address", f"crew {crew_id}")
    return secret


def close_feed(db: Session, crew_id: int) -> None:
    fetch(db, WashCrew, crew_id).feed_digest = None
    audit.record(db, "revoked a calendar address", f"crew {crew_id}")


def with_feed(db: Session, secret: str) -> WashCrew:
    crew = db.scalar(sa.select(WashCrew).filter_by(feed_digest=digest(secret)))
    if crew is None:
        raise NotFoundError("This calendar address is wrong or revoked. Ask a planner for another.")
    return crew


def feed_url(site_url: str, secret: str) -> str:
    return f"{site_url}feeds/{secret}.ics"
