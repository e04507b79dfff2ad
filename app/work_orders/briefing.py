"""An order as its crew needs it, tower by tower. Pages, phones and print all show this.

It is worked out afresh each time, so a flashover or a cancelled outage shows on an issued order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower, Wash
from app.conditions import outlook
from app.conditions.outlook import WashCheck
from app.core import clock, formats, preferences
from app.work_orders import routing, safety
from app.work_orders.models import OrderItem, WorkOrder
from app.work_orders.schemas import StopOut, TaskOut, WorkRules
from ml.forecast.inspections import Outcome as Effect
from ml.planning.methods import WashMethod

RESULTS = {
    Effect.UNCHECKED: "No inspection has checked it.",
    Effect.WORKED: "The wash worked.",
    Effect.UNCLEAR: "Its effect is unclear.",
    Effect.FAILED: "Still dirty.",
}


@dataclass(frozen=True)
class BriefingTask:
    item: OrderItem
    hold: str | None
    """Why it must not be washed as ordered."""
    remark: str | None
    result: str | None
    """What a later inspection says of the wash."""


@dataclass(frozen=True)
class BriefingStop:
    tower: Tower
    tasks: list[BriefingTask]
    still_live: list[str]


@dataclass(frozen=True)
class Briefing:
    order: WorkOrder
    stops: list[BriefingStop]
    isolated: list[str]
    limits: list[str]

    @property
    def tasks(self) -> list[BriefingTask]:
        return [task for stop in self.stops for task in stop.tasks]

    @property
    def holds(self) -> int:
        return sum(task.hold is not None for task in self.tasks)

    def route(self) -> list[StopOut]:
        return [
            StopOut(
                **dict(routing.waypoint(stop.tower, [t.item.string_id for t in stop.tasks])),
                tasks=[TaskOut(string_id=t.item.string_id, **vars(t)) for t in stop.tasks],
                still_live=stop.still_live,
            )
            for stop in self.stops
        ]


def of(db: Session, order: WorkOrder) -> Briefing:
    # An overdue order would be worked today, when its outage may be over.
    today = clock.today(preferences.site_zone(db))
    day = max(order.planned_on, today) if order.is_open else order.planned_on
    waiting = [item.string for item in order.items if item.held]
    holds = safety.objections(db, waiting, order.method, day)
    remarks, results = _remarks(db, order, waiting), _results(db, order)
    isolated, live = set[int](), dict[int, list[str]]()
    if order.method is WashMethod.DEAD:
        ordered = {item.string.circuit_id for item in order.items}
        isolated = {each for each in safety.isolated_circuits(db, day) if each in ordered}
        live = _still_live(db, order, isolated)
    stops = [
        BriefingStop(
            tower,
            [
                BriefingTask(
                    item, *(told.get(item.string_id) for told in (holds, remarks, results))
                )
                for item in items
            ],
            live.get(tower.id, []),
        )
        for tower, items in groupby(order.items, key=lambda item: item.string.tower)
    ]
    circuits = dict.fromkeys(
        f"{string.tower.line.name} circuit {string.circuit.name}"
        for string in (item.string for item in order.items)
        if string.circuit and string.circuit_id in isolated
    )
    return Briefing(order, stops, list(circuits), _limits(db, order))


def _still_live(db: Session, order: WorkOrder, isolated: set[int]) -> dict[int, list[str]]:
    """Whatever is not isolated for this order, another crew's outage included."""
    towers = {item.string.tower_id for item in order.items}
    around = sa.select(String).where(String.tower_id.in_(towers), String.retired_at.is_(None))
    live: dict[int, list[str]] = {}
    for string in db.scalars(around.order_by(String.name_key)):
        if string.circuit_id not in isolated:
            circuit = f"circuit {string.circuit.name}" if string.circuit else "circuit unknown"
            live.setdefault(string.tower_id, []).append(f"{string.name} ({circuit})")
    return live


def _remarks(db: Session, order: WorkOrder, waiting: Sequence[String]) -> dict[int, str]:
    ids, zone = [string.id for string in waiting], preferences.site_zone(db)
    said: list[tuple[int, str]] = []
    if order.method is None:
        said += [(id_, f"Dead wash only. {why}") for id_, why in safety.unapproved(db, ids).items()]
    if order.method is not WashMethod.DEAD:
        given = safety.approvals(db, ids).items()
        said += [(id_, f"Live washing approved by {a.engineer}: {a.why}") for id_, a in given]
    said += [
        (i.string_id, "Swab it before washing.") for i in order.items if i.swab_first and i.held
    ]
    since = sa.select(Wash.string_id, sa.func.max(Wash.washed_at)).group_by(Wash.string_id)
    since = since.where(Wash.string_id.in_(ids), Wash.created_at > order.created_at)
    for string_id, washed_at in db.execute(since.where(Wash.voided_at.is_(None))):
        when = formats.day(washed_at, zone)
        said.append((string_id, f"A wash on {when} has been recorded since this order was made."))
    shared = _shared_towers(db, order)
    said += [(each.id, shared[each.tower_id]) for each in waiting if each.tower_id in shared]
    remarks: dict[int, str] = {}
    for string_id, sentence in said:
        remarks[string_id] = f"{remarks.get(string_id, '')} {sentence}".strip()
    return remarks


def _shared_towers(db: Session, order: WorkOrder) -> dict[int, str]:
    """One crew may be climbing a tower while another comes to wash its other circuit."""
    others = (
        sa.select(String.tower_id, WorkOrder.crew)
        .select_from(OrderItem)
        .join(OrderItem.string)
        .join(WorkOrder, WorkOrder.id == OrderItem.order_id)
        .where(OrderItem.held, WorkOrder.planned_on == order.planned_on)
        .where(WorkOrder.crew != order.crew)
        .where(String.tower_id.in_({item.string.tower_id for item in order.items}))
    )
    return {
        tower_id: f"{crew} is at this tower on the same day. Agree times with them."
        for tower_id, crew in db.execute(others)
    }


def wash_result(check: WashCheck, zone: ZoneInfo) -> str:
    if check.inspected_at is None:
        return RESULTS[check.outcome]
    before, after = map(formats.esdd, (check.esdd_before_mg_cm2, check.esdd_after_mg_cm2))
    change = f"{before} before, {after}" if check.esdd_before_mg_cm2 else after
    caveat = "" if check.trusted else " (provisional)"
    when = formats.day(check.inspected_at, zone)
    return f"{RESULTS[check.outcome]} ESDD {change} on {when}{caveat}."


def _results(db: Session, order: WorkOrder) -> dict[int, str]:
    if not (ids := [item.wash_id for item in order.items if item.wash_id]):
        return {}
    washes, zone = (
        db.scalars(sa.select(Wash).where(Wash.id.in_(ids))).all(),
        preferences.site_zone(db),
    )
    checks = outlook.check_washes(db, {wash.string_id: wash.washed_at for wash in washes})
    return {
        wash.string_id: f"This wash was voided: {wash.void_reason}"
        if wash.voided_at
        else wash_result(checks[wash.string_id], zone)
        for wash in washes
    }


def _limits(db: Session, order: WorkOrder) -> list[str]:
    rules = preferences.load(db, WorkRules)
    limits = [
        ("Wind at most {} m/s", rules.max_wind_m_s),
        ("Air at least {} °C", rules.min_temperature_c),
    ]
    if order.method is not WashMethod.DEAD:
        limits.append(("Water resistivity at least {} Ω·cm", rules.min_resistivity_ohm_cm))
        limits.append(("Nozzle at least {} m from the conductor", rules.min_nozzle_distance_m))
    return [text.format(formats.number(value)) for text, value in limits if value is not None]
