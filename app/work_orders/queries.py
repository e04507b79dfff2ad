"""Lists of work orders."""

from collections.abc import Sequence
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.core import clock, preferences
from app.core.paging import Page, page_of
from app.work_orders import crews
from app.work_orders.models import OPEN, UNDER_WAY, EntryState, FieldEntry, OrderItem, WorkOrder
from app.work_orders.schemas import OrderFilter, OrderQuery

DAYS_AHEAD_ON_A_PHONE = 3
MOST_ON_A_PHONE = 60


def matching(db: Session, wanted: OrderFilter) -> sa.Select[WorkOrder]:
    given = wanted.model_dump(include={"state", "external_ref"}, exclude_none=True)
    found = sa.select(WorkOrder).filter_by(**given)
    if wanted.show == "in_review":
        in_review = sa.select(FieldEntry.order_id).where(FieldEntry.state == EntryState.IN_REVIEW)
        found = found.where(WorkOrder.id.in_(in_review))
    elif wanted.show:
        found = found.where(WorkOrder.state.in_(OPEN))
    if wanted.show == "overdue":
        found = found.where(WorkOrder.planned_on < clock.today(preferences.site_zone(db)))
    if wanted.crew:
        crew = crews.named(db, wanted.crew)
        by_name = WorkOrder.crew == wanted.crew
        found = found.where(sa.or_(by_name, WorkOrder.crew_id == crew.id) if crew else by_name)
    if wanted.first_day:
        found = found.where(WorkOrder.planned_on >= wanted.first_day)
    if wanted.last_day:
        found = found.where(WorkOrder.planned_on <= wanted.last_day)
    if wanted.string_id:
        listing = sa.select(OrderItem.order_id).filter_by(string_id=wanted.string_id)
        found = found.where(WorkOrder.id.in_(listing))
    return found


def search(db: Session, query: OrderQuery) -> Page[WorkOrder]:
    """Open orders come soonest first, so that overdue ones lead. Others come latest first."""
    order = [WorkOrder.planned_on, WorkOrder.id]
    return page_of(db, matching(db, query), order, query, descending=query.show is None)


def count(db: Session, wanted: OrderFilter) -> int:
    return db.execute(
        matching(db, wanted).with_only_columns(sa.func.count(WorkOrder.id))
    ).scalar_one()


def for_the_field(db: Session, today: date, crew: str | None) -> Sequence[WorkOrder]:
    """Overdue, today's and the next few days', so that a phone can store them."""
    wanted = OrderFilter(crew=crew, last_day=today + timedelta(days=DAYS_AHEAD_ON_A_PHONE))
    found = matching(db, wanted).where(WorkOrder.state.in_(UNDER_WAY))
    order = (WorkOrder.planned_on != today, WorkOrder.planned_on, WorkOrder.id)
    return db.scalars(found.order_by(*order).limit(MOST_ON_A_PHONE)).all()


def crews_at_work(db: Session) -> Sequence[str]:
    names = sa.select(WorkOrder.crew).where(WorkOrder.state.in_(UNDER_WAY)).distinct()
    return db.scalars(names.order_by(WorkOrder.crew)).all()


def at_tower(db: Session, tower_id: int) -> Sequence[WorkOrder]:
    listing = (
        sa.select(OrderItem.order_id).join(OrderItem.string).where(String.tower_id == tower_id)
    )
    found = sa.select(WorkOrder).where(WorkOrder.id.in_(listing), WorkOrder.state.in_(UNDER_WAY))
    return db.scalars(found.order_by(WorkOrder.planned_on, WorkOrder.id)).all()
