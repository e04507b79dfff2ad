from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets import insulators, register
from app.assets.models import String
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.findings import orders, service
from app.findings.models import Component, Finding, FindingSeverity, RepairOrder, RepairTask
from app.findings.schemas import (
    FindingIn,
    FindingQuery,
    RepairCompletion,
    RepairOrderIn,
    RepairOrderQuery,
)

router = APIRouter()
CHOICES = {"components": [*Component], "severities": [*FindingSeverity], "tasks": [*RepairTask]}


@router.get("/findings")
def findings_page(caller: Viewer) -> Response:
    query = validate(FindingQuery, {"limit": 50, **caller.request.query_params})
    with caller.read() as db:
        page, lines = service.search(db, query), register.lines(db)
        return caller.render("findings/list.html", page=page, query=query, lines=lines, **CHOICES)


@router.get("/strings/{string_id}/findings")
def string_findings_page(caller: Viewer, string_id: RowId) -> Response:
    with caller.read() as db:
        string = fetch(db, String, string_id)
        return caller.render(
            "findings/string.html",
            string=string,
            mates=[each for each in register.strings(db, string.tower_id) if not each.retired_at],
            findings=service.search(db, FindingQuery(string_id=string_id, state="all")).items,
            orders=orders.search(db, RepairOrderQuery(string_id=string_id)).items,
            **CHOICES,
        )


@router.post("/strings/{string_id}/findings")
def record_finding(caller: Crew, string_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        finding = service.record(db, string_id, form.parse(FindingIn, caller.zone))
        return redirect(f"/findings/{finding.id}", "Finding recorded. Add its pictures here.")
    return string_findings_page(caller, string_id)


@router.get("/findings/{finding_id}")
def finding_page(caller: Viewer, finding_id: RowId) -> Response:
    with caller.read() as db:
        finding = fetch(db, Finding, finding_id)
        on_string = orders.search(db, RepairOrderQuery(string_id=finding.string_id)).items
        its = [order for order in on_string if finding_id in order.finding_ids]
        return caller.render("findings/finding.html", finding=finding, orders=its, **CHOICES)


@router.post("/findings/{finding_id}")
def change_finding(caller: Planner, finding_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.change(db, finding_id, form.parse(FindingIn, caller.zone))
        return redirect(f"/findings/{finding_id}", "Saved.")
    return finding_page(caller, finding_id)


@router.post("/findings/{finding_id}/void")
def void_finding(caller: Planner, finding_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.void(db, finding_id, form.parse(Why).why)
        return redirect(f"/findings/{finding_id}", "Finding voided.")
    return finding_page(caller, finding_id)


@router.post("/findings/{finding_id}/restore")
def restore_finding(caller: Planner, finding_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.restore(db, finding_id, form.parse(Why).why)
        return redirect(f"/findings/{finding_id}", "The finding counts again.")
    return finding_page(caller, finding_id)


def _issued(caller: Planner, form: Form) -> Response | None:
    with form, caller.write() as db:
        order = orders.issue(db, form.parse(RepairOrderIn))
        return redirect(f"/repair-orders/{order.id}", f"{order.number} is issued.")
    return None


@router.post("/repair-orders")
def order_for_findings(caller: Planner, form: Form) -> Response:
    return _issued(caller, form) or findings_page(caller)


@router.post("/findings/{finding_id}/order")
def order_for_finding(caller: Planner, finding_id: RowId, form: Form) -> Response:
    return _issued(caller, form) or finding_page(caller, finding_id)


@router.post("/strings/{string_id}/repair-orders")
def order_for_strings(caller: Planner, string_id: RowId, form: Form) -> Response:
    return _issued(caller, form) or string_findings_page(caller, string_id)


@router.get("/repair-orders")
def repair_orders_page(caller: Viewer) -> Response:
    query = validate(RepairOrderQuery, {"limit": 50, **caller.request.query_params})
    with caller.read() as db:
        return caller.render("findings/orders.html", page=orders.search(db, query), query=query)


@router.get("/repair-orders/{repair_id}")
def repair_order_page(caller: Viewer, repair_id: RowId) -> Response:
    with caller.read() as db:
        order = fetch(db, RepairOrder, repair_id)
        return caller.render(
            "findings/order.html",
            order=order,
            briefing=orders.briefing(db, order),
            findings=orders.findings_of(db, order),
            types=[each.name for each in insulators.catalogue(db)],
        )


@router.post("/repair-orders/{repair_id}/complete")
def complete_repair_order(caller: Crew, repair_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        orders.complete(db, repair_id, form.parse(RepairCompletion, caller.zone))
        return redirect(f"/repair-orders/{repair_id}", "Signed off.")
    return repair_order_page(caller, repair_id)


@router.post("/repair-orders/{repair_id}/cancel")
def cancel_repair_order(caller: Planner, repair_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        orders.cancel(db, repair_id, form.parse(Why).why)
        return redirect(f"/repair-orders/{repair_id}", "Cancelled.")
    return repair_order_page(caller, repair_id)
