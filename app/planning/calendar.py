"""Who goes where: orders and proposed routes, by crew and day."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session, lazyload

from app.assets.models import Line, String, Tower
from app.planning.models import Plan, PlanItem, PlanRoute
from app.work_orders import crews
from app.work_orders.models import OrderItem, OrderState, WashCrew, WorkOrder

CREW_WEEKS_SHOWN = 20
CREWS_SHOWN = 30
WEEK = timedelta(weeks=1)

Span = tuple[date, date]
Crews = dict[str, WashCrew | None]
"""By name. An order can name a crew that was never set up."""


class MapStop(NamedTuple):
    tower_id: int
    line: str
    tower: str
    latitude: float | None
    longitude: float | None


@dataclass(frozen=True)
class Booking:
    path: str
    state: str
    title: str
    where: str
    towers: int
    strings: int
    stops: list[MapStop]
    late_strings: int = 0


@dataclass(frozen=True)
class CrewCalendar:
    weeks: list[list[date]]
    crews: Crews
    bookings: dict[tuple[str, date], list[Booking]]
    page: int
    all_crews: int

    @property
    def has_next_page(self) -> bool:
        return self.page * CREWS_SHOWN < self.all_crews

    @property
    def span(self) -> timedelta:
        return WEEK * len(self.weeks)

    def is_off(self, name: str, day: date) -> bool:
        crew = self.crews[name]
        return crew is not None and crew.is_off(day)


def _where(lines: Iterable[str]) -> str:
    first, *others = dict.fromkeys(lines)
    return f"{first} +{len(others)}" if others else first


def _stops(db: Session, listed: sa.Select[*tuple[Any, ...]]) -> dict[int, list[MapStop]]:
    """Each string's tower, by the order or route that is selected."""
    placed = listed.add_columns(Tower.id, Line.name, Tower.name, Tower.latitude, Tower.longitude)
    stops = defaultdict(list)
    for row in db.execute(placed.join(String.tower).join(Tower.line)).all():
        stops[row[0]].append(MapStop._make(row[1:]))
    return stops


def _orders(span: Span) -> sa.Select[WorkOrder]:
    standing = sa.select(WorkOrder).where(WorkOrder.state != OrderState.CANCELLED)
    return standing.where(WorkOrder.planned_on.between(*span))


def _routes(span: Span, plan: Plan | None) -> sa.Select[PlanRoute]:
    waiting = sa.select(PlanRoute).filter_by(plan_id=plan.id if plan else 0, order_id=None)
    return waiting.where(PlanRoute.day.between(*span)).join(PlanRoute.crew)


def with_booked(db: Session, active: Iterable[WashCrew], span: Span, plan: Plan | None) -> Crews:
    """The crews in use, then any other that has work in the span."""
    rows: Crews = {crew.name: crew for crew in active}
    booked = sa.union(
        _orders(span).with_only_columns(WorkOrder.crew),
        _routes(span, plan).with_only_columns(WashCrew.name, maintain_column_froms=True),
    )
    return rows | dict.fromkeys(sorted(set(db.scalars(booked)) - rows.keys()))


def bookings(
    db: Session, span: Span, names: Collection[str], plan: Plan | None, today: date
) -> dict[tuple[str, date], list[Booking]]:
    """By crew and day."""
    found = defaultdict(list)
    orders = _orders(span).where(WorkOrder.crew.in_(names))
    listed = sa.select(OrderItem.order_id).join(OrderItem.string).order_by(OrderItem.position)
    stops = _stops(db, listed.where(OrderItem.order_id.in_(orders.with_only_columns(WorkOrder.id))))
    for order in db.scalars(orders.options(lazyload(WorkOrder.items)).order_by(WorkOrder.id)):
        towers = list(dict.fromkeys(stops[order.id]))
        found[order.crew, order.planned_on].append(
            Booking(
                f"/work-orders/{order.id}",
                "overdue" if order.is_overdue(today) else order.state,
                order.number,
                _where(stop.line for stop in towers),
                len(towers),
                len(stops[order.id]),
                towers,
            )
        )
    routes = db.scalars(_routes(span, plan).where(WashCrew.name.in_(names))).all()
    listed_too = sa.select(PlanItem.route_id).join(String, String.id == PlanItem.string_id)
    on_routes = PlanItem.route_id.in_([route.id for route in routes])
    stops = _stops(db, listed_too.where(on_routes).order_by(PlanItem.position))
    for route in routes:
        towers = [stop for stop, _ in groupby(stops[route.id])]
        where = _where(stop.line for stop in towers)
        sizes = (route.towers, route.strings, towers, route.late_strings)
        booking = Booking(f"/plan/routes/{route.id}", "proposed", "Proposed", where, *sizes)
        found[route.crew.name, route.day].append(booking)
    return dict(found)


def starting(db: Session, day: date, plan: Plan | None, today: date, page: int) -> CrewCalendar:
    """From the Monday before `day`: the more crews, the fewer weeks, and then the more pages."""
    active = crews.active(db)
    count = min(5, max(1, CREW_WEEKS_SHOWN // max(1, len(active))))
    monday = day - timedelta(days=day.weekday())
    weeks = [
        [monday + WEEK * week + timedelta(days=at) for at in range(7)] for week in range(count)
    ]
    span = monday, weeks[-1][-1]
    every = with_booked(db, active, span, plan)
    page = max(1, min(page, math.ceil(len(every) / CREWS_SHOWN)))
    shown = dict(islice(every.items(), (page - 1) * CREWS_SHOWN, page * CREWS_SHOWN))
    return CrewCalendar(weeks, shown, bookings(db, span, shown, plan, today), page, len(every))
