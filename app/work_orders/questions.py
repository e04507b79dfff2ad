"""What is more likely a slip than meant. Pages ask before doing it, and the API wants `confirm`."""

import json
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, formats, preferences
from app.core.errors import ConflictError
from app.work_orders import bad_weather
from app.work_orders.models import UNDER_WAY, OrderState, WashCrew, WorkOrder
from app.work_orders.schemas import OrderQuestion
from ml.planning.methods import WashMethod

WRITTEN_UP_WITHIN = timedelta(days=7)
"""Work is often put on record a few days after it was done."""

Question = tuple[OrderQuestion, str]


class UnconfirmedError(ConflictError):
    def __init__(self, questions: Mapping[OrderQuestion, str]) -> None:
        super().__init__(f"{' '.join(questions.values())} Nothing is saved until you confirm it.")
        self.add_note(f'To go ahead, send it again with "confirm": {json.dumps([*questions])}.')
        self.questions = questions


def ask(questions: Mapping[OrderQuestion, str], confirmed: Collection[OrderQuestion]) -> str | None:
    """Gives what was confirmed, for the audit log."""
    if questions.keys() - set(confirmed):
        raise UnconfirmedError(questions)
    return " ".join(questions.values()) or None


def about_crew(crew: WashCrew, order: WorkOrder, zone: ZoneInfo) -> Iterator[Question]:
    when = formats.day(order.planned_on, zone)
    if not crew.active:
        yield OrderQuestion.DAY_OFF, f"{crew.name} is not in use, so it may not work on {when}."
    elif crew.is_off(order.planned_on):
        yield OrderQuestion.DAY_OFF, f"{when} is a day off for {crew.name}."
    if order.method is WashMethod.LIVE and crew.method is WashMethod.DEAD:
        yield OrderQuestion.DEAD_ONLY, f"{crew.name} washes only dead, and the order is live."


def about_order(db: Session, order: WorkOrder) -> Iterator[Question]:
    """A crew that was never set up has no days of its own, and may be several trucks."""
    zone = preferences.site_zone(db)
    today, when = clock.today(zone), formats.day(order.planned_on, zone)
    if order.planned_on < today - WRITTEN_UP_WITHIN:
        yield OrderQuestion.LONG_AGO, f"{when} was {(today - order.planned_on).days} days ago."
    if order.crew_id:
        crew = db.get_one(WashCrew, order.crew_id)
        yield from about_crew(crew, order, zone)
        same_day = sa.select(WorkOrder).filter_by(crew_id=crew.id, planned_on=order.planned_on)
        others = same_day.where(
            WorkOrder.state.in_([*UNDER_WAY, OrderState.DONE]), WorkOrder.id != (order.id or 0)
        )
        if other := db.scalar(others.limit(1)):
            yield OrderQuestion.CREW_BUSY, f"{crew.name} already has {other.number} on {when}."
    if order.method and order.planned_on >= today:
        towers = {item.string.tower_id for item in order.items}
        if stopped := bad_weather.at_towers(db, towers, order.method, order.planned_on):
            yield OrderQuestion.WEATHER, min(stopped.values())


def about_wash(order: WorkOrder, washed_at: datetime, zone: ZoneInfo) -> Iterator[Question]:
    earliest = min(order.planned_on, order.created_at.astimezone(zone).date())
    if washed_at.astimezone(zone).date() < earliest - WRITTEN_UP_WITHIN:
        when, its_day = formats.day(washed_at, zone), formats.day(order.planned_on, zone)
        yield OrderQuestion.LONG_AGO, f"The wash is dated {when}, but the order is for {its_day}."
