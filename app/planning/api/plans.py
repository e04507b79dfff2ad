from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import Admin, Planner, Viewer
from app.core import preferences
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.paging import Listing, Paging
from app.operations.schemas import JobOut
from app.planning import adjustments, approval, plans, queries, staleness
from app.planning.models import Plan
from app.planning.schemas import (
    AdjustmentIn,
    AdjustmentOut,
    Approved,
    ComparisonIn,
    ComparisonOut,
    ItemQuery,
    PlanApproval,
    PlanChanges,
    PlanIn,
    PlanItemOut,
    PlanOut,
    PlanRules,
    Release,
    RouteOut,
    RouteQuery,
    SurveyOut,
    SurveyQuery,
)

router = APIRouter(tags=["Planning"])


@router.get("/plans")
def list_plans(caller: Viewer, paging: Annotated[Paging, Query()]) -> Listing[PlanOut]:
    """The latest first."""
    with caller.read() as db:
        return queries.history(db, paging).listing(lambda plan: queries.described(db, plan))


@router.post("/plans", status_code=202)
def request_plan(caller: Planner, typed: PlanIn) -> PlanOut:
    """Starts a job, and supersedes earlier plans. Orders already made are left alone."""
    with caller.write() as db:
        return queries.described(db, plans.request(db, typed))


@router.get("/plans/{plan_id}")
def get_plan(caller: Viewer, plan_id: RowId) -> PlanOut:
    with caller.read() as db:
        return queries.described(db, fetch(db, Plan, plan_id))


@router.get("/plans/{plan_id}/routes")
def list_routes(
    caller: Viewer, plan_id: RowId, query: Annotated[RouteQuery, Query()]
) -> Listing[RouteOut]:
    """Each crew's day, with its towers' coordinates in driving order."""
    with caller.read() as db:
        return queries.routes(db, plans.solved(db, plan_id), query)


@router.get("/plans/{plan_id}/strings")
def list_planned_strings(
    caller: Viewer, plan_id: RowId, query: Annotated[ItemQuery, Query()]
) -> Listing[PlanItemOut]:
    """By day and route, then those that did not fit, highest risk first."""
    with caller.read() as db:
        return queries.items(db, plans.solved(db, plan_id), query).listing(PlanItemOut.of)


@router.get("/plans/{plan_id}/surveys")
def list_surveys(
    caller: Viewer, plan_id: RowId, query: Annotated[SurveyQuery, Query()]
) -> Listing[SurveyOut]:
    """The inspections and swabs worth most. One with no day did not fit."""
    with caller.read() as db:
        return queries.surveys(db, plans.solved(db, plan_id), query).listing(SurveyOut.of)


@router.get("/plans/{plan_id}/changes")
def get_changes(caller: Viewer, plan_id: RowId) -> PlanChanges:
    with caller.read() as db:
        return staleness.changes(db, plans.solved(db, plan_id))


@router.post("/plans/{plan_id}/approve")
def approve_plan(caller: Planner, plan_id: RowId, typed: PlanApproval) -> Approved:
    """Makes a work order of each chosen route. 409 if the plan is out of date."""
    with caller.write() as db:
        return approval.carry_out(db, approval.grant(db, plan_id, typed))


@router.post("/plans/{plan_id}/approval-jobs", status_code=202)
def start_approval(caller: Planner, plan_id: RowId, typed: PlanApproval) -> JobOut:
    """The same approval as a job, for many routes. Its `result` grows as orders are made."""
    with caller.write() as db:
        return JobOut.model_validate(approval.start(db, approval.grant(db, plan_id, typed)))


@router.post("/plans/{plan_id}/comparison", status_code=202)
def compare_crews(caller: Planner, plan_id: RowId, typed: ComparisonIn) -> ComparisonOut:
    """Starts a job that plans the same days with one crew more and one fewer."""
    with caller.write() as db:
        return queries.comparison(db, plans.request_comparison(db, plan_id, typed))


@router.get("/plans/{plan_id}/comparison")
def get_comparison(caller: Viewer, plan_id: RowId) -> ComparisonOut:
    with caller.read() as db:
        return queries.comparison(db, fetch(db, Plan, plan_id))


@router.get("/plan-adjustments")
def list_adjustments(caller: Viewer, paging: Annotated[Paging, Query()]) -> Listing[AdjustmentOut]:
    with caller.read() as db:
        return adjustments.search(db, paging).listing(AdjustmentOut.model_validate)


@router.post("/plan-adjustments", status_code=201)
def adjust(caller: Planner, typed: AdjustmentIn) -> Listing[AdjustmentOut]:
    """Pins or excludes strings, from the next plan on."""
    with caller.write() as db:
        made = adjustments.add(db, typed)
        return Listing(items=[AdjustmentOut.model_validate(each) for each in made], next=None)


@router.post("/plan-adjustments/release", status_code=204)
def release(caller: Planner, typed: Release) -> None:
    with caller.write() as db:
        adjustments.release(db, typed.string_ids)


@router.get("/plan-rules")
def get_plan_rules(caller: Viewer) -> PlanRules:
    with caller.read() as db:
        return preferences.load(db, PlanRules)


@router.put("/plan-rules")
def set_plan_rules(caller: Admin, typed: PlanRules) -> PlanRules:
    with caller.write() as db:
        preferences.store(db, typed)
    return typed
