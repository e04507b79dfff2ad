"""The schedule: strings that are due and not yet on a work order."""

from collections.abc import Collection
from datetime import date

from sqlalchemy.orm import Session

from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery
from app.core.paging import Page, Paging, page_of
from app.work_orders.models import OrderItem
from app.work_orders.service import ON_ORDER


def schedule(db: Session, by: date, paging: Paging) -> Page[Condition]:
    """Worst first."""
    due = queries.matching(StringQuery(due_by=by, order="worst"))
    return page_of(
        db, due.where(Condition.string_id.not_in(ON_ORDER)), queries.ORDERS["worst"], paging
    )


def due_count(db: Session, by: date) -> int:
    return queries.count(db, StringQuery(due_by=by), ON_ORDER)


def on_no_order(db: Session, string_ids: Collection[int]) -> list[int]:
    taken = db.scalars(ON_ORDER.where(OrderItem.string_id.in_(string_ids))) if string_ids else ()
    return sorted(set(string_ids).difference(taken))
