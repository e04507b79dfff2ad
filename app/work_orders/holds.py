"""Why a string must not be washed as an order says: on its day, or at the time of a wash."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.core import clock, formats, preferences
from app.hazards.models import Hazard
from app.work_orders import circuits, live_rules, outages, safety
from app.work_orders.models import (
    CleaningMethod,
    FieldEntry,
    OrderItem,
    WorkOrder,
)
from app.work_orders.outages import DeadSpan
from app.work_orders.schemas import LiveRules
from ml.grading.assessment import HazardKind
from ml.planning.methods import WashMethod


@dataclass(frozen=True)
class WorkTerms:
    """How and when strings are to be washed."""

    method: WashMethod | None
    cleaning_method: CleaningMethod | None
    day: date
    resistivity_ohm_cm: float | None = None

    @classmethod
    def of(cls, order: WorkOrder, today: date | None = None) -> "WorkTerms":
        """Given `today`, an overdue order is to be worked then, when its outage may be over."""
        day = max(order.planned_on, today) if today and order.is_open else order.planned_on
        return cls(order.method, order.cleaning_method, day, order.resistivity_ohm_cm)


class Restrictions:
    """What bears on some strings from a day on, read once. With `at`, as it stood at that time."""

    def __init__(
        self,
        db: Session,
        strings: Collection[String],
        since: date,
        at: datetime | None = None,
        ids: sa.Select[int] | None = None,
    ) -> None:
        """`ids` selects the same strings, where they may be too many to list in a query."""
        self.at, self.zone = at, preferences.site_zone(db)
        self.rules = preferences.load(db, LiveRules)
        self.unapproved = safety.unapproved(db, [s.id for s in strings] if ids is None else ids, at)
        self._spans = outages.dead_spans(db, {string.circuit_id for string in strings}, since, at)

    def spans_on(self, circuit_id: int | None, day: date) -> list[DeadSpan]:
        start, end = (clock.start_of(day + timedelta(days), self.zone) for days in (0, 1))
        return [s for s in self._spans.get(circuit_id, []) if s.start < end and s.end > start]

    def _while_live(self, string: String, day: date) -> str | None:
        if string.circuit is None:
            return "Its circuit is not in the register, so it counts as live."
        name, spans = f"Circuit {string.circuit.name}", self.spans_on(string.circuit_id, day)
        if self.at:
            is_dead = any(span.start <= self.at <= span.end for span in spans)
            return None if is_dead else f"{name} had no outage at that time, so it counted as live."
        if not spans:
            return f"{name} has no outage on {formats.day(day, self.zone)}, so it is live."
        if day == clock.today(self.zone) and spans[-1].end <= clock.now():
            end = circuits.end_text(spans[-1], self.zone)
            return f"{name} is live. Its outage lasted until {end}."
        return None

    def _objection(self, string: String, terms: WorkTerms) -> str | None:
        if string.retired_at:
            return "It is retired."
        if terms.method is WashMethod.DEAD:
            return self._while_live(string, terms.day)
        rows = live_rules.rows_for(self.rules, string.voltage_kv, terms.cleaning_method)
        by_rule = live_rules.objection(rows, string, terms.resistivity_ohm_cm)
        why = self.unapproved.get(string.id) or by_rule
        if why is None or terms.method is WashMethod.LIVE:
            return why
        # With no method stated, whatever is washed outside an outage is washed live.
        live = self._while_live(string, terms.day)
        return live and f"{why} {live}"

    def objections(self, strings: Collection[String], terms: WorkTerms) -> dict[int, str]:
        """By string id."""
        return {each.id: why for each in strings if (why := self._objection(each, terms))}


def objections(db: Session, strings: Collection[String], terms: WorkTerms) -> dict[int, str]:
    """To ordering the work. With no method stated, an outage may yet be arranged for it."""
    strings = strings if terms.method else [each for each in strings if each.retired_at]
    return Restrictions(db, strings, terms.day).objections(strings, terms)


def breaches(
    db: Session, order: WorkOrder, strings: Collection[String], at: datetime
) -> dict[int, str]:
    """The holds that washing these strings at that time went against, known to the crew or not."""
    day = at.astimezone(preferences.site_zone(db)).date()
    terms = WorkTerms(order.method, order.cleaning_method, day, order.resistivity_ohm_cm)
    return Restrictions(db, strings, day, at).objections(strings, terms)


@dataclass(frozen=True)
class TowerHazard:
    string: String
    kind: HazardKind
    at: datetime


def _listed(orders: Sequence[WorkOrder]) -> sa.Select[int]:
    return sa.select(OrderItem.string_id).where(OrderItem.order_id.in_([o.id for o in orders]))


def tower_hazards(db: Session, orders: Sequence[WorkOrder]) -> dict[int, list[TowerHazard]]:
    """By tower: what holds any of its strings, ordered or not. Spray drifts to other phases."""
    towers = sa.select(String.tower_id).where(String.id.in_(_listed(orders))).correlate(None)
    latest = (
        safety.holding()
        .add_columns(sa.func.max(Hazard.at).label("at"))
        .where(Hazard.string_id.in_(sa.select(String.id).where(String.tower_id.in_(towers))))
        .group_by(Hazard.string_id, Hazard.kind)
        .subquery()
    )
    rows = sa.select(String, latest.c.kind, latest.c.at).join(
        latest, latest.c.string_id == String.id
    )
    rows = rows.where(String.retired_at.is_(None)).order_by(String.name_key, latest.c.kind)
    found = defaultdict(list)
    for string, kind, at in db.execute(rows):
        found[string.tower_id].append(TowerHazard(string, kind, at))
    return dict(found)


@dataclass(frozen=True)
class OrderFlags:
    """What must stand out beside an order's state."""

    holds: int
    flashover_nearby: bool
    """On a string of its towers that is not among its holds."""
    breached: bool


def flags(db: Session, orders: Sequence[WorkOrder]) -> dict[int, OrderFlags]:
    """By order id, in the same few queries however many there are."""
    today, in_hand = clock.today(preferences.site_zone(db)), [o for o in orders if o.is_open]
    waiting = {o.id: [item.string for item in o.waiting] for o in orders}
    strings = [string for each in waiting.values() for string in each]
    restrictions = Restrictions(db, strings, today, ids=_listed(in_hand))
    hazards = tower_hazards(db, in_hand)
    with_breach = sa.select(FieldEntry.order_id).where(FieldEntry.breach.is_not(None))
    breached = set(db.scalars(with_breach.where(FieldEntry.order_id.in_(waiting))))

    def of(order: WorkOrder) -> OrderFlags:
        held = restrictions.objections(waiting[order.id], WorkTerms.of(order, today))
        nearby = (each for string in waiting[order.id] for each in hazards.get(string.tower_id, []))
        flashed = any(h.kind is HazardKind.FLASHOVER and h.string.id not in held for h in nearby)
        return OrderFlags(len(held), flashed, order.id in breached)

    return {order.id: of(order) for order in orders}
