"""Reads the site into a problem for the solver."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.calibration import advice
from app.conditions.models import Condition
from app.core import preferences
from app.planning import adjustments, weather_days
from app.planning.models import Adjustment, AdjustmentKind
from app.planning.schemas import PlanRules
from app.weather import service as weather
from app.work_orders import crews, outages, safety
from app.work_orders.models import OrderState, WorkOrder
from app.work_orders.schemas import CrewOut, Weekday, WorkRules
from app.work_orders.service import ON_ORDER
from ml.grading.assessment import HazardKind
from ml.planning.problem import (
    Costs,
    CrewProfile,
    OutagePeriod,
    PlanningProblem,
    TowerPoint,
    WashTask,
)
from ml.planning.surveys import InspectionRequest, InspectionRequests

MOST_INSPECTIONS = 20_000


class Known(NamedTuple):
    """What a plan remembers of a string, named as in `PlanItem`."""

    string_id: int
    risk: float
    due_on: date | None
    evidence_at: datetime | None
    last_washed_at: datetime | None
    hazard: HazardKind | None
    circuit_id: int | None
    awaits_approval: bool


@dataclass(frozen=True)
class Inputs:
    problem: PlanningProblem
    requests: InspectionRequests
    known: dict[int, Known]
    excluded: list[int]
    basis: dict[str, str]


def in_service(*columns: sa.SQLColumnExpression[Any]) -> sa.Select[*tuple[Any, ...]]:
    joined = sa.select(*columns).select_from(Condition).join(Condition.string)
    return joined.where(String.retired_at.is_(None))


def gather(db: Session, first_day: date, last_day: date) -> Inputs:
    rules, stations = preferences.load(db, PlanRules), weather.stations_of(db)
    tasks, known, excluded = _tasks(db, first_day, last_day, rules)
    towers = sa.select(Tower.id, Tower.latitude, Tower.longitude, Tower.line_id)
    along_lines = db.execute(towers.order_by(Tower.line_id, Tower.name_key))
    windows = outages.between(db, first_day, last_day)
    problem = PlanningProblem(
        first_day,
        last_day,
        [TowerPoint(*tower, position) for position, tower in enumerate(along_lines)],
        tasks,
        _crews(db, first_day, last_day),
        [OutagePeriod(each.circuit_id, each.first_day, each.last_day) for each in windows],
        weather_days.by_tower(stations, weather_days.no_washing(db, first_day, last_day)),
        Costs(**rules.model_dump(exclude={"inspected_towers_per_day", "swabs_per_day"})),
    )
    ordered = ON_ORDER.add_columns(WorkOrder.planned_on).join(WorkOrder)
    requests = InspectionRequests(
        _inspections(db, last_day),
        _swabs(db, first_day),
        rules.inspected_towers_per_day,
        rules.swabs_per_day,
        weather_days.by_tower(stations, weather_days.no_flying(db, first_day, last_day)),
        dict(db.execute(ordered).all()),
    )
    return Inputs(problem, requests, known, excluded, basis(db, first_day, last_day))


def _tasks(
    db: Session, first_day: date, last_day: date, rules: PlanRules
) -> tuple[list[WashTask], dict[int, Known], list[int]]:
    standing = adjustments.standing(first_day)
    told = {each.string_id: each for each in db.scalars(standing)}
    pinned = standing.with_only_columns(Adjustment.string_id).where(
        Adjustment.kind == AdjustmentKind.PIN,
        sa.func.coalesce(Adjustment.day, first_day) <= last_day,
    )
    soon = Condition.due_on <= last_day + timedelta(days=rules.bundle_days)
    columns = [getattr(Condition, name) for name in Known._fields[:-2]]
    rows = in_service(String.tower_id, *columns, String.circuit_id, safety.awaits_approval(db))
    rows = rows.where(sa.or_(soon, Condition.string_id.in_(pinned.correlate(None))))
    tasks, known, excluded = [], {}, []
    for tower_id, *values in db.execute(rows.where(Condition.string_id.not_in(ON_ORDER))):
        string = Known(*values)
        known[string.string_id] = string
        word, due_on = told.get(string.string_id), string.due_on or last_day
        if word and (word.kind is AdjustmentKind.EXCLUDE or (word.day or first_day) > last_day):
            excluded += [string.string_id] * (due_on <= last_day)
            continue
        pin = (word.day, word.crew_id) if word else (None, None)
        live = not string.awaits_approval
        tasks.append(
            WashTask(string.string_id, tower_id, due_on, string.risk, string.circuit_id, live, *pin)
        )
    return tasks, known, excluded


def taken_days(db: Session, first_day: date, last_day: date) -> set[tuple[int | None, date]]:
    """The crew days that already have an order."""
    taken = sa.select(WorkOrder.crew_id, WorkOrder.planned_on).where(
        WorkOrder.state != OrderState.CANCELLED, WorkOrder.planned_on.between(first_day, last_day)
    )
    return {(crew_id, day) for crew_id, day in db.execute(taken)}


def _crews(db: Session, first_day: date, last_day: date) -> list[CrewProfile]:
    taken = taken_days(db, first_day, last_day)
    return [
        CrewProfile(
            crew.id,
            crew.method,
            frozenset(at for at, day in enumerate(Weekday) if day in crew.weekdays),
            crew.strings_per_day,
            crew.hours_per_day,
            crew.speed_kmh,
            crew.latitude,
            crew.longitude,
            frozenset(map(date.fromisoformat, crew.days_off))
            | {day for crew_id, day in taken if crew_id == crew.id},
        )
        for crew in crews.active(db)
    ]


def _inspections(db: Session, last_day: date) -> list[InspectionRequest]:
    wanted = in_service(
        String.id, String.tower_id, String.circuit_id, Condition.inspect_worth, Condition.inspect_on
    ).where(Condition.inspect_on <= last_day)
    best = wanted.order_by(Condition.inspect_worth.desc(), String.id).limit(MOST_INSPECTIONS)
    return [InspectionRequest(*row) for row in db.execute(best)]


def _swabs(db: Session, first_day: date) -> list[InspectionRequest]:
    worth = {each.string_id: each.worth for each in advice.swabs_worth_taking(db)}
    strings = sa.select(String.id, String.tower_id, String.circuit_id).where(String.id.in_(worth))
    return [
        InspectionRequest(*row, worth[row.id], first_day)
        for row in db.execute(strings.order_by(String.id))
    ]


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:16]


def basis(db: Session, first_day: date, last_day: date) -> dict[str, str]:
    """By what to tell a planner when it no longer matches."""
    shown = (CrewOut.model_validate(crew) for crew in crews.active(db))
    words = sa.select(
        Adjustment.string_id, Adjustment.kind, Adjustment.day, Adjustment.crew_id, Adjustment.until
    ).order_by(Adjustment.string_id)
    bad_days = weather_days.no_washing(db, first_day, last_day)
    windows = outages.between(db, first_day, last_day)
    return {
        "The crews have changed.": digest([c.model_dump(exclude={"has_feed"}) for c in shown]),
        "The outages have changed.": digest([(o.id, o.first_day, o.last_day) for o in windows]),
        "The pins or exclusions have changed.": digest([(*row,) for row in db.execute(words)]),
        "The wind or frost forecast has changed.": digest(
            sorted((station, sorted(days)) for station, days in bad_days.items())
        ),
        "The planning rules or live-washing limit have changed.": digest(
            [preferences.load(db, PlanRules), preferences.load(db, WorkRules).live_limit_mg_cm2]
        ),
    }
