import json
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from app.core import clock
from app.core.database import Database
from app.core.migrating import altering, upgrade
from app.core.settings import Settings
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


def test_only_rain_cleans_and_it_is_totalled_by_the_sites_day(utility):
    utility.api.patch("/settings/site", json={"time_zone": "Asia/Kathmandu"}).raise_for_status()
    mast, start = station(utility), datetime(2026, 3, 1, tzinfo=UTC)
    readings = {
        17: {"rain_mm": 1},
        19: {"rain_mm": 2, "temperature_c": 9},
        20: {"rain_mm": 4, "temperature_c": -3},
        21: {"rain_mm": 8, "snow_mm": 16, "temperature_c": 1},
    }
    items = [{"at": start.replace(hour=at).isoformat(), **more} for at, more in readings.items()]
    utility.post(f"/weather/stations/{mast}/readings", items=items)
    with utility.site.read() as db:
        days = service.daily_rain_mm(db, [mast], start)[mast]
        assert days == {date(2026, 3, 1): 1, date(2026, 3, 2): 10}
        assert sum(mm for _, mm in service.rainy_hours(db, [mast], start)[mast]) == 31


def test_the_hour_under_way_is_observed_only_by_readings_already_taken(utility, monkeypatch):
    mast, end = station(utility), hours_on(0)
    monkeypatch.setattr(clock, "now", lambda: end - timedelta(minutes=30))
    seen = []
    for minutes_before, rain_mm in ((0, 30), (40, 1), (0, 20)):
        at = (end - timedelta(minutes=minutes_before)).isoformat()
        utility.post(f"/weather/stations/{mast}/readings", items=[{"at": at, "rain_mm": rain_mm}])
        (hour,) = utility.get(f"/weather/stations/{mast}/hours")["items"]
        seen.append((hour["rain_mm"], hour["is_forecast"]))
    assert seen == [(30, True), (1, False), (1, False)]


def test_upgrading_makes_the_feeds_coming_hour_a_forecast(tmp_path):
    database = Database(Settings(data_dir=tmp_path, database_url=None))
    with altering(database) as db:
        upgrade(db, "0001")
        for number in (0, 1):
            db.exec_driver_sql(
                f"INSERT INTO stations (id, name, name_key, uses_feed) VALUES {(number,) * 4}"
            )
            for hour in range(4):
                row = (number, f"2026-03-01 0{hour}:00:00.000000", hour > 1)
                db.exec_driver_sql(
                    f"INSERT INTO weather_hours (station_id, at, is_forecast) VALUES {row}"
                )
        upgrade(db)
        flags = db.exec_driver_sql("SELECT is_forecast FROM weather_hours ORDER BY station_id, at")
        assert flags.scalars().all() == [0, 0, 1, 1, 0, 1, 1, 1]
    database.engine.dispose()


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
                "time": [int(hours_on(hours).timestamp()) for hours in (-2, 0)],
                "relative_humidity_2m": [91, None],
                "precipitation": [9.4, 7],
                "rain": [0.3, 7],
                "showers": [0.1, None],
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
    shown = ("wind_m_s", "rain_mm", "snow_mm", "is_forecast")
    hours = [tuple(map(hour.get, shown)) for hour in utility.get(path)["items"]]
    assert hours == [(10, 0.4, 9, False), (0, 7, 0, True)]
    utility.inspect(0.1)
    for page in ("/weather", path.removesuffix("/hours"), "/strings/1"):
        assert '<a href="https://open-meteo.com/">' in utility.admin.get(page).text
    assert "secret-key" not in utility.admin.get("/weather").text + utility.admin.words(
        "/admin/audit"
    )
