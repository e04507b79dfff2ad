from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.core import audit
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.work_orders import briefing, crews, entries, outages, queries, safety, service
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import (
    ApprovalIn,
    Completion,
    EntryReview,
    OrderChanges,
    OrderFilter,
    OrderQuery,
)

router = APIRouter(prefix="/work-orders")


@router.get("")
def orders_page(caller: Viewer) -> Response:
    asked = caller.request.query_params
    query = validate(OrderQuery, {"limit": 50, **asked})
    with caller.read() as db:
        return caller.render(
            "work_orders/list.html",
            page=queries.search(db, query),
            query=query,
            overdue=queries.count(db, OrderFilter(show="overdue")),
            in_review=queries.count(db, OrderFilter(show="in_review")),
            stranded=outages.stranded_orders(db),
            crews=crews.active(db),
        )


@router.get("/{order_id}")
def order_page(caller: Viewer, order_id: RowId) -> Response:
    with caller.read() as db:
        order = fetch(db, WorkOrder, order_id)
        held = [item.string_id for item in order.items if item.held]
        return caller.render(
            "work_orders/order.html",
            order=order,
            briefing=briefing.of(db, order),
            unapproved=safety.unapproved(db, held) if order.method != "dead" else {},
            entries=entries.of_order(db, order_id),
            crews=crews.active(db),
            log=audit.about(db, f"work order {order_id}"),
        )


@router.post("/{order_id}")
def change_order(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.change(db, order_id, form.parse_changes(OrderChanges))
        return redirect(f"/work-orders/{order_id}", "Saved.")
    return order_page(caller, order_id)


@router.post("/{order_id}/issue")
def issue_order(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        return redirect(f"/work-orders/{order_id}", f"{service.issue(db, order_id).number} issued.")
    return order_page(caller, order_id)


@router.post("/{order_id}/live-approvals")
def approve_live_washing(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        safety.approve_live(db, form.parse(ApprovalIn))
        return redirect(f"/work-orders/{order_id}", "The approval is on record.")
    return order_page(caller, order_id)


@router.post("/{order_id}/complete")
def complete_order(caller: Crew, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.complete(db, order_id, form.parse(Completion, caller.zone))
        return redirect(f"/work-orders/{order_id}", "Signed off. The washes are on record.")
    return order_page(caller, order_id)


@router.post("/{order_id}/review")
def review_entries(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        typed = form.parse(EntryReview)
        entries.review(db, order_id, typed)
        return redirect(f"/work-orders/{order_id}", "Accepted." if typed.accept else "Dismissed.")
    return order_page(caller, order_id)


@router.post("/{order_id}/cancel")
def cancel_order(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.cancel(db, order_id, form.parse(Why).why)
        return redirect(f"/work-orders/{order_id}", "Cancelled. Its strings are due again.")
    return order_page(caller, order_id)
