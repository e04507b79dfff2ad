from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets import flashovers, register
from app.assets.flashovers import TripIn
from app.assets.models import Flashover
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.flashovers import inquiry, queries, wording

router = APIRouter()


@router.get("/flashovers")
def flashovers_page(caller: Viewer) -> Response:
    query = validate(queries.FlashoverQuery, {"limit": 50, **caller.request.query_params})
    with caller.read() as db:
        return caller.render(
            "flashovers/list.html",
            query=query,
            page=queries.search(db, query),
            rates=queries.rates(db, query),
            lines=register.lines(db),
        )


@router.get("/flashovers/{flashover_id}")
def flashover_page(caller: Viewer, flashover_id: RowId) -> Response:
    with caller.read() as db:
        found = inquiry.of(db, flashover_id)
        return caller.render(
            "flashovers/flashover.html",
            flashover=fetch(db, Flashover, flashover_id),
            sheet=wording.sheet(found, caller.zone),
            is_from_open_meteo=found.weather_is_from_open_meteo,
        )


@router.post("/flashovers")
def record_trip(caller: Crew, form: Form) -> Response:
    with form, caller.write() as db:
        flashover = flashovers.record_trip(db, form.parse(TripIn, caller.zone))
        return redirect(f"/flashovers/{flashover.id}", "Flashover recorded.")
    return flashovers_page(caller)


@router.post("/flashovers/{flashover_id}")
def correct_flashover(caller: Planner, flashover_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        flashovers.correct(db, flashover_id, form.parse(TripIn, caller.zone))
        return redirect(f"/flashovers/{flashover_id}", "Saved.")
    return flashover_page(caller, flashover_id)


@router.post("/flashovers/{flashover_id}/void")
def void_flashover(caller: Planner, flashover_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        flashovers.void(db, flashover_id, form.parse(Why).why)
        back = form.page or f"/flashovers/{flashover_id}"
        return redirect(back, "Flashover voided. It stays in the history.")
    return flashover_page(caller, flashover_id)


@router.post("/flashovers/{flashover_id}/restore")
def restore_flashover(caller: Planner, flashover_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        flashovers.restore(db, flashover_id, form.parse(Why).why)
        return redirect(form.page or f"/flashovers/{flashover_id}", "The flashover counts again.")
    return flashover_page(caller, flashover_id)
