"""Who goes where, on the map."""

from datetime import timedelta

from fastapi import APIRouter, Response
from pydantic import Field

from app.accounts.access import Viewer
from app.core import clock, preferences
from app.core.fields import Day, Input, Name, validate
from app.core.web.guard import allow_images
from app.dashboard.maps import MapPreferences
from app.planning import calendar
from app.planning.pages.plans import render_tab, solved_plan
from app.work_orders import crews
from app.work_orders.models import WashCrew

router = APIRouter(prefix="/plan")


class MapQuery(Input):
    day: Day
    days: int = Field(default=7, ge=1, le=7)
    crew: Name | None = None


def _base(crew: WashCrew | None) -> tuple[float | None, float | None] | None:
    return (crew.latitude, crew.longitude) if crew and crew.latitude is not None else None


@router.get("/map")
def map_page(caller: Viewer) -> Response:
    today = clock.today(caller.zone)
    asked = {name: value for name, value in caller.request.query_params.items() if value}
    query = validate(MapQuery, {"day": today, **asked})
    span = query.day, query.day + timedelta(days=query.days - 1)
    with caller.read() as db:
        plan, tiles = solved_plan(db), preferences.load(db, MapPreferences)
        every = calendar.with_booked(db, crews.active(db), span, plan)
        booked = calendar.bookings(db, span, [query.crew] if query.crew else every, plan, today)
        routes = [
            (day, name, _base(every.get(name)), each, [stop._asdict() for stop in each.stops])
            for name, day in sorted(booked, key=lambda key: key[::-1])
            for each in booked[name, day]
        ]
        page = render_tab(
            caller, db, "map", query=query, routes=routes, names=list(every), tiles=tiles
        )
    return allow_images(page, tiles.tile_origin)
