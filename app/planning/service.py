"""The schedule: strings that are due and not yet on a work order."""

from datetime import date

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery
from app.core.paging import Page, Paging, page_of
from app.work_orders.service import ON_ORDER


def _due(by: date) -> sa.Select[Condition]:
    return queries.matching(StringQuery(due_by=by)).where(Condition.string_id.not_in(ON_ORDER))


def schedule(db: Session, by: date, paging: Paging) -> Page[Condition]:
    """Worst first."""
    return page_of(db, _due(by), queries.ORDERS["worst"], paging)


def due_count(db: Session, by: date) -> int:
    return queries.count(db, StringQuery(due_by=by), Condition.string_id.not_in(ON_ORDER))
