"""Causes, places, rates and the inquiry."""

import csv
import io
from datetime import datetime, timedelta

import pytest

from app.weather.models import Station, WeatherHour
from tests.support.sites import days_ago, on_postgres_only, on_sqlite_only
from tests.support.washing import condition, swab, wash
from tests.support.work import day, pdf_text, try_order

# A tenth of a degree of latitude is 11.1195 km, so the line is 33.3585 km long.
REGISTER = (
    "line,tower,string,zone,latitude,longitude,last_washed,voltage_kv,creepage_mm\n"
    + "".join(
        f"Coast,T{tower},{string},Shore,{27 + at / 10},85,{day(-100)},132,2900\n"
        for at, tower in enumerate((1, 2, 3, 10))
        for string in "AB"
    )
)


@pytest.fixture
def coast(empty):
    assert empty.import_register(REGISTER + "Unmapped,U1,A,,,,,,").is_success
    return empty


def trip(utility, days=2, **more):
    return utility.post("/flashovers", **{"line": "Coast", "occurred_at": days_ago(days)} | more)


def flashed(utility):
    strings = utility.get("/strings")["items"]
    return {s["tower"] + s["string"] for s in strings if s["condition"]["flashed_over"]}


def is_held(utility):
    return try_order(utility, 1, method="live").status_code == 409


@pytest.mark.parametrize(
    ("cause", "database_url"),
    [("lightning", "sqlite"), ("Birds", "postgres")],
    indirect=["database_url"],
)
def test_lightning_and_birds_demand_no_wash_but_hold_live_work_until_someone_has_looked(
    coast, cause
):
    before = condition(coast)
    trip(coast, tower="T1", string="A", cause=cause)
    assert condition(coast) == before
    assert is_held(coast)
    coast.post("/alarms/1/close", why="The discs are whole")
    assert not is_held(coast)


def test_a_trip_falls_on_the_nearest_towers_strings_until_it_is_traced(coast):
    assert trip(coast, 5)["tower_id"] is None
    assert flashed(coast) == set()
    located = trip(coast, distance_km=17)
    assert (located["place"], flashed(coast)) == ("Coast at 17 km, near T3", {"T3A", "T3B"})
    assert trip(coast, distance_km=17)["id"] == located["id"]
    path, same = f"/flashovers/{located['id']}", {"line": "Coast", "occurred_at": days_ago(2)}
    assert coast.api.post("/flashovers", json=same | {"cause": "wind"}).status_code == 409
    assert "only 33.4 km" in coast.api.post("/flashovers", json=same | {"distance_km": 170}).text
    coast.post(f"{path}/void", why="A test trip")
    assert flashed(coast) == set()
    coast.post(f"{path}/restore", why="It was real")
    assert flashed(coast) == {"T3A", "T3B"}
    coast.api.put(path, json=same | {"tower": "T2", "string": "B"}).raise_for_status()
    assert flashed(coast) == {"T2B"}
    coast.admin.submit(path, **same, tower="T2", string="B", cause="lightning")
    assert flashed(coast) == set()
    assert "corrected a flashover" in coast.admin.words("/admin/audit")


@on_sqlite_only
def test_a_pollution_flashover_speaks_for_its_tower_and_zone_until_its_cause_changes(coast):
    before = condition(coast, "T1", "B"), condition(coast, "T10")
    assert before[0]["due_on"] > day(30)
    trip(coast, tower="T1", string="A", cause="pollution")
    mate, far = condition(coast, "T1", "B"), condition(coast, "T10")
    assert mate["due_on"] <= day()
    assert far["esdd_high"] > far["limit_mg_cm2"]
    assert [mate["trusted"], far["trusted"]] == [False, False]
    swab(coast, 1, 0.01)
    assert "by a pollution flashover" in coast.admin.words("/strings/1")
    coast.post("/swabs/1/void", why="Wrong jar")
    coast.post("/insulator-types", name="Rod", material="composite", unit_creepage_mm=6000)
    rod = {"kind": "replaced", "occurred_at": days_ago(1), "insulator_type": "Rod", "units": 1}
    coast.post("/strings/1/events", **rod)
    assert 1 <= condition(coast, "T10")["esdd_mg_cm2"] / far["esdd_mg_cm2"] < 1.1
    coast.post("/string-events/1/void", why="Not done")
    coast.post("/flashovers/1/void", why="Another line")
    assert (condition(coast, "T1", "B"), condition(coast, "T10")) == before


LOG = """Line;Date;Time;Tower;String;Distance (m);Cause;Reclose;Outage minutes
Coast;25.03.2024;4:10 PM;T1;all;;Pollution;lockout;90
Coast;26.03.2024;14:05;;;11000;lightning;yes;0,5
Coast;27.03.2025;;T3;;;Lightning;;
Coast;28.03.2025;;;;;;;
Unmapped;28.03.2025;;;;4000;bird;;
"""


def test_a_log_is_imported_once_and_gives_the_rates_worked_by_hand(coast):
    def send(table):
        return coast.api.post("/past/flashovers/import", content=table).json()

    assert send(LOG)["added"] == 6
    assert (
        send(LOG)["added"],
        send(coast.api.get("/exports/flashovers.csv").content)["added"],
    ) == (0, 0)
    line, unmapped = coast.get("/flashover-rates", first_day="2022-01-01", last_day="2025-12-31")[
        "lines"
    ]
    # Four trips in 33.3585 km over four years. Both strings of T1 are one trip.
    assert line["total"]["per_100_km_year"] == pytest.approx(2.99774, rel=1e-5)
    by_cause = {each["cause"]: round(each["per_100_km_year"], 3) for each in line["causes"]}
    assert by_cause == {"unknown": 0.749, "pollution": 0.749, "lightning": 1.499}
    assert line["outage_minutes"] == 90.5
    assert unmapped["total"] == {"cause": None, "trips": 1, "per_100_km_year": None}
    assert coast.get("/flashover-rates", last_day="2025-12-31")["first_day"] == "2024-01-02"
    exported = coast.api.get("/exports/flashovers.csv?cause=lightning").content.decode("utf-8-sig")
    rows = [(r["tower"], r["nearest_tower"]) for r in csv.DictReader(io.StringIO(exported))]
    assert rows == [("T3", ""), ("", "T2")]
    assert coast.get("/flashovers")["items"][-1]["occurred_at"].startswith("2024-03-25T16:10")
    assert "1 trip" in coast.admin.words("/flashovers")
    assert "cause" in send("line,date,cause\nCoast,2024-01-01,polution")["detail"]


@on_postgres_only
def test_a_later_file_fills_in_a_cause_and_undoing_it_takes_that_back(coast):
    table = "line,tower,date,cause\nCoast,T1," + day(-3) + ",{}"
    first, second, third = (
        coast.api.post("/past/flashovers/import", content=table.format(cause)).json()
        for cause in ("", "birds", "wind")
    )
    assert (flashed(coast), second["added"]) == (set(), 0)
    assert "disagree" in third["warnings"][0]
    for made, left in ((third, set()), (second, {"T1A", "T1B"}), (first, set())):
        coast.post(f"/imports/{made['import_id']}/undo", why="Wrong file")
        assert flashed(coast) == left


@on_postgres_only
def test_the_inquiry_shows_only_what_stood_before_the_flashover(coast):
    swab(coast, 21, 0.3)
    swab(coast, 25, 0.2, "T3")
    swab(coast, 25, 0.9, "T10")
    limit, at = condition(coast)["limit_mg_cm2"], datetime.fromisoformat(days_ago(20))
    with coast.site.write() as db:
        db.add(Station(name="Port", name_key="port", latitude=27, longitude=85))
        db.flush()
        for hours, humidity_pct, rain_mm in ((-50, 60, 0), (-2, 97, 0.4), (3, 99, 30)):
            then = at.replace(minute=0, second=0) + timedelta(hours=hours)
            told = {"humidity_pct": humidity_pct, "rain_mm": rain_mm, "is_forecast": False}
            db.add(WeatherHour(station_id=1, at=then, **told))
    trip(coast, 300, tower="T2", cause="birds")
    trip(coast, 300, tower="T10", cause="birds")
    path = f"/flashovers/{trip(coast, 20, tower='T1', string='A')['id']}"
    then = coast.get(f"{path}/inquiry")
    (string,) = then["strings"]
    assert (string["days_since_wash"], string["trusted"], then["was_wet"]) == (80, True, True)
    assert string["limit_mg_cm2"] == pytest.approx(limit)
    assert string["esdd_mg_cm2"] == pytest.approx(0.3, rel=0.1)
    assert sum(each["rain_mm"] for each in then["days"]) == 0.4
    assert [each["string"] for each in then["readings"]] == ["T1 · A", "T3 · A"]
    assert [each["place"] for each in then["earlier"]] == ["Coast · T2"]

    wash(coast, 19)
    coast.post("/insulator-types", name="Rod", material="composite", unit_creepage_mm=4500)
    coast.post(
        "/strings/1/events",
        kind="replaced",
        occurred_at=days_ago(10),
        insulator_type="Rod",
        units=1,
    )
    coast.post("/strings/1/swabs", taken_at=days_ago(1), esdd_mg_cm2=0.01, nsdd_mg_cm2=1.9)
    assert condition(coast)["limit_mg_cm2"] != pytest.approx(limit)
    assert coast.get(f"{path}/inquiry") == then
    for words in (coast.admin.words(path), pdf_text(coast.api.get(f"{path}/report"))):
        assert "The evidence points to pollution." in words
        assert "washed 80 days before" in words
    assert "changes no wash date" in pdf_text(
        coast.api.get(f"/flashovers/{trip(coast)['id']}/report")
    )
