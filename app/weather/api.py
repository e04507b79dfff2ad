from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request

from app.accounts.access import CrewOrScada, Planner, Viewer
from app.core import clock
from app.core.fields import CLOCK_TOLERANCE, Moment, RowId
from app.core.orm import fetch
from app.core.paging import Listing, Paging, page_of
from app.core.web import bodies
from app.imports import web as imports
from app.weather import flying, importing, stations
from app.weather.hours import Hour, hourly
from app.weather.models import Station, WeatherHour
from app.weather.schemas import (
    FlyingWindow,
    HourOut,
    LinkIn,
    LinkOut,
    Readings,
    StationIn,
    StationOut,
    Stored,
    WeatherImported,
    WeatherOptions,
)

router = APIRouter(prefix="/weather", tags=["Weather"])


class HourQuery(Paging):
    since: Moment | None = None


@router.post("/import", **bodies.TAKES_FILE)
async def import_weather(
    caller: Planner, request: Request, query: Annotated[WeatherOptions, Query()]
) -> WeatherImported:
    """Import a table of readings, all or nothing. Stations that are new are added."""
    return await imports.receive(caller, request, importing.IMPORTER, query)


@router.get("/stations")
def list_stations(caller: Viewer, paging: Annotated[Paging, Query()]) -> Listing[StationOut]:
    with caller.read() as db:
        page = page_of(db, sa.select(Station), [Station.name_key], paging)
        return page.listing(StationOut.model_validate)


@router.post("/stations", status_code=201)
def add_station(caller: Planner, typed: StationIn) -> StationOut:
    with caller.write() as db:
        return StationOut.model_validate(stations.save(db, typed))


@router.put("/stations/{station_id}")
def change_station(caller: Planner, station_id: RowId, typed: StationIn) -> StationOut:
    with caller.write() as db:
        return StationOut.model_validate(stations.save(db, typed, fetch(db, Station, station_id)))


@router.get("/stations/{station_id}/links")
def list_station_links(caller: Viewer, station_id: RowId) -> Listing[LinkOut]:
    with caller.read() as db:
        links = stations.links(db, fetch(db, Station, station_id).id)
        return Listing(items=[LinkOut.model_validate(link) for link in links], next=None)


@router.post("/stations/{station_id}/links", status_code=201)
def link_station(caller: Planner, station_id: RowId, typed: LinkIn) -> LinkOut:
    """Without a link, a tower takes the nearest station within 50 km."""
    with caller.write() as db:
        return LinkOut.model_validate(stations.link(db, station_id, typed))


@router.delete("/links/{link_id}", status_code=204)
def unlink_station(caller: Planner, link_id: RowId) -> None:
    with caller.write() as db:
        stations.unlink(db, link_id)


@router.post("/stations/{station_id}/readings")
def push_weather(caller: CrewOrScada, station_id: RowId, typed: Readings) -> Stored:
    # A station's clock may be a little fast.
    observed_until = clock.now() + CLOCK_TOLERANCE
    hours = hourly((Hour(**dict(reading)) for reading in typed.items), observed_until)
    with caller.write() as db:
        stations.store(db, station := fetch(db, Station, station_id), hours)
        return Stored(stations=[station.name], hours=len(hours))


@router.get("/stations/{station_id}/hours")
def list_weather_hours(
    caller: Viewer, station_id: RowId, query: Annotated[HourQuery, Query()]
) -> Listing[HourOut]:
    with caller.read() as db:
        hours = sa.select(WeatherHour).filter_by(station_id=fetch(db, Station, station_id).id)
        hours = hours.where(WeatherHour.at >= query.since) if query.since else hours
        return page_of(db, hours, [WeatherHour.at], query).listing(HourOut.model_validate)


@router.get("/flying-windows")
def list_flying_windows(caller: Viewer) -> Listing[FlyingWindow]:
    """The coming week's spells of humid, rainless, calm air."""
    with caller.read() as db:
        station_ids = [station.id for station in stations.all_stations(db)]
        return Listing(items=flying.windows(db, station_ids), next=None)
