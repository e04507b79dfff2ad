"""Crews and outages."""

from fastapi import APIRouter, Response

from app.accounts.access import Planner, Viewer
from app.core import clock
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form, PostedForm
from app.core.web.rendering import redirect
from app.work_orders import crews, outages
from app.work_orders.models import CleaningMethod, WashCrew, Weekday
from app.work_orders.schemas import CrewIn, OutageIn, OutageQuery, OutageTimes

router = APIRouter()
CHOICES = {"weekdays": Weekday, "cleaning_methods": CleaningMethod}


@router.get("/crews")
def crews_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render("work_orders/crews.html", crews=crews.every(db), **CHOICES)


def _typed_crew(form: PostedForm) -> CrewIn:
    cleaning = form.text("cleaning_method") or None
    return form.parse(CrewIn, active="active" in form.typed, cleaning_method=cleaning)


@router.post("/crews")
def add_crew(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        return redirect("/crews", f"{crews.save(db, _typed_crew(form)).name} added.")
    return crews_page(caller)


@router.get("/crews/{crew_id}")
def crew_page(caller: Planner, crew_id: RowId) -> Response:
    with caller.read() as db:
        crew = fetch(db, WashCrew, crew_id)
    return caller.render("work_orders/crew.html", crew=crew, **CHOICES)


@router.post("/crews/{crew_id}")
def change_crew(caller: Planner, crew_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        return redirect("/crews", f"{crews.save(db, _typed_crew(form), crew_id).name} saved.")
    return crew_page(caller, crew_id)


@router.post("/crews/{crew_id}/feed")
def open_feed(caller: Planner, crew_id: RowId) -> Response:
    with caller.write() as db:
        secret = crews.open_feed(db, crew_id)
    url = crews.feed_url(str(caller.request.base_url), secret)
    return redirect(f"/crews/{crew_id}", "Subscribe to this address in a calendar program.", url)


@router.post("/crews/{crew_id}/feed/revoke")
def close_feed(caller: Planner, crew_id: RowId) -> Response:
    with caller.write() as db:
        crews.close_feed(db, crew_id)
    return redirect(f"/crews/{crew_id}", "The calendar address no longer works.")


@router.get("/outages")
def outages_page(caller: Viewer) -> Response:
    usual = {"limit": 50, "ending_from": clock.today(caller.zone)}
    query = validate(OutageQuery, {**usual, **caller.request.query_params})
    with caller.read() as db:
        return caller.render(
            "work_orders/outages.html",
            page=outages.search(db, query),
            circuits=outages.circuits_by_line(db),
            stranded=outages.stranded_orders(db),
        )


@router.post("/outages")
def add_outage(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        outages.add(db, form.parse(OutageIn, caller.zone))
        return redirect("/outages", "Outage added. The next plan will use it.")
    return outages_page(caller)


@router.post("/outages/{outage_id}")
def change_outage(caller: Planner, outage_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        outages.change(db, outage_id, form.parse(OutageTimes, caller.zone))
        return redirect("/outages", "Outage saved.")
    return outages_page(caller)


@router.post("/outages/{outage_id}/cancel")
def cancel_outage(caller: Planner, outage_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        outages.cancel(db, outage_id, form.parse(Why).why)
        return redirect("/outages", "Outage cancelled.")
    return outages_page(caller)
