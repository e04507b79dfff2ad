"""The budget, and the costs that it is made from."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from app.accounts.access import Caller, Planner, Viewer
from app.budget import charts, costs, documents, service, wording
from app.budget.costs import BudgetCosts, WashCost
from app.budget.schemas import Budget, BudgetFormat, BudgetQuery
from app.conditions.rules import WashingRules
from app.core import preferences
from app.core.fields import Input, RowId, validate
from app.core.jobs import Job
from app.core.web import downloads
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.work_orders.models import CleaningMethod
from ml.planning.methods import WashMethod

router = APIRouter()


class BudgetView(Input):
    job: RowId | None = None
    line_id: RowId | None = None


def _find(caller: Caller) -> tuple[BudgetQuery, BudgetView, Job | None, Budget | None]:
    """A small site's comes at once. A large one's comes from the job that the address names."""
    query = validate(BudgetQuery, caller.request.query_params)
    view = validate(BudgetView, caller.request.query_params)
    with caller.read() as db:
        job, is_quick = db.get(Job, view.job) if view.job else None, service.is_quick(db)
    if job and caller.may_look_into(job) and documents.is_for(job, query):
        return query, view, job, documents.result_of(caller.site, job)
    return query, view, None, service.draw_up(caller.site, query) if is_quick else None


def _wait_for_a_job(caller: Caller, query: BudgetQuery) -> Response:
    with caller.write() as db:
        job = documents.start(db, query, BudgetFormat.JSON)
        given = query.model_dump(exclude_none=True)
        return redirect(f"/budget?{urlencode(given | {'job': job.id})}")


@router.get("/budget")
def budget_page(caller: Viewer) -> Response:
    query, view, job, budget = _find(caller)
    if not (job or budget):
        return _wait_for_a_job(caller, query)
    lines = {line.line_id: line for line in budget.lines} if budget else {}
    return caller.render(
        "budget/budget.html",
        query=query,
        job=job,
        budget=budget,
        line=lines.get(view.line_id or 0),
        wording=wording,
        charts=charts,
    )


@router.get("/budget.{form}")
def save_budget(caller: Viewer, form: BudgetFormat) -> Response:
    query, _, _, budget = _find(caller)
    if budget is None:
        return _wait_for_a_job(caller, query)
    file = documents.write(caller.site, budget, form)
    return downloads.download(file.data, file.name, file.media_type)


@router.get("/budget/costs")
def costs_page(caller: Planner) -> Response:
    with caller.read() as db:
        return caller.render(
            "budget/costs.html",
            costs=preferences.load(db, BudgetCosts),
            rules=preferences.load(db, WashingRules),
            methods=WashMethod,
            cleaning_methods=CleaningMethod,
        )


@router.post("/budget/costs/days")
def save_day_costs(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        rows = preferences.load_to_change(db, BudgetCosts).rows
        preferences.store(db, form.parse(BudgetCosts, None, rows=rows))
        return redirect("/budget/costs", "Costs saved.")
    return costs_page(caller)


@router.post("/budget/costs/washes")
def add_wash_cost(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        costs.add(db, form.parse(WashCost))
        return redirect("/budget/costs", "Cost added.")
    return costs_page(caller)


@router.post("/budget/costs/washes/{key}")
def change_wash_cost(caller: Planner, key: str, form: Form) -> Response:
    with form, caller.write() as db:
        costs.change(db, key, form.text("wash_cost"))
        return redirect("/budget/costs", "Cost saved.")
    return costs_page(caller)


@router.post("/budget/costs/washes/{key}/remove")
def remove_wash_cost(caller: Planner, key: str) -> Response:
    with caller.write() as db:
        costs.change(db, key, None)
    return redirect("/budget/costs", "Cost removed.")
