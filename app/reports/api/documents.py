from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from app.accounts.access import Caller, Viewer
from app.assets.models import Line, Tower
from app.core.errors import NotFoundError, TooLargeError
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web import downloads
from app.reports import asset_sheets, lettering, order_sheets
from app.work_orders import queries
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import OrderFilter

router = APIRouter(tags=["Reports"])
GIVES_PDF = downloads.answers_with("application/pdf")
MOST_ORDERS = 50


def _pdf(caller: Caller, template: str, data: dict[str, Any], name: str) -> Response:
    return downloads.download(
        lettering.document(caller.site.settings, template, data), f"{name}.pdf", "application/pdf"
    )


def _site_url(caller: Caller) -> str:
    return str(caller.request.base_url)


@router.get("/work-orders/{order_id}/pdf", **GIVES_PDF)
def print_order(caller: Viewer, order_id: RowId) -> Response:
    with caller.read() as db:
        order = fetch(db, WorkOrder, order_id)
        data = order_sheets.sheets(db, [order], _site_url(caller))
    return _pdf(caller, "orders", data, order.number)


@router.get("/reports/work-orders", **GIVES_PDF)
def print_orders(caller: Viewer, wanted: Annotated[OrderFilter, Query()]) -> Response:
    """Up to 50 orders in one file, by day and crew, each from a new page."""
    with caller.read() as db:
        if (count := queries.count(db, wanted)) > MOST_ORDERS:
            raise TooLargeError(f"That is {count} orders; {MOST_ORDERS} fit. Choose fewer days.")
        if not count:
            raise NotFoundError("No work order matches these filters.")
        in_turn = (WorkOrder.planned_on, WorkOrder.crew, WorkOrder.id)
        orders = db.scalars(queries.matching(db, wanted).order_by(*in_turn)).all()
        data = order_sheets.sheets(db, orders, _site_url(caller))
    return _pdf(caller, "orders", data, "work-orders")


@router.get("/work-orders/{order_id}/completion-report", **GIVES_PDF)
def print_completion_report(caller: Viewer, order_id: RowId) -> Response:
    with caller.read() as db:
        order = fetch(db, WorkOrder, order_id)
        data = order_sheets.completion(db, caller.site.storage, order, _site_url(caller))
    return _pdf(caller, "completion", data, f"{order.number} completion")


@router.get("/lines/{line_id}/report", **GIVES_PDF)
def print_line_report(caller: Viewer, line_id: RowId) -> Response:
    with caller.read() as db:
        data = asset_sheets.line_report(db, fetch(db, Line, line_id))
    return _pdf(caller, "line", data, f"{data['line']} condition")


@router.get("/strings/{string_id}/report", **GIVES_PDF)
def print_string_report(caller: Viewer, string_id: RowId) -> Response:
    with caller.read() as db:
        data = asset_sheets.string_report(db, string_id)
    return _pdf(caller, "string", data, f"{data['label']} history")


@router.get("/lines/{line_id}/labels", **GIVES_PDF)
def print_line_labels(caller: Viewer, line_id: RowId) -> Response:
    """A QR label for each tower, 21 to an A4 sheet. It opens the address that asked for it."""
    with caller.read() as db:
        line = fetch(db, Line, line_id)
        towers = db.scalars(sa.select(Tower).filter_by(line_id=line_id).order_by(Tower.name_key))
        data = asset_sheets.labels(db, towers.all(), _site_url(caller))
    return _pdf(caller, "labels", data, f"{line.name} labels")


@router.get("/towers/{tower_id}/label", **GIVES_PDF)
def print_tower_label(caller: Viewer, tower_id: RowId) -> Response:
    with caller.read() as db:
        tower = fetch(db, Tower, tower_id)
        data = asset_sheets.labels(db, [tower], _site_url(caller))
    return _pdf(caller, "labels", data, f"{tower.name} label")
