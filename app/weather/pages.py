from collections import Counter

from fastapi import APIRouter, Response

from app.accounts.access import Admin, Planner, Viewer
from app.assets import register
from app.core import clock, jobs, preferences
from app.core.fields import RowId, time_zones
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.weather import flying, service, stations
from app.weather.models import Station
from app.weather.schemas import LinkIn, StationIn, WeatherPreferences

router = APIRouter(prefix="/weather")


@router.get("")
def weather_page(caller: Viewer) -> Response:
    with caller.read() as db:
        listed = {station.id: station for station in stations.all_stations(db)}
        return caller.render(
            "weather/weather.html",
            stations=listed,
            windows=flying.windows(db, list(listed))[:30],
            humidity_pct=flying.HUMIDITY_PCT,
            towers=Counter(service.stations_of(db).values()),
            last_observed=stations.last_observed(db),
            chosen=preferences.load(db, WeatherPreferences),
            zones=time_zones(),
        )


@router.post("/settings")
def change_weather_settings(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        key = form.text("feed_key") or preferences.load(db, WeatherPreferences).feed_key
        kept_key = key if form.text("feed_url") else None
        preferences.store(db, form.parse(WeatherPreferences, feed_key=kept_key))
        jobs.enqueue(db, stations.FEED_JOB, lane=jobs.Lane.HEAVY)
        return redirect("/weather", "Settings saved.")
    return weather_page(caller)


@router.post("/stations")
def add_station(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        station = stations.save(db, form.parse(StationIn))
        return redirect(f"/weather/stations/{station.id}", "Station added.")
    return weather_page(caller)


@router.get("/stations/{station_id}")
def station_page(caller: Viewer, station_id: RowId) -> Response:
    now = clock.now()
    with caller.read() as db:
        station = fetch(db, Station, station_id)
        around = service.outlook(db, [station_id], now - flying.LOOK_AHEAD, now + flying.LOOK_AHEAD)
        return caller.render(
            "weather/station.html",
            station=station,
            hours=[
                (h.at.timestamp(), h.humidity_pct, h.rain_mm) for h in around.get(station_id, [])
            ],
            humidity_pct=flying.HUMIDITY_PCT,
            links=stations.links(db, station_id),
            lines=register.lines(db),
        )


@router.post("/stations/{station_id}")
def change_station(caller: Planner, station_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        stations.save(db, form.parse(StationIn), fetch(db, Station, station_id))
        return redirect(f"/weather/stations/{station_id}", "Station saved.")
    return station_page(caller, station_id)


@router.post("/stations/{station_id}/links")
def link_station(caller: Planner, station_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        stations.link(db, station_id, form.parse(LinkIn))
        return redirect(f"/weather/stations/{station_id}", "Linked.")
    return station_page(caller, station_id)


@router.post("/links/{link_id}/remove")
def unlink_station(caller: Planner, link_id: RowId) -> Response:
    with caller.write() as db:
        station_id = stations.unlink(db, link_id).station_id
    return redirect(f"/weather/stations/{station_id}", "Unlinked.")
