import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import washes
from app.assets.schemas import WashIn
from app.conditions import queries
from app.conditions import service as conditions
from app.conditions.models import Condition
from app.core import audit, clock, events
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.work_orders.models import OrderItem, OrderState, Outcome, WorkOrder
from app.work_orders.schemas import Completion, OrderIn, OrderQuery

ON_ORDER = sa.select(OrderItem.string_id).where(OrderItem.outcome == Outcome.PENDING)


def issue(db: Session, typed: OrderIn) -> WorkOrder:
    lock(db, "orders")
    chosen = queries.with_strings().where(Condition.string_id.in_(typed.string_ids))
    found = db.scalars(chosen.order_by(*queries.ORDERS["register"])).all()
    if not found or len(found) != len(set(typed.string_ids)):
        raise FieldError("string_ids", "Choose at least one string, all from the register.")
    if taken := db.scalar(chosen.where(Condition.string_id.in_(ON_ORDER)).limit(1)):
        raise ConflictError(f"{taken.string.label} is already on an open work order.")
    order = WorkOrder(
        **typed.model_dump(exclude={"string_ids"}),
        state=OrderState.ISSUED,
        created_by=actor_of(db),
        items=[OrderItem(string=c.string, grade=c.grade, reason=c.reason) for c in found],
    )
    db.add(order)
    db.flush()
    _announce(db, order, "issued", crew=order.crew, strings=len(found))
    return order


def complete(db: Session, order_id: int, typed: Completion) -> WorkOrder:
    order = _close(db, order_id, OrderState.DONE)
    washed, listed = set(typed.washed_string_ids), {item.string_id for item in order.items}
    if strangers := washed - listed:
        raise FieldError("washed_string_ids", f"String {min(strangers)} is not on this order.")
    if washed != listed and not typed.skip_reason:
        raise FieldError("skip_reason", "Say why the other strings were not washed.")
    wash = WashIn(washed_at=typed.washed_at, note=order.number)
    for item in sorted(order.items, key=lambda item: item.string_id):
        if item.string_id in washed:
            item.outcome, item.wash_id = Outcome.WASHED, washes.record(db, item.string_id, wash).id
        else:
            item.outcome, item.skip_reason = Outcome.SKIPPED, typed.skip_reason
    conditions.refresh(db, washed)
    _announce(db, order, "completed", washed=len(washed), skipped=len(listed - washed))
    return order


def cancel(db: Session, order_id: int, why: str) -> WorkOrder:
    order = _close(db, order_id, OrderState.CANCELLED)
    for item in order.items:
        item.outcome = Outcome.CANCELLED
    _announce(db, order, "cancelled", why=why)
    return order


def _close(db: Session, order_id: int, state: OrderState) -> WorkOrder:
    order = fetch(db, WorkOrder, order_id, lock=True)
    if order.state is not OrderState.ISSUED:
        raise ConflictError(f"{order.number} is already {order.state}.")
    order.state, order.closed_at, order.closed_by = state, clock.now(), actor_of(db)
    return order


def _announce(db: Session, order: WorkOrder, verb: str, **detail: object) -> None:
    audit.record(db, f"{verb} a work order", f"work order {order.id}", **detail)
    events.publish(db, f"order.{verb}", order_id=order.id)


def search(db: Session, query: OrderQuery) -> Page[WorkOrder]:
    orders = sa.select(WorkOrder).filter_by(
        **query.model_dump(include={"state"}, exclude_none=True)
    )
    return page_of(db, orders, [WorkOrder.id], query, descending=True)


def open_order_of(db: Session, string_id: int) -> WorkOrder | None:
    pending = sa.select(OrderItem.order_id).filter_by(string_id=string_id, outcome=Outcome.PENDING)
    return db.scalar(sa.select(WorkOrder).where(WorkOrder.id.in_(pending)))
