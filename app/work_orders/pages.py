from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets.schemas import Why
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.work_orders import service
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import Completion, OrderQuery

router = APIRouter(prefix="/work-orders")


@router.get("")
def orders_page(caller: Viewer, cursor: str | None = None) -> Response:
    with caller.read() as db:
        page = service.search(db, OrderQuery(cursor=cursor, limit=50))
        return caller.render("work_orders/list.html", page=page)


@router.get("/{order_id}")
def order_page(caller: Viewer, order_id: RowId) -> Response:
    with caller.read() as db:
        return caller.render("work_orders/order.html", order=fetch(db, WorkOrder, order_id))


@router.post("/{order_id}/complete")
def complete_order(caller: Crew, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.complete(db, order_id, form.parse(Completion, caller.zone))
        return redirect(f"/work-orders/{order_id}", "Signed off. The washes are on record.")
    return order_page(caller, order_id)


@router.post("/{order_id}/cancel")
def cancel_order(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.cancel(db, order_id, form.parse(Why).why)
        return redirect(f"/work-orders/{order_id}", "Cancelled. Its strings are due again.")
    return order_page(caller, order_id)
