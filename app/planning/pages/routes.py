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
    last = query.day + timedelta(days=query.days - 1)
    with caller.read() as db:
        plan, tiles = solved_plan(db), preferences.load(db, MapPreferences)
        booked = calendar.starting(db, query.day, plan, today, weeks_shown=2)
        routes = [
            (day, name, _base(booked.crews[name]), each, [s.model_dump() for s in each.stops])
            for name, day in sorted(booked.bookings, key=lambda key: key[::-1])
            if query.day <= day <= last and query.crew in (None, name)
            for each in booked.bookings[name, day]
        ]
        page = render_tab(
            caller, db, "map", query=query, routes=routes, names=list(booked.crews), tiles=tiles
        )
    return allow_images(page, tiles.tile_origin)
