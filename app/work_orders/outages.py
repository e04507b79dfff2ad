"""When circuits are out of service."""

from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Circuit, Line, String
from app.assets.names import name_key
from app.core import audit, clock, preferences
from app.core.database import lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.work_orders.models import OPEN, OrderItem, Outage, WorkOrder
from app.work_orders.schemas import OutageIn, OutageQuery, OutageTimes
from ml.planning.methods import WashMethod

STANDING = sa.select(Outage).where(Outage.cancelled_at.is_(None))


def add(db: Session, typed: OutageIn) -> Outage:
    line = db.scalar(sa.select(Line).filter_by(name_key=name_key(typed.line)))
    if line is None:
        raise FieldError("line", f"The register has no line called {typed.line}.")
    circuits = {c.name_key: c for c in db.scalars(sa.select(Circuit).filter_by(line_id=line.id))}
    if (circuit := circuits.get(name_key(typed.circuit))) is None:
        known = (
            ", ".join(each.name for each in circuits.values()) or "none; add them to its strings"
        )
        raise FieldError("circuit", f"{line.name} has no such circuit. Its circuits: {known}.")
    outage = Outage(line=line, circuit=circuit, cancelled_at=None)
    _set_times(outage, typed, preferences.site_zone(db))
    db.add(outage)
    db.flush()
    audit.record(db, "added an outage", f"outage {outage.id}", **typed.model_dump())
    return outage


def change(db: Session, outage_id: int, typed: OutageTimes) -> Outage:
    outage = _standing(db, outage_id)
    _set_times(outage, typed, preferences.site_zone(db))
    _revise_stranded_orders(db, outage)
    audit.record(db, "changed an outage", f"outage {outage_id}", **typed.model_dump())
    return outage


def cancel(db: Session, outage_id: int, why: str) -> Outage:
    outage = _standing(db, outage_id)
    outage.cancelled_at = clock.now()
    _revise_stranded_orders(db, outage)
    audit.record(db, "cancelled an outage", f"outage {outage_id}", why=why)
    return outage


def _standing(db: Session, outage_id: int) -> Outage:
    lock(db, "orders")
    outage = fetch(db, Outage, outage_id)
    if outage.cancelled_at:
        raise ConflictError("This outage is cancelled. Add a new one.")
    return outage


def _set_times(outage: Outage, typed: OutageTimes, zone: ZoneInfo) -> None:
    """A day sent alone keeps the time that it had, so that an outage never grows unasked."""
    ends = (("first_day", "starts_at", timedelta()), ("last_day", "ends_at", timedelta.resolution))
    for day_name, time_name, back in ends:
        day, at = getattr(typed, day_name), getattr(typed, time_name)
        if at:
            if (its_day := (at - back).astimezone(zone).date()) != (day or its_day):
                raise FieldError(day_name, "This is not the day of the time given. Send only one.")
            day = its_day
        elif day is None:
            raise FieldError(time_name, "This is needed.")
        elif day == getattr(outage, day_name) and time_name not in typed.model_fields_set:
            at = getattr(outage, time_name)
        setattr(outage, day_name, day)
        setattr(outage, time_name, at)
    start, end = outage.span(zone)
    if end <= start:
        if typed.ends_at:
            raise FieldError("ends_at", "This is not after the start.")
        raise FieldError("last_day", "This is before the first day.")
    outage.reference = typed.reference


class DeadSpan(NamedTuple):
    start: datetime
    end: datetime


def dead_spans(
    db: Session, circuit_ids: Collection[int | None], since: date, as_of: datetime | None = None
) -> dict[int | None, list[DeadSpan]]:
    """By circuit, in order, with outages that touch joined. `as_of` heeds no later cancelling."""
    stands = Outage.cancelled_at.is_(None) | (Outage.cancelled_at > as_of if as_of else sa.false())
    own = sa.select(Outage).where(stands, Outage.circuit_id.in_(circuit_ids))
    zone, found = preferences.site_zone(db), dict[int | None, list[DeadSpan]]()
    for outage in sorted(
        db.scalars(own.where(Outage.last_day >= since)), key=lambda o: o.span(zone)
    ):
        spans, (start, end) = found.setdefault(outage.circuit_id, []), outage.span(zone)
        if spans and start <= spans[-1].end:
            start, end = spans[-1].start, max(end, spans.pop().end)
        spans.append(DeadSpan(start, end))
    return found


def stranded_orders(db: Session, circuit_id: int | None = None) -> Sequence[WorkOrder]:
    """Open dead-wash orders with a string whose circuit is no longer out on their day."""
    covered = STANDING.where(
        Outage.circuit_id == String.circuit_id,
        Outage.first_day <= WorkOrder.planned_on,
        Outage.last_day >= WorkOrder.planned_on,
    )
    exposed = (
        sa.select(OrderItem.id)
        .join(OrderItem.string)
        .where(OrderItem.order_id == WorkOrder.id, OrderItem.held)
        .where(~covered.correlate(String, WorkOrder).exists())
        .where(String.circuit_id == circuit_id if circuit_id else sa.true())
    )
    dead = sa.select(WorkOrder).where(
        WorkOrder.state.in_(OPEN), WorkOrder.method == WashMethod.DEAD
    )
    return db.scalars(dead.where(exposed.exists()).order_by(WorkOrder.id)).all()


def _revise_stranded_orders(db: Session, outage: Outage) -> None:
    for order in stranded_orders(db, outage.circuit_id):
        order.revision += 1
        audit.record(db, "left a work order with no outage", f"work order {order.id}")


def between(db: Session, first_day: date, last_day: date) -> Sequence[Outage]:
    touching = STANDING.where(Outage.first_day <= last_day, Outage.last_day >= first_day)
    return db.scalars(touching.order_by(Outage.id)).all()


def search(db: Session, query: OutageQuery) -> Page[Outage]:
    found = STANDING
    if query.line:
        found = found.where(Outage.line.has(name_key=name_key(query.line)))
    if query.ending_from:
        found = found.where(Outage.last_day >= query.ending_from)
    return page_of(db, found, [Outage.first_day, Outage.id], query)


def circuits_by_line(db: Session) -> Sequence[tuple[str, str]]:
    named = sa.select(Line.name, Circuit.name).join(Circuit, Circuit.line_id == Line.id)
    return [(*row,) for row in db.execute(named.order_by(Line.name_key, Circuit.name_key))]
