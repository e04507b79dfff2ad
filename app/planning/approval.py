"""Turns a plan's routes into work orders."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.assets.models import String
from app.core import audit, clock, formats, long_jobs, preferences
from app.core.database import lock
from app.core.errors import ConflictError
from app.core.jobs import Job
from app.core.orm import fetch
from app.planning import inputs, plans, staleness
from app.planning.models import Plan, PlanItem, PlanRoute, PlanState, PlanSurvey
from app.planning.schemas import Approved, PlanApproval
from app.work_orders import bad_weather, holds
from app.work_orders import service as orders
from app.work_orders.holds import WorkTerms
from app.work_orders.models import OrderItem
from app.work_orders.schemas import OrderIn
from ml.planning.surveys import SurveyKind

JOB = "approve_plan"
ROUTES_AT_ONCE = 25
"""A page leaves more than this to a job, which orders this many in each transaction."""


class Granted(BaseModel):
    """An approval that has been checked. Its routes are still to order."""

    plan_id: int
    route_ids: list[int]
    draft: bool
    despite: list[str]


def grant(db: Session, plan_id: int, typed: PlanApproval) -> Granted:
    """A stale plan needs the token of its changes. Even then, nothing unsafe is ordered."""
    _lock(db)
    plan = plans.solved(db, plan_id)
    chosen = _waiting(plan_id).where(PlanRoute.day <= (typed.through or plan.last_day))
    if typed.route_ids:
        chosen = chosen.where(PlanRoute.id.in_(typed.route_ids))
    if not (route_ids := db.scalars(chosen.with_only_columns(PlanRoute.id)).all()):
        raise ConflictError("These days are approved already, or have no work in them.")
    changes = staleness.changes(db, plan)
    if changes.token and changes.token != typed.despite:
        raise ConflictError(
            f"This plan is out of date. {' '.join(changes.sentences)} "
            "Plan again, or look at its changes and approve it despite them."
        )
    return Granted(
        plan_id=plan_id, route_ids=[*route_ids], draft=typed.draft, despite=changes.sentences
    )


def carry_out(db: Session, granted: Granted) -> Approved:
    done = _order_routes(db, granted, granted.route_ids)
    _record(db, granted, done)
    return done


def start(db: Session, granted: Granted) -> Job:
    job = long_jobs.start(db, JOB, granted.model_dump() | {"tried": 0})
    job.result = Approved(order_ids=[], withheld=[]).model_dump()
    return job


def share_done(job: Job) -> float:
    return float(job.payload["tried"] / len(job.payload["route_ids"]))


def advance(db: Session, job_id: int) -> None:
    """Order the next few routes. The job keeps its place in this transaction, so none is redone."""
    job = fetch(db, Job, job_id, lock=True)
    granted, first = Granted.model_validate(job.payload), job.payload["tried"]
    done, last = Approved.model_validate(job.result), first + ROUTES_AT_ONCE
    if first >= len(granted.route_ids):
        return
    _lock(db)
    if fetch(db, Plan, granted.plan_id).state in plans.SOLVED:
        more = _order_routes(db, granted, granted.route_ids[first:last])
        done.order_ids += more.order_ids
        done.withheld += more.withheld
    else:
        last = len(granted.route_ids)
        left = formats.count(last - first, "crew day")
        done.withheld.insert(0, f"A newer plan has replaced this one, with {left} still to order.")
    job.payload, job.result = job.payload | {"tried": last}, done.model_dump()
    if last >= len(granted.route_ids):
        _record(db, granted, done)


def _lock(db: Session) -> None:
    lock(db, "plans")
    lock(db, "orders")


def _waiting(plan_id: int) -> sa.Select[PlanRoute]:
    waiting = sa.select(PlanRoute).filter_by(plan_id=plan_id, order_id=None)
    return waiting.order_by(PlanRoute.day, PlanRoute.id)


def _order_routes(db: Session, granted: Granted, route_ids: Sequence[int]) -> Approved:
    routes = db.scalars(_waiting(granted.plan_id).where(PlanRoute.id.in_(route_ids))).all()
    zone, withheld = preferences.site_zone(db), list[str]()
    taken = inputs.taken_days(db, routes[0].day, routes[-1].day) if routes else set()
    for route in routes:
        crew = route.crew
        is_free = crew.active and not crew.is_off(route.day) and (crew.id, route.day) not in taken
        if route.day < clock.today(zone) or not is_free:
            withheld.append(f"{crew.name} is no longer free on {formats.day(route.day, zone)}.")
        else:
            withheld += _order(db, route, granted.draft)
    return Approved(order_ids=[r.order_id for r in routes if r.order_id], withheld=withheld)


def _record(db: Session, granted: Granted, done: Approved) -> None:
    plan = fetch(db, Plan, granted.plan_id)
    if plan.state in plans.SOLVED and db.scalar(_waiting(plan.id).limit(1)) is None:
        plan.state = PlanState.APPROVED
    told = {"orders": len(done.order_ids), "despite": granted.despite or None}
    audit.record(db, "approved a plan", f"plan {plan.id}", **told)


def _order(db: Session, route: PlanRoute, draft: bool) -> list[str]:
    """Gives what it had to leave off."""
    on_route = sa.select(PlanItem).filter_by(route_id=route.id).order_by(PlanItem.position)
    items = db.scalars(on_route).all()
    strings: dict[int, String] = {item.string_id: item.condition.string for item in items}
    terms = WorkTerms(route.crew.method, route.crew.cleaning_method, route.day)
    towers = {string.tower_id for string in strings.values()}
    stopped = bad_weather.at_towers(db, towers, terms.method, route.day)
    refused = {s.id: stopped[s.tower_id] for s in strings.values() if s.tower_id in stopped}
    refused |= holds.objections(db, strings.values(), terms)
    ordered = db.scalars(orders.ON_ORDER.where(OrderItem.string_id.in_(strings)))
    refused |= dict.fromkeys(ordered, "It is on another order.")
    refused |= {item.string_id: "It has been washed since." for item in items if _washed(item)}
    if ids := [string_id for string_id in strings if string_id not in refused]:
        typed = OrderIn(crew=route.crew.name, planned_on=route.day, string_ids=ids, draft=draft)
        order = orders.create(db, typed, planned=True)
        route.order_id = order.id
        swabs = sa.select(PlanSurvey.string_id).filter_by(kind=SurveyKind.SWAB, day=route.day)
        to_swab = set(db.scalars(swabs.filter_by(plan_id=route.plan_id)))
        for item in order.items:
            item.swab_first = item.string_id in to_swab
    return [f"{strings[string_id].label}: {why}" for string_id, why in refused.items()]


def _washed(item: PlanItem) -> bool:
    now, then = item.condition.last_washed_at, item.last_washed_at
    return now is not None and (then is None or now > then)
