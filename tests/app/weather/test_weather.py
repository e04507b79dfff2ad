import json
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from app.core import clock
from app.weather import service
from app.weather.hours import hour_ending
from tests.support import files


def hours_on(hours):
    return hour_ending(clock.now()) + timedelta(hours=hours)


def station(utility, name="Mast", latitude=27.0, **more):
    return utility.post("/weather/stations", name=name, latitude=latitude, longitude=85.2, **more)[
        "id"
    ]


def push(utility, station_id, readings):
    items = [{"at": hours_on(hours).isoformat(), **values} for hours, values in readings.items()]
    utility.post(f"/weather/stations/{station_id}/readings", items=items)


def test_a_tower_takes_its_linked_station_or_else_the_nearest_in_reach(utility):
    far = station(utility, "Far", 28)
    with utility.site.read() as db:
        assert service.stations_of(db) == {}
    near = station(utility, "Near", 27.1)
    utility.admin.submit(f"/weather/stations/{far}/links", line="Coast", tower="T2")
    with utility.site.read() as db:
        assert service.stations_of(db) == {1: near, 2: far, 3: near}


def test_a_stations_humidity_grades_a_waiting_recording_with_a_wider_interval(utility):
    at, content = hours_on(-30).isoformat(), files.uv_csv(0.16)
    waiting = utility.grade(content, captured_at=at, humidity_pct=None)
    assert waiting["assessment"]["reason"] == "humidity_missing"
    push(utility, station(utility), {-30: {"humidity_pct": 85}})
    utility.work()
    borrowed = utility.get(f"/recordings/{waiting['id']}")["assessment"]
    measured = utility.grade(content, tower="T2", captured_at=at)["assessment"]
    assert borrowed["esdd_high"] > 1.2 * measured["esdd_high"]


def test_forecast_rain_never_becomes_observed_rain(utility, monkeypatch):
    mast, start, end = station(utility), hours_on(0), hours_on(9)
    push(utility, mast, {5: {"rain_mm": 30}})
    monkeypatch.setattr(clock, "now", lambda: end)
    readings = [{"at": (start + timedelta(hours=5)).isoformat(), "humidity_pct": 80}]
    utility.post(f"/weather/stations/{mast}/readings", items=readings)
    with utility.site.read() as db:
        assert service.rainy_hours(db, [mast], start) == {}
        assert service.daily_rain_mm(db, [mast], start) == {}


def test_only_humid_calm_rainless_hours_suit_a_flight(utility):
    good = {"humidity_pct": 85, "wind_m_s": 2, "rain_mm": 0}
    spoilt = [{"humidity_pct": 60}, {"humidity_pct": 97}, {"wind_m_s": 12}, {"rain_mm": 1}]
    push(
        utility,
        station(utility),
        dict(enumerate([good, good, *(good | s for s in spoilt), good], 3)),
    )
    windows = utility.get("/weather/flying-windows")["items"]
    assert len(windows) == 2
    assert "2 h Mast 85%" in utility.admin.words("/weather")


@pytest.fixture
def stand_in():
    """Answers as Open-Meteo does, to those who have the key."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if "apikey=secret-key" in self.path else 400)
            self.end_headers()
            hourly = {
                "time": [int(hours_on(hours).timestamp()) for hours in (-2, 6)],
                "relative_humidity_2m": [91, None],
                "precipitation": [0.4, 7],
                "temperature_2m": [3, 4],
                "wind_speed_10m": [36, 0],
            }
            self.wfile.write(json.dumps({"hourly": hourly}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/forecast"
        server.shutdown()


def test_the_feed_reports_a_wrong_key_then_stores_hours_and_never_shows_the_key(utility, stand_in):
    path = f"/weather/stations/{station(utility, uses_feed=True)}/hours"
    utility.admin.submit("/weather/settings", feed_url=stand_in, feed_key="wrong")
    utility.work()
    assert "The feed answered 400" in utility.admin.words("/weather")
    utility.admin.submit("/weather/settings", feed_url=stand_in, feed_key="secret-key")
    utility.work()
    hours = [(hour["wind_m_s"], hour["is_forecast"]) for hour in utility.get(path)["items"]]
    assert hours == [(10, False), (0, True)]
    assert "secret-key" not in utility.admin.get("/weather").text + utility.admin.words(
        "/admin/audit"
    )
