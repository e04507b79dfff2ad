"""Asking for a plan, and keeping the solver's answer."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import audit, clock, jobs, preferences
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.jobs import Job, Lane
from app.core.orm import fetch
from app.planning.inputs import Inputs
from app.planning.models import Plan, PlanItem, PlanRoute, PlanState, PlanSurvey
from app.planning.schemas import ComparisonIn, PlanIn, PlanSummary
from app.work_orders import crews
from ml.planning.problem import CrewRoute, Obstacle, Schedule
from ml.planning.surveys import Survey

PLAN_JOB = "make_plan"
COMPARE_JOB = "compare_crews"
SOLVED = (PlanState.PROPOSED, PlanState.APPROVED)


def latest(db: Session) -> Plan | None:
    return db.scalar(sa.select(Plan).order_by(Plan.id.desc()).limit(1))


def request(db: Session, typed: PlanIn) -> Plan:
    """Supersedes every earlier plan. Orders already made from them stand."""
    lock(db, "plans")
    today = clock.today(preferences.site_zone(db))
    first_day = typed.first_day or today
    if not today <= first_day <= today + timedelta(days=366):
        raise FieldError("first_day", "A plan starts today, or within a year.")
    earlier = sa.update(Plan).where(Plan.state.not_in([PlanState.FAILED, PlanState.SUPERSEDED]))
    db.execute(earlier.values(state=PlanState.SUPERSEDED))
    plan = Plan(
        state=PlanState.QUEUED,
        first_day=first_day,
        last_day=first_day + timedelta(days=typed.days - 1),
        created_by=actor_of(db),
    )
    db.add(plan)
    db.flush()
    plan.job_id = _enqueue(db, PLAN_JOB, {"plan_id": plan.id})
    audit.record(db, "asked for a plan", f"plan {plan.id}", first_day=first_day, days=typed.days)
    return plan


def replan(db: Session) -> Plan:
    """Over as many days as the latest plan."""
    if (last := latest(db)) is None:
        return request(db, PlanIn())
    first_day = max(last.first_day, clock.today(preferences.site_zone(db)))
    return request(db, PlanIn(first_day=first_day, days=(last.last_day - last.first_day).days + 1))


def _enqueue(db: Session, kind: str, payload: dict[str, Any]) -> int:
    job = jobs.enqueue(db, kind, payload, Lane.HEAVY)
    db.flush()
    return job.id


def solved(db: Session, plan_id: int) -> Plan:
    plan = fetch(db, Plan, plan_id)
    if plan.state is PlanState.SUPERSEDED:
        raise ConflictError(f"A newer plan has replaced plan {plan_id}. Look at that one.")
    if plan.state not in SOLVED:
        raise ConflictError(plan.message or f"Plan {plan_id} is still being worked out.")
    return plan


def request_comparison(db: Session, plan_id: int, typed: ComparisonIn) -> Plan:
    lock(db, "plans")
    plan = solved(db, plan_id)
    crew = next((crew for crew in crews.active(db) if crew.id == typed.crew_id), None)
    if crew is None:
        raise FieldError("crew_id", "Choose a crew that is in use.")
    payload = {"plan_id": plan_id, "crew_id": crew.id, "crew": crew.name}
    plan.comparison, plan.comparison_job_id = None, _enqueue(db, COMPARE_JOB, payload)
    return plan


def of_job(db: Session, job: Job) -> Plan | None:
    """None once a newer plan or comparison has taken the job's place."""
    lock(db, "plans")
    plan = fetch(db, Plan, job.payload["plan_id"], lock=True)
    wanted = job.id in (plan.job_id, plan.comparison_job_id)
    return plan if wanted and plan.state is not PlanState.SUPERSEDED else None


def _string_ids(route: CrewRoute) -> list[int]:
    return [string_id for call in route.calls for string_id in call.string_ids]


def _late(inputs: Inputs, route: CrewRoute) -> int:
    due = (inputs.known[string_id].due_on for string_id in _string_ids(route))
    return sum(due_on is not None and due_on < route.day for due_on in due)


def _left_out(inputs: Inputs, schedule: Schedule) -> list[tuple[int, Obstacle]]:
    left = [(each.string_id, each.obstacle) for each in schedule.leftovers]
    left += inputs.set_aside.items()
    return sorted(left, key=lambda pair: (-inputs.known[pair[0]].risk, pair[0]))


def summarise(inputs: Inputs, schedule: Schedule) -> PlanSummary:
    left = _left_out(inputs, schedule)
    return PlanSummary(
        strings=sum(len(_string_ids(route)) for route in schedule.routes),
        crew_days=len(schedule.routes),
        travel_km=sum(route.travel_km for route in schedule.routes),
        late_strings=sum(_late(inputs, route) for route in schedule.routes),
        left_out=len(left),
        left_out_risk=sum(inputs.known[string_id].risk for string_id, _ in left),
    )


def store(
    db: Session, plan: Plan, inputs: Inputs, schedule: Schedule, surveys: Sequence[Survey]
) -> None:
    for table in (PlanItem, PlanSurvey, PlanRoute):
        db.execute(sa.delete(table))
    rows = [
        PlanRoute(
            plan_id=plan.id,
            crew_id=route.crew_id,
            day=route.day,
            towers=len({call.tower_id for call in route.calls}),
            strings=len(_string_ids(route)),
            late_strings=_late(inputs, route),
            travel_km=route.travel_km,
            minutes=route.minutes,
        )
        for route in schedule.routes
    ]
    db.add_all(rows)
    db.flush()
    fates: list[tuple[int, int | None, Obstacle | None]] = [
        (string_id, row.id, None)
        for route, row in zip(schedule.routes, rows, strict=True)
        for string_id in _string_ids(route)
    ]
    fates += [(string_id, None, obstacle) for string_id, obstacle in _left_out(inputs, schedule)]
    items = [
        inputs.known[string_id]._asdict() | {"route_id": route_id, "obstacle": obstacle}
        for string_id, route_id, obstacle in fates
    ]
    in_turn = sorted(surveys, key=lambda each: (each.day is None, each.day, -each.worth))
    trips: list[dict[str, Any]] = [
        {"kind": each.kind, "string_id": each.string_id, "worth": each.worth, "day": each.day}
        for each in in_turn
    ]
    for listing, values in ((PlanItem, items), (PlanSurvey, trips)):
        if values:
            placed = [row | {"plan_id": plan.id, "position": at} for at, row in enumerate(values)]
            db.connection().execute(sa.insert(listing), placed)
    plan.state, plan.basis = PlanState.PROPOSED, inputs.basis
    plan.summary = summarise(inputs, schedule).model_dump()
