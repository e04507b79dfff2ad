"""Orders to inspect, repair, coat or replace. Their strings stay in the washing plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import string_events
from app.assets.models import String, StringEventKind
from app.assets.string_events import StringEventIn
from app.core import audit, clock, preferences
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.findings.models import Finding, RepairItem, RepairOrder, RepairTask
from app.findings.schemas import MAX_STRINGS, RepairCompletion, RepairOrderIn, RepairOrderQuery
from app.findings.service import LOCK
from app.work_orders import circuits, crews, holds, routing
from app.work_orders.holds import WorkTerms
from app.work_orders.models import OrderState
from ml.planning.methods import WashMethod

EVENTS = {RepairTask.COAT: StringEventKind.COATED, RepairTask.REPLACE: StringEventKind.REPLACED}
ALL_LIVE = "This order books no outage. Treat every circuit as LIVE."


def _objections(
    db: Session, order: RepairOrder, at: datetime | None = None
) -> tuple[dict[int, str], holds.Restrictions]:
    """By string id: on its day, today if that has passed, or else at the time given."""
    zone, strings = preferences.site_zone(db), [item.string for item in order.items]
    day = at.astimezone(zone).date() if at else max(order.planned_on, clock.today(zone))
    limits = holds.Restrictions(db, strings, day, at)
    # The rules for water and nozzles do not bear on this work, but a hold does.
    is_live = order.method is WashMethod.LIVE
    found = limits.objections(strings, WorkTerms(None if is_live else order.method, None, day))
    held = {key: why.replace("live washing", "live work") for key, why in limits.unapproved.items()}
    return (held | found if is_live else found), limits


def issue(db: Session, typed: RepairOrderIn) -> RepairOrder:
    lock(db, LOCK)
    if typed.method is None and typed.task is not RepairTask.INSPECT:
        raise FieldError("method", "Choose live or dead. Only an inspection needs neither.")
    if typed.planned_on < clock.today(preferences.site_zone(db)):
        raise FieldError("planned_on", "This day has passed. Choose today or a later one.")
    standing = sa.select(Finding).filter_by(voided_at=None, closed_on=None)
    findings = db.scalars(standing.where(Finding.id.in_(typed.finding_ids))).all()
    if len(findings) != len(set(typed.finding_ids)):
        raise FieldError("finding_ids", "Choose only findings that are still open.")
    if typed.task is RepairTask.REPLACE and not all(each.is_of_insulator for each in findings):
        raise FieldError(
            "task", "To change a fitting, order a repair. A replacement is a new string."
        )
    ids = {*typed.string_ids, *(each.string_id for each in findings)}
    strings = db.scalars(sa.select(String).where(String.id.in_(ids))).all()
    if len(strings) != len(ids) or not 0 < len(ids) <= MAX_STRINGS:
        raise FieldError("string_ids", f"Choose 1 to {MAX_STRINGS} strings, all from the register.")
    alike = sa.select(RepairOrder).filter_by(task=typed.task, state=OrderState.ISSUED)
    if other := db.scalar(alike.join(RepairItem).where(RepairItem.string_id.in_(ids)).limit(1)):
        label = next(item.string.label for item in other.items if item.string_id in ids)
        raise ConflictError(f"{other.number} is already open to {typed.task} {label}.")
    crew = crews.named(db, typed.crew)
    order = RepairOrder(
        **typed.model_dump(include={"task", "planned_on", "method", "notes"}),
        crew=crew.name if crew else typed.crew,
        finding_ids=sorted(each.id for each in findings),
        state=OrderState.ISSUED,
        created_by=actor_of(db),
        items=[RepairItem(string=each) for each in routing.in_route_order(strings, crew)],
    )
    found, _ = _objections(db, order)
    if first := next((each for each in strings if each.id in found), None):
        raise ConflictError(f"{first.label} cannot be on this order. {found[first.id]}")
    db.add(order)
    db.flush()
    _note(db, order, "issued", task=order.task, crew=order.crew, strings=len(ids))
    return order


def complete(db: Session, order_id: int, typed: RepairCompletion) -> RepairOrder:
    """Work against a hold is recorded, and marked. An inspection closes no finding."""
    lock(db, LOCK)
    order, done = fetch(db, RepairOrder, order_id, lock=True), set(typed.done_string_ids)
    if order.state is not OrderState.ISSUED:
        raise ConflictError(f"{order.number} is already {order.state}.")
    if strangers := done - {item.string_id for item in order.items}:
        raise FieldError("done_string_ids", f"String {min(strangers)} is not on this order.")
    if len(done) < len(order.items) and not typed.note:
        raise FieldError("note", "Say why the other strings were left.")
    if typed.insulator_type and order.task is not RepairTask.REPLACE:
        raise FieldError("insulator_type", "Only a replacement takes an insulator type.")
    zone = preferences.site_zone(db)
    if (day := typed.done_at.astimezone(zone).date()) < order.created_at.astimezone(zone).date():
        raise FieldError("done_at", "This is before the order was issued. Check the date.")
    breaches, _ = _objections(db, order, typed.done_at)
    design = typed.model_dump(include={"insulator_type", "units"})
    for item in (item for item in order.items if item.string_id in done):
        item.done, item.breach = True, breaches.get(item.string_id)
        if kind := EVENTS.get(order.task):
            event = StringEventIn(kind=kind, occurred_at=typed.done_at, note=order.number, **design)
            if not string_events.find(db, item.string_id, event):
                item.event_id = string_events.record(db, item.string_id, event).id
    for finding in findings_of(db, order) if order.task is not RepairTask.INSPECT else ():
        if finding.string_id in done and finding.state == "open":
            finding.closed_on = max(day, finding.found_at.astimezone(zone).date())
            finding.closed_by_order_id = order.id
    order.state, order.done_at = OrderState.DONE, typed.done_at
    order.closed_by, order.closing_note = actor_of(db), typed.note
    against = ", ".join(item.string.label for item in order.items if item.breach)
    _note(db, order, "completed", strings=len(done), done_against_a_hold=against or None)
    return order


def cancel(db: Session, order_id: int, why: str) -> RepairOrder:
    """If it was signed off, what that recorded is voided, and its findings are open again."""
    lock(db, LOCK)
    order = fetch(db, RepairOrder, order_id, lock=True)
    if order.state is OrderState.CANCELLED:
        return order
    for item in order.items:
        item.done = False
        if item.event_id:
            string_events.void(db, item.event_id, f"{order.number} was cancelled: {why}")
    for finding in findings_of(db, order):
        if finding.closed_by_order_id == order.id:
            finding.closed_on = finding.closed_by_order_id = None
    order.state, order.done_at = OrderState.CANCELLED, None
    order.closed_by, order.closing_note = actor_of(db), why
    _note(db, order, "cancelled", why=why)
    return order


def _note(db: Session, order: RepairOrder, verb: str, **detail: object) -> None:
    audit.record(db, f"{verb} a repair order", f"repair order {order.id}", **detail)


def findings_of(db: Session, order: RepairOrder) -> Sequence[Finding]:
    listed = sa.select(Finding).where(Finding.id.in_(order.finding_ids))
    return db.scalars(listed.order_by(Finding.id)).all()


@dataclass(frozen=True)
class RepairBriefing:
    circuits: list[str]
    """True whenever they are read."""
    holds: dict[int, str]


def briefing(db: Session, order: RepairOrder) -> RepairBriefing:
    """Worked out afresh, so that a flashover or a cancelled outage shows on an issued order."""
    if order.state is not OrderState.ISSUED:
        return RepairBriefing([], {})
    found, limits = _objections(db, order)
    if order.method is not WashMethod.DEAD:
        return RepairBriefing([ALL_LIVE], found)
    day = max(order.planned_on, clock.today(limits.zone))
    names = {
        string.circuit.id: f"{string.tower.line.name}, circuit {string.circuit.name}"
        for item in order.items
        if (string := item.string).circuit
    }
    notices = [
        circuits.notice(key, name, limits.spans_on(key, day), limits.zone).on_paper
        for key, name in names.items()
    ]
    return RepairBriefing([*notices, "Every other circuit on these towers is LIVE."], found)


def search(db: Session, query: RepairOrderQuery) -> Page[RepairOrder]:
    """The newest first."""
    found = sa.select(RepairOrder).filter_by(
        **query.model_dump(include={"state"}, exclude_none=True)
    )
    if query.string_id:
        found = found.where(RepairOrder.items.any(string_id=query.string_id))
    return page_of(db, found, [RepairOrder.id], query, descending=True)
