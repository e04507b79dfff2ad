from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.core import formats
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.dashboard import audit_log
from app.work_orders import briefing, crews, entries, holds, outages, queries, safety, service
from app.work_orders.models import CleaningMethod, ItemOutcome, WorkOrder
from app.work_orders.schemas import (
    ApprovalIn,
    Completion,
    Confirmation,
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
        page = queries.search(db, query)
        return caller.render(
            "work_orders/list.html",
            page=page,
            flags=holds.flags(db, page.items),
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
            cleaning_methods=CleaningMethod,
            crews=crews.active(db),
            log=audit_log.about(db, f"work order {order_id}"),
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
        order = service.issue(db, order_id, form.parse(Confirmation))
        return redirect(f"/work-orders/{order_id}", f"{order.number} issued.")
    return order_page(caller, order_id)


@router.post("/{order_id}/live-approvals")
def approve_live_washing(caller: Planner, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        safety.approve_live(db, form.parse(ApprovalIn))
        return redirect(f"/work-orders/{order_id}", "The approval is on record.")
    return order_page(caller, order_id)


def _signed_off(order: WorkOrder) -> str:
    washed = order.count(ItemOutcome.WASHED)
    counted = f"{formats.count(washed, 'wash is', 'washes are')} on record."
    if order.is_open:
        return f"Sent for review, with what was washed against a hold. So far, {counted}"
    left = len(order.items) - washed
    back = f" {formats.count(left, 'string goes', 'strings go')} back among those due." * bool(left)
    return f"Signed off. {counted if washed else 'Nothing was washed.'}{back}"


@router.post("/{order_id}/complete")
def complete_order(caller: Crew, order_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        order = entries.complete(db, order_id, form.parse(Completion, caller.zone))
        return redirect(f"/work-orders/{order_id}", _signed_off(order))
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
