"""Who goes where: orders and proposed routes, by crew and day."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session, lazyload

from app.assets.models import String, Tower
from app.planning import queries
from app.planning.models import Plan, PlanRoute
from app.work_orders import crews, routing
from app.work_orders.models import OrderItem, OrderState, WashCrew, WorkOrder
from app.work_orders.schemas import Waypoint, Weekday

CREW_WEEKS_SHOWN = 20
WEEK = timedelta(weeks=1)


@dataclass(frozen=True)
class Booking:
    path: str
    state: str
    title: str
    where: str
    towers: int
    strings: int
    stops: list[Waypoint]
    late_strings: int = 0


@dataclass(frozen=True)
class Calendar:
    weeks: list[list[date]]
    crews: dict[str, WashCrew | None]
    """By name. An order can name a crew that was never set up."""
    bookings: dict[tuple[str, date], list[Booking]]

    @property
    def span(self) -> timedelta:
        return WEEK * len(self.weeks)

    def is_off(self, name: str, day: date) -> bool:
        if (crew := self.crews[name]) is None:
            return False
        return list(Weekday)[day.weekday()] not in crew.weekdays or str(day) in crew.days_off


def _where(lines: Iterable[str]) -> str:
    first, *others = dict.fromkeys(lines)
    return f"{first} +{len(others)}" if others else first


def _towers(db: Session, order_ids: sa.Select[int]) -> dict[int, list[Tower]]:
    """Each string's tower, in working order, without loading the strings."""
    rows = sa.select(OrderItem.order_id, Tower).join(OrderItem.string).join(String.tower)
    rows = rows.where(OrderItem.order_id.in_(order_ids)).order_by(OrderItem.position)
    towers = defaultdict(list)
    for order_id, tower in db.execute(rows):
        towers[order_id].append(tower)
    return towers


def starting(
    db: Session, day: date, plan: Plan | None, today: date, weeks_shown: int = 0
) -> Calendar:
    """From the Monday before `day`: unless told, the more crews, the fewer weeks."""
    rows: dict[str, WashCrew | None] = {crew.name: crew for crew in crews.active(db)}
    count = weeks_shown or min(5, max(1, CREW_WEEKS_SHOWN // max(1, len(rows))))
    monday = day - timedelta(days=day.weekday())
    weeks = [
        [monday + WEEK * week + timedelta(days=at) for at in range(7)] for week in range(count)
    ]
    span, bookings = (monday, weeks[-1][-1]), defaultdict(list)
    orders = sa.select(WorkOrder).where(WorkOrder.state != OrderState.CANCELLED)
    orders = orders.where(WorkOrder.planned_on.between(*span))
    listed = _towers(db, orders.with_only_columns(WorkOrder.id))
    for order in db.scalars(orders.options(lazyload(WorkOrder.items)).order_by(WorkOrder.id)):
        towers = listed[order.id]
        bookings[order.crew, order.planned_on].append(
            Booking(
                f"/work-orders/{order.id}",
                "overdue" if order.is_overdue(today) else order.state,
                order.number,
                _where(tower.line.name for tower in towers),
                len(set(towers)),
                len(towers),
                [routing.waypoint(tower, []) for tower in dict.fromkeys(towers)],
            )
        )
    waiting = sa.select(PlanRoute).filter_by(plan_id=plan.id if plan else 0, order_id=None)
    routes = db.scalars(waiting.where(PlanRoute.day.between(*span))).all()
    stops = queries.waypoints(db, routes)
    for route in routes:
        where = _where(stop.line for stop in stops[route.id])
        sizes = (route.towers, route.strings, stops[route.id], route.late_strings)
        booking = Booking(f"/plan/routes/{route.id}", "proposed", "Proposed", where, *sizes)
        bookings[route.crew.name, route.day].append(booking)
    others = sorted({name for name, _ in bookings} - rows.keys())
    return Calendar(weeks, rows | dict.fromkeys(others), dict(bookings))
