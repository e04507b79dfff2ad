from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.accounts.access import Planner, Viewer
from app.budget import documents, service
from app.budget.costs import BudgetCosts
from app.budget.schemas import Budget, BudgetFormat, BudgetQuery
from app.core import preferences
from app.core.exports import MEDIA_TYPES, TableFormat
from app.core.web import downloads
from app.operations.schemas import JobOut

router = APIRouter(tags=["Budget"])
GIVES_FILE = downloads.answers_with(
    "application/json", MEDIA_TYPES[TableFormat.XLSX], "application/pdf"
)


@router.get("/budget")
def get_budget(caller: Viewer, query: Annotated[BudgetQuery, Query()]) -> Budget:
    """Work and cost by month and line, beside the calendar's, however long that takes."""
    return service.draw_up(caller.site, query)


@router.get("/budget.{form}", **GIVES_FILE)
def download_budget(
    caller: Viewer, form: BudgetFormat, query: Annotated[BudgetQuery, Query()]
) -> Response:
    """The same as a workbook, or as two pages for a manager."""
    file = documents.write(caller.site, service.draw_up(caller.site, query), form)
    return downloads.download(file.data, file.name, file.media_type)


@router.post("/budget.{form}", status_code=202)
def start_budget(
    caller: Viewer, form: BudgetFormat, query: Annotated[BudgetQuery, Query()]
) -> JobOut:
    """Has a job draw it up. Fetch `/jobs/{id}/file` once it is done."""
    with caller.write() as db:
        return JobOut.model_validate(documents.start(db, query, form))


@router.get("/budget/costs")
def get_budget_costs(caller: Viewer) -> BudgetCosts:
    with caller.read() as db:
        return preferences.load(db, BudgetCosts)


@router.patch("/budget/costs")
def change_budget_costs(caller: Planner, typed: BudgetCosts) -> BudgetCosts:
    """What is left out stays as it is. `rows` replaces the whole table."""
    with caller.write() as db:
        changes = {name: getattr(typed, name) for name in typed.model_fields_set}
        costs = preferences.load_to_change(db, BudgetCosts).model_copy(update=changes)
        preferences.store(db, costs)
        return costs
