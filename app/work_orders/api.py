from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets.schemas import Why
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.paging import Listing
from app.core.pdf import typeset
from app.core.web import bodies
from app.work_orders import documents, service
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import Completion, OrderIn, OrderOut, OrderQuery

router = APIRouter(prefix="/work-orders", tags=["Work orders"])


@router.get("")
def list_orders(caller: Viewer, query: Annotated[OrderQuery, Query()]) -> Listing[OrderOut]:
    with caller.read() as db:
        return service.search(db, query).listing(OrderOut.model_validate)


@router.post("", status_code=201)
def issue_order(caller: Planner, typed: OrderIn) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.issue(db, typed))


@router.get("/{order_id}")
def get_order(caller: Viewer, order_id: RowId) -> OrderOut:
    with caller.read() as db:
        return OrderOut.model_validate(fetch(db, WorkOrder, order_id))


@router.get("/{order_id}/pdf", **bodies.answers_with("application/pdf"))
def print_order(caller: Viewer, order_id: RowId) -> Response:
    with caller.read() as db:
        sheet = documents.order_sheet(db, fetch(db, WorkOrder, order_id))
    return Response(
        typeset(caller.site.settings, documents.TEMPLATE, sheet),
        media_type="application/pdf",
        headers=bodies.download(f"{sheet['number']}.pdf"),
    )


@router.post("/{order_id}/complete")
def complete_order(caller: Crew, order_id: RowId, typed: Completion) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.complete(db, order_id, typed))


@router.post("/{order_id}/cancel")
def cancel_order(caller: Planner, order_id: RowId, typed: Why) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.cancel(db, order_id, typed.why))
