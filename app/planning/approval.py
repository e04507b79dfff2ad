"""Turns a plan's routes into work orders."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.core import audit, clock, events, formats, preferences
from app.core.database import lock
from app.core.errors import ConflictError
from app.planning import inputs, plans, staleness
from app.planning.models import PlanItem, PlanRoute, PlanState, PlanSurvey
from app.planning.schemas import Approved, PlanApproval
from app.planning.solver.surveys import SurveyKind
from app.work_orders import safety
from app.work_orders import service as orders
from app.work_orders.models import OrderItem
from app.work_orders.schemas import OrderIn


def approve(db: Session, plan_id: int, typed: PlanApproval) -> Approved:
    """A stale plan needs the token of its changes. Even then, nothing unsafe is ordered."""
    lock(db, "plans")
    lock(db, "orders")
    plan = plans.solved(db, plan_id)
    waiting = sa.select(PlanRoute).filter_by(plan_id=plan_id, order_id=None)
    chosen = waiting.where(PlanRoute.day <= (typed.through or plan.last_day))
    if typed.route_ids:
        chosen = chosen.where(PlanRoute.id.in_(typed.route_ids))
    routes = db.scalars(chosen.order_by(PlanRoute.day, PlanRoute.id)).all()
    if not routes:
        raise ConflictError("These days are approved already, or have no work in them.")
    changes = staleness.changes(db, plan)
    if changes.token and changes.token != typed.despite:
        raise ConflictError(
            f"This plan is out of date. {' '.join(changes.sentences)} "
            "Plan again, or look at its changes and approve it despite them."
        )
    zone, taken = preferences.site_zone(db), inputs.taken_days(db, plan.first_day, plan.last_day)
    withheld: list[str] = []
    for route in routes:
        crew = route.crew
        if route.day < clock.today(zone) or (crew.id, route.day) in taken or not crew.active:
            withheld.append(f"{crew.name} is no longer free on {formats.day(route.day, zone)}.")
        else:
            withheld += _order(db, route, typed.draft)
    order_ids = [route.order_id for route in routes if route.order_id]
    if db.scalar(waiting.limit(1)) is None:
        plan.state = PlanState.APPROVED
    despite = changes.sentences or None
    audit.record(db, "approved a plan", f"plan {plan_id}", orders=len(order_ids), despite=despite)
    events.publish(db, "plan.approved", plan_id=plan_id, order_ids=order_ids)
    return Approved(order_ids=order_ids, withheld=withheld)


def _order(db: Session, route: PlanRoute, draft: bool) -> list[str]:
    """Gives what it had to leave off."""
    on_route = sa.select(PlanItem).filter_by(route_id=route.id).order_by(PlanItem.position)
    items = db.scalars(on_route).all()
    strings: dict[int, String] = {item.string_id: item.condition.string for item in items}
    refused = safety.objections(db, list(strings.values()), route.crew.method, route.day)
    ordered = db.scalars(orders.ON_ORDER.where(OrderItem.string_id.in_(strings)))
    refused |= dict.fromkeys(ordered, "It is on another order.")
    refused |= {item.string_id: "It has been washed since." for item in items if _washed(item)}
    if ids := [string_id for string_id in strings if string_id not in refused]:
        typed = OrderIn(crew=route.crew.name, planned_on=route.day, string_ids=ids, draft=draft)
        order = orders.create(db, typed, routed=True)
        route.order_id = order.id
        swabs = sa.select(PlanSurvey.string_id).filter_by(kind=SurveyKind.SWAB, day=route.day)
        to_swab = set(db.scalars(swabs.filter_by(plan_id=route.plan_id)))
        for item in order.items:
            item.swab_first = item.string_id in to_swab
    return [f"{strings[string_id].label}: {why}" for string_id, why in refused.items()]


def _washed(item: PlanItem) -> bool:
    now, then = item.condition.last_washed_at, item.last_washed_at
    return now is not None and (then is None or now > then)
