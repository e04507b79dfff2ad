import hashlib

import sqlalchemy as sa
from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from sqlalchemy.orm import Session

from app.accounts.access import Caller, Crew, Viewer
from app.assessments.flight_report import report
from app.assets import register
from app.core.fields import RowId, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import environment, redirect
from app.recordings import setups
from app.recordings.flights import service
from app.recordings.flights.models import COUNTS, Clip
from app.recordings.flights.route import Route
from app.recordings.flights.schemas import FlightChanges, FlightIn, FlightQuery
from app.recordings.models import CONFIRMED, Flight, Recording, State

DIGESTED = '<div id="progress" data-digest="{}">{}</div>'

router = APIRouter(prefix="/flights")


@router.get("")
def flights_page(caller: Viewer) -> Response:
    query = validate(FlightQuery, caller.request.query_params)
    with caller.read() as db:
        page = service.search(db, query)
        is_refused = Clip.original_id.is_(None) & Clip.message.is_not(None)
        is_stuck = Clip.recording.has(Recording.state == State.FAILED) | is_refused
        is_asking = Clip.recording.has(CONFIRMED & (Recording.state == State.NEEDS_INPUT))
        counts = sa.select(
            Clip.flight_id,
            sa.func.count().label("clips"),
            sa.func.count().filter(Clip.original_id.is_(None), ~is_refused).label("to upload"),
            sa.func.count().filter(Clip.string_id.is_(None), ~is_stuck).label("to confirm"),
            sa.func.count().filter(is_asking).label("to answer"),
            sa.func.count().filter(is_stuck).label("failed"),
        ).where(COUNTS, Clip.flight_id.in_([flight.id for flight in page.items]))
        counted = {
            row.flight_id: row._asdict() for row in db.execute(counts.group_by(Clip.flight_id))
        }
        return caller.render(
            "recordings/flights.html",
            page=page,
            counts=counted,
            query=query,
            lines=register.lines(db),
        )


@router.get("/new")
def new_flight_page(caller: Crew) -> Response:
    with caller.read() as db:
        return caller.render(
            "recordings/new_flight.html",
            lines=register.lines(db),
            setups=setups.all_setups(db),
            last=service.latest(db, created_by=caller.name),
        )


@router.post("/new")
def start_flight(caller: Crew, form: Form) -> Response:
    with form, caller.write() as db:
        flight = service.start(db, form.parse(FlightIn, caller.zone))
        return redirect(f"/flights/{flight.id}")
    return new_flight_page(caller)


def _progress(caller: Caller, db: Session, flight: Flight) -> tuple[str, str, Route]:
    """The part of the page that changes, as HTML, with its digest."""
    found = report(db, flight)
    html = environment.get_template("recordings/clips.html").render(
        report=found, zone=caller.zone, is_crew=caller.is_at_least("crew")
    )
    digest = hashlib.sha256(html.encode()).hexdigest()[:16]
    return Markup(DIGESTED).format(digest, Markup(html)), digest, found.route


@router.get("/{flight_id}")
def flight_page(caller: Viewer, flight_id: RowId) -> Response:
    with caller.read() as db:
        flight = fetch(db, Flight, flight_id)
        progress, _, route = _progress(caller, db, flight)
        return caller.render(
            "recordings/flight.html",
            flight=flight,
            progress=progress,
            towers=route.stops,
            lines=register.lines(db),
            setups=setups.all_setups(db),
        )


@router.get("/{flight_id}/progress")
def flight_progress(caller: Viewer, flight_id: RowId, have: str = "") -> Response:
    """Nothing, if the open page has it already: it asks often, and the link is poor."""
    with caller.read() as db:
        html, digest, _ = _progress(caller, db, fetch(db, Flight, flight_id))
    return Response(status_code=204) if digest == have else HTMLResponse(html)


@router.post("/{flight_id}")
def change_flight(caller: Crew, flight_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        typed = form.parse_changes(FlightChanges, caller.zone)
        service.change(db, flight_id, typed)
        return redirect(f"/flights/{flight_id}", "Flight saved.")
    return flight_page(caller, flight_id)
