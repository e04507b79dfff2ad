from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from app.accounts.access import Caller, Viewer
from app.assets.models import Tower
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web import downloads
from app.operations.schemas import JobOut
from app.reports import asset_sheets, printing
from app.reports.printing import Draft, Subject
from app.work_orders.schemas import OrderFilter

router = APIRouter(tags=["Reports"])
GIVES_PDF = downloads.answers_with("application/pdf")


def _pdf(caller: Caller, draft: Draft) -> Response:
    file = printing.typeset(caller.site, draft)
    return downloads.download(file.data, file.name, file.media_type)


def _site_url(caller: Caller) -> str:
    return str(caller.request.base_url)


def _printed(caller: Caller, name: str, query: BaseModel) -> Response:
    return _pdf(caller, printing.drafted(caller.site, name, query, _site_url(caller)))


@router.post("/reports/{name}.pdf", status_code=202)
def start_printing(caller: Viewer, name: str) -> JobOut:
    """Has a job make a long PDF. Fetch `/jobs/{id}/file` once it is done.

    `work-orders` takes the filters of its GET. `work-order` and `completion` take an order's `id`,
    and `line` and `labels` a line's.
    """
    with caller.write() as db:
        job = printing.start(db, name, caller.request.query_params, _site_url(caller))
        return JobOut.model_validate(job)


@router.get("/work-orders/{order_id}/pdf", **GIVES_PDF)
def print_order(caller: Viewer, order_id: RowId) -> Response:
    return _printed(caller, "work-order", Subject(id=order_id))


@router.get("/reports/work-orders", **GIVES_PDF)
def print_orders(caller: Viewer, wanted: Annotated[OrderFilter, Query()]) -> Response:
    """Up to 50 orders in one file, by day and crew, each from a new page."""
    return _printed(caller, "work-orders", wanted)


@router.get("/work-orders/{order_id}/completion-report", **GIVES_PDF)
def print_completion_report(caller: Viewer, order_id: RowId) -> Response:
    return _printed(caller, "completion", Subject(id=order_id))


@router.get("/lines/{line_id}/report", **GIVES_PDF)
def print_line_report(caller: Viewer, line_id: RowId) -> Response:
    return _printed(caller, "line", Subject(id=line_id))


@router.get("/strings/{string_id}/report", **GIVES_PDF)
def print_string_report(caller: Viewer, string_id: RowId) -> Response:
    with caller.read() as db:
        data = asset_sheets.string_report(db, string_id)
    return _pdf(caller, Draft("string", f"{data['label']} history", data))


@router.get("/lines/{line_id}/labels", **GIVES_PDF)
def print_line_labels(caller: Viewer, line_id: RowId) -> Response:
    """A QR label for each tower, 21 to an A4 sheet. It opens the address that asked for it."""
    return _printed(caller, "labels", Subject(id=line_id))


@router.get("/towers/{tower_id}/label", **GIVES_PDF)
def print_tower_label(caller: Viewer, tower_id: RowId) -> Response:
    with caller.read() as db:
        tower = fetch(db, Tower, tower_id)
        data = asset_sheets.labels(db, [tower], _site_url(caller))
    return _pdf(caller, Draft("labels", f"{tower.name} label", data))
