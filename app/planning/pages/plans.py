from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from app.accounts.access import Caller, Planner, Viewer
from app.core import clock, formats, preferences
from app.core.errors import NotFoundError
from app.core.fields import Day, RowId, validate
from app.core.jobs import Job
from app.core.orm import fetch
from app.core.paging import Paging
from app.core.web.forms import Form, PostedForm
from app.core.web.rendering import redirect
from app.planning import adjustments, approval, calendar, plans, queries, staleness
from app.planning.models import Plan, PlanRoute
from app.planning.schemas import (
    OBSTACLES,
    AdjustmentIn,
    Approved,
    ComparisonIn,
    ItemQuery,
    PlanApproval,
    PlanIn,
    Release,
    SurveyQuery,
)
from app.work_orders import crews, safety
from app.work_orders import queries as orders
from app.work_orders.schemas import ApprovalIn, OrderFilter, WorkRules

router = APIRouter(prefix="/plan")
ROWS = {"limit": 100}


def solved_plan(db: Session) -> Plan | None:
    plan = plans.latest(db)
    return plan if plan and plan.state in plans.SOLVED else None


def render_tab(caller: Caller, db: Session, tab: str, **context: Any) -> Response:
    latest, plan = plans.latest(db), solved_plan(db)
    return caller.render(
        f"planning/{tab}.html",
        latest=latest and queries.described(db, latest),
        plan=plan and queries.described(db, plan),
        changes=plan and staleness.changes(db, plan),
        crews=[(crew.id, crew.name) for crew in crews.active(db)],
        **context,
    )


@router.get("")
def calendar_page(caller: Viewer, week: Day | None = None, page: int = 1) -> Response:
    today = clock.today(caller.zone)
    with caller.read() as db:
        plan = solved_plan(db)
        start = week or max(today, plan.first_day if plan else today)
        return render_tab(
            caller,
            db,
            "calendar",
            calendar=calendar.starting(db, start, plan, today, page),
            approve_through=plan and queries.end_of_first_week(db, plan),
            overdue=orders.count(db, OrderFilter(show="overdue")),
            rules=preferences.load(db, WorkRules),
        )


@router.post("")
def request_plan(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        plans.request(db, form.parse(PlanIn))
        return redirect("/plan")
    return calendar_page(caller)


@router.post("/again")
def replan(caller: Planner) -> Response:
    with caller.write() as db:
        plans.replan(db)
    return redirect("/plan")


@router.post("/{plan_id}/approve")
def approve(caller: Planner, plan_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        granted = approval.grant(db, plan_id, form.parse(PlanApproval))
        if len(granted.route_ids) > approval.ROUTES_AT_ONCE:
            return redirect(f"/plan/approvals/{approval.start(db, granted).id}")
        done = approval.carry_out(db, granted)
        notice = f"{formats.count(len(done.order_ids), 'work order')} made."
        if done.withheld:
            notice += f" {len(done.withheld):,} held back and still due. {done.withheld[0][:300]}"
        return redirect("/plan", notice)
    return calendar_page(caller)


@router.get("/approvals/{job_id}")
def approval_page(caller: Viewer, job_id: RowId) -> Response:
    with caller.read() as db:
        if (job := fetch(db, Job, job_id)).kind != approval.JOB:
            raise NotFoundError(f"Job {job_id} is not an approval.")
        done = Approved.model_validate(job.result)
        return caller.render("planning/approval.html", job=job, done=done)


@router.get("/left-out")
def left_out_page(caller: Viewer) -> Response:
    query = validate(ItemQuery, {**ROWS, **caller.request.query_params, "left_out": True})
    with caller.read() as db:
        plan = solved_plan(db)
        return render_tab(
            caller,
            db,
            "left_out",
            page=plan and queries.items(db, plan, query),
            counts=plan and queries.obstacles(db, plan),
            obstacle=query.obstacle,
            reasons=OBSTACLES,
        )


def _adjust(db: Session, form: PostedForm) -> Response:
    if form.text("kind") == "approve_live":
        safety.approve_live(db, form.parse(ApprovalIn))
    elif form.text("kind") == "release":
        adjustments.release(db, form.parse(Release).string_ids)
    else:
        adjustments.add(db, form.parse(AdjustmentIn))
    plans.replan(db)
    return redirect("/plan", "Saved. The plan is being worked out again.")


@router.post("/left-out")
def adjust_left_out(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        return _adjust(db, form)
    return left_out_page(caller)


@router.get("/routes/{route_id}")
def route_page(caller: Viewer, route_id: RowId) -> Response:
    with caller.read() as db:
        route, plan = db.get(PlanRoute, route_id), solved_plan(db)
        if route is None or plan is None or route.plan_id != plan.id:
            return redirect("/plan", "A newer plan has replaced that route.")
        if route.order_id:
            return redirect(f"/work-orders/{route.order_id}")
        return render_tab(caller, db, "route", route=route, stops=queries.on_route(db, route_id))


@router.post("/routes/{route_id}")
def adjust_route(caller: Planner, route_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        return _adjust(db, form)
    return route_page(caller, route_id)


@router.get("/adjustments")
def adjustments_page(caller: Viewer) -> Response:
    paging = validate(Paging, {**ROWS, **caller.request.query_params})
    with caller.read() as db:
        return render_tab(caller, db, "adjustments", page=adjustments.search(db, paging))


@router.post("/adjustments")
def release(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        return _adjust(db, form)
    return adjustments_page(caller)


@router.get("/surveys")
def surveys_page(caller: Viewer) -> Response:
    query = validate(SurveyQuery, {**ROWS, **caller.request.query_params})
    with caller.read() as db:
        plan = solved_plan(db)
        page = plan and queries.surveys(db, plan, query)
        return render_tab(caller, db, "surveys", page=page, kind=query.kind)


@router.get("/comparison")
def comparison_page(caller: Viewer) -> Response:
    with caller.read() as db:
        plan = solved_plan(db)
        return render_tab(
            caller, db, "comparison", comparison=plan and queries.comparison(db, plan)
        )


@router.post("/{plan_id}/comparison")
def compare(caller: Planner, plan_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        plans.request_comparison(db, plan_id, form.parse(ComparisonIn))
        return redirect("/plan/comparison")
    return comparison_page(caller)
