import hashlib
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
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
from app.recordings.flights.schemas import MAX_CLIPS, FlightChanges, FlightIn, FlightQuery
from app.recordings.models import Flight

DIGEST_LETTERS = 7

router = APIRouter(prefix="/flights")


@router.get("")
def flights_page(caller: Viewer) -> Response:
    query = validate(FlightQuery, caller.request.query_params)
    with caller.read() as db:
        page = service.search(db, query)
        counts = sa.select(
            Clip.flight_id,
            sa.func.count().label("clips"),
            sa.func.count(Clip.string_id).label("confirmed"),
            sa.func.count(Clip.original_id).label("arrived"),
        ).where(COUNTS, Clip.flight_id.in_([flight.id for flight in page.items]))
        counted = {row.flight_id: row for row in db.execute(counts.group_by(Clip.flight_id))}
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


def _pieces(caller: Caller, db: Session, flight: Flight) -> tuple[list[tuple[str, str]], list[str]]:
    """The summary and each row, as HTML under its digest; and the line's towers."""
    found = report(db, flight)
    macros: Any = environment.get_template("recordings/clips.html").make_module(
        {"zone": caller.zone}
    )
    pieces = [macros.summary(found.summary, found.clips)]
    for row in found.clips:
        stop = found.route.tower_named(row.tower or "")
        pieces.append(
            macros.clip_row(row, stop.strings if stop else [], caller.is_at_least("crew"))
        )
    digested = [
        (hashlib.sha256(html.encode()).hexdigest()[:DIGEST_LETTERS], html) for html in pieces
    ]
    return digested, [stop.name for stop in found.route.stops]


@router.get("/{flight_id}")
def flight_page(caller: Viewer, flight_id: RowId) -> Response:
    with caller.read() as db:
        flight = fetch(db, Flight, flight_id)
        pieces, towers = _pieces(caller, db, flight)
        return caller.render(
            "recordings/flight.html",
            flight=flight,
            pieces=pieces,
            towers=towers,
            lines=register.lines(db),
            setups=setups.all_setups(db),
        )


@router.get("/{flight_id}/pieces")
def flight_pieces(
    caller: Viewer,
    flight_id: RowId,
    have: Annotated[str, Query(max_length=DIGEST_LETTERS * (MAX_CLIPS + 1))] = "",
) -> list[tuple[str, str | None]]:
    """Leaves out what the page already has, since it asks often and the link is poor."""
    held = {have[at : at + DIGEST_LETTERS] for at in range(0, len(have), DIGEST_LETTERS)}
    with caller.read() as db:
        pieces, _ = _pieces(caller, db, fetch(db, Flight, flight_id))
    return [(digest, None if digest in held else html) for digest, html in pieces]


@router.post("/{flight_id}")
def change_flight(caller: Crew, flight_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        typed = form.parse_changes(FlightChanges, caller.zone)
        service.change(db, flight_id, typed)
        return redirect(f"/flights/{flight_id}", "Flight saved.")
    return flight_page(caller, flight_id)
