"""Reading a plan."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.core.jobs import Job, JobState
from app.core.paging import Listing, Page, Paging, page_of
from app.planning.models import Plan, PlanItem, PlanRoute, PlanSurvey
from app.planning.schemas import (
    Comparison,
    ComparisonOut,
    ItemQuery,
    PlanOut,
    RouteOut,
    RouteQuery,
    SurveyQuery,
)
from app.work_orders import routing
from app.work_orders.schemas import Waypoint
from ml.planning.problem import Obstacle


def described(db: Session, plan: Plan) -> PlanOut:
    job = db.get(Job, plan.job_id) if plan.job_id and not plan.summary else None
    progress = job.progress if job else float(plan.summary is not None)
    return PlanOut.model_validate(plan).model_copy(update={"progress": progress})


def history(db: Session, paging: Paging) -> Page[Plan]:
    return page_of(db, sa.select(Plan), [Plan.id], paging, descending=True)


def comparison(db: Session, plan: Plan) -> ComparisonOut:
    if plan.comparison:
        result = Comparison.model_validate(plan.comparison)
        return ComparisonOut(state=JobState.DONE, progress=1, error=None, result=result)
    if job := db.get(Job, plan.comparison_job_id or 0):
        return ComparisonOut(state=job.state, progress=job.progress, error=job.error, result=None)
    return ComparisonOut(state=None, progress=0, error=None, result=None)


def end_of_first_week(db: Session, plan: Plan) -> date | None:
    """Seven days from the first that is still to approve."""
    waiting = sa.select(sa.func.min(PlanRoute.day)).filter_by(plan_id=plan.id, order_id=None)
    first = db.scalar(waiting)
    return first and min(plan.last_day, first + timedelta(days=6))


def items(db: Session, plan: Plan, query: ItemQuery) -> Page[PlanItem]:
    found = sa.select(PlanItem).filter_by(plan_id=plan.id)
    if query.left_out is not None:
        routed = PlanItem.route_id.is_not(None)
        found = found.where(~routed if query.left_out else routed)
    if query.obstacle:
        found = found.filter_by(obstacle=query.obstacle)
    return page_of(db, found, [PlanItem.position], query)


def obstacles(db: Session, plan: Plan) -> dict[Obstacle | None, int]:
    counts = sa.select(PlanItem.obstacle, sa.func.count()).filter_by(plan_id=plan.id, route_id=None)
    return dict(db.execute(counts.group_by(PlanItem.obstacle).order_by(PlanItem.obstacle)).all())


def on_route(db: Session, route_id: int) -> list[tuple[Tower, list[PlanItem]]]:
    found = db.scalars(sa.select(PlanItem).filter_by(route_id=route_id).order_by(PlanItem.position))
    grouped = groupby(found, key=lambda item: item.condition.string.tower)
    return [(tower, list(together)) for tower, together in grouped]


def surveys(db: Session, plan: Plan, query: SurveyQuery) -> Page[PlanSurvey]:
    found = sa.select(PlanSurvey).filter_by(plan_id=plan.id)
    found = found.filter_by(kind=query.kind) if query.kind else found
    return page_of(db, found, [PlanSurvey.position], query)


def waypoints(db: Session, routes: Sequence[PlanRoute]) -> dict[int, list[Waypoint]]:
    """By route id, in driving order."""
    rows = db.execute(
        sa.select(PlanItem.route_id, Tower, PlanItem.string_id)
        .join(String, String.id == PlanItem.string_id)
        .join(Tower, Tower.id == String.tower_id)
        .where(PlanItem.route_id.in_([route.id for route in routes]))
        .order_by(PlanItem.position)
    )
    found = defaultdict(list)
    for (route_id, tower), together in groupby(rows, key=lambda row: row[:2]):
        found[route_id].append(routing.waypoint(tower, [row[2] for row in together]))
    return found


def routes(db: Session, plan: Plan, query: RouteQuery) -> Listing[RouteOut]:
    wanted = query.model_dump(include={"day", "crew_id"}, exclude_none=True)
    found = sa.select(PlanRoute).filter_by(plan_id=plan.id, **wanted)
    page = page_of(db, found, [PlanRoute.day, PlanRoute.crew_id], query)
    stops = waypoints(db, page.items)

    def shaped(route: PlanRoute) -> RouteOut:
        crew = route.crew
        base = {"base_latitude": crew.latitude, "base_longitude": crew.longitude}
        more = {"crew": crew.name, "method": crew.method, "stops": stops[route.id]}
        return RouteOut.model_validate(vars(route) | base | more)

    return page.listing(shaped)
