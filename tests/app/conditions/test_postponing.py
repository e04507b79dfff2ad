from datetime import timedelta

import pytest

from app.alarms import wet_weather
from app.conditions import service
from app.core import clock
from app.weather.models import Station, WeatherHour
from tests.support.integrations import Monitor, ago
from tests.support.sites import days_ago
from tests.support.washing import condition, cover_zone, postponed, swab, wash

ZONED = "line,tower,string,zone\nCoast,T1,A,Shore\nCoast,T2,A,Shore\n"


@pytest.fixture
def zoned(utility):
    """T1 and T2 share a zone, and every string has five days left on its calendar."""
    assert utility.import_register(ZONED).is_success
    washes = f"line,tower,string,date\nCoast,all,all,{days_ago(360)}"
    assert utility.api.post("/past/washes/import", content=washes).is_success
    return utility


@pytest.fixture
def covered(zoned):
    cover_zone(zoned)
    return zoned


def after_days(utility, monkeypatch, days):
    later = clock.now() + timedelta(days=days)
    monkeypatch.setattr(clock, "now", lambda: later)
    with utility.site.write() as db:
        assert service.any_outdated(db)
        service.renew(db)
        assert not service.any_outdated(db)
    utility.work()


def test_one_swab_postpones_only_its_own_tower(zoned):
    swab(zoned, 2, 0.015)
    assert postponed(zoned) == {"T1A", "T1B"}
    assert "until 3 of its towers" in " ".join(zoned.get("/strings/3/forecast")["origin"])


def test_a_third_towers_swab_speaks_for_its_zone_until_it_is_voided(zoned, covered):
    taken = swab(zoned, 2, 0.015)
    assert postponed(zoned) == {"T1A", "T1B", "T2A", "T2B"}
    far = condition(zoned, "T2")
    assert (far["basis"], far["inferred"], far["trusted"]) == ("zone", True, True)
    assert "Trusted Inferred" in zoned.admin.words("/strings")
    zoned.post(f"/swabs/{taken['id']}/void", why="Wrong tower")
    assert postponed(zoned) == set()
    assert not condition(zoned, "T2")["trusted"]


def test_a_large_zone_gains_through_a_job_but_lapses_without_waiting_for_one(
    zoned, covered, monkeypatch
):
    monkeypatch.setattr(service, "MOST_FOLLOWING_AT_ONCE", 1)
    taken = swab(zoned, 2, 0.015)
    assert postponed(zoned) == {"T1A", "T1B"}
    zoned.work()
    assert "T2A" in postponed(zoned)
    zoned.post(f"/swabs/{taken['id']}/void", why="Wrong tower")
    assert postponed(zoned) == set()
    zoned.work()
    assert not condition(zoned, "T2")["trusted"]


def test_a_bulk_change_suspends_postponements_until_workers_have_weighed_it(zoned, monkeypatch):
    swab(zoned, 2, 0.015)
    before = zoned.get("/strings")
    monkeypatch.setattr(service, "BATCH", 1)
    with zoned.site.write() as db:
        service.refresh(db, [1, 2])
    assert postponed(zoned) == set()
    zoned.work()
    assert zoned.get("/strings") == before


def test_a_reference_that_moves_to_another_zone_stops_speaking_for_the_first(zoned, covered):
    swab(zoned, 2, 0.015)
    assert zoned.import_register("line,tower,string,zone\nCoast,T1,A,Inland\n").is_success
    assert postponed(zoned) == {"T1A", "T1B"}


def test_savings_count_only_postponed_days_and_stop_when_evidence_goes_stale(zoned, monkeypatch):
    zoned.api.patch("/washing-rules", json={"wash_cost": 365, "inspection_cost": 25})
    swab(zoned, 0, 0.015)
    assert zoned.get("/savings")["washes_avoided"] == 0
    after_days(zoned, monkeypatch, 105)
    # Two strings for 100 days. T2 and T10 are just as late, but only overdue.
    assert zoned.get("/savings")["cost_avoided"] == pytest.approx(2 * 100 - 25)
    after_days(zoned, monkeypatch, 100)
    assert postponed(zoned) == set()
    assert not condition(zoned)["trusted"]
    assert zoned.get("/savings")["washes_put_off"] <= 2 * 175 / 365


def test_an_early_wash_counts_against_the_savings(utility):
    wash(utility, 73)
    wash(utility, 0)
    assert utility.get("/savings")["washes_avoided"] == pytest.approx(-0.8)


def test_wet_weather_raises_one_alarm_for_a_tower_near_its_limit_and_a_wash_clears_it(zoned):
    def warned():
        with zoned.site.write() as db:
            wet_weather.warn(db)
        return [alarm["kind"] for alarm in zoned.get("/alarms", active=True)["items"]]

    swab(zoned, 2, 0.07, "T10")
    swab(zoned, 2, 0.015)
    assert warned() == []
    with zoned.site.write() as db:
        db.add(station := Station(name="Pier", name_key="pier", latitude=27, longitude=85.2))
        db.flush()
        at = clock.now() + timedelta(hours=20)
        db.add(WeatherHour(station_id=station.id, at=at, humidity_pct=96, is_forecast=True))
    assert warned() == warned() == ["wet_weather"]
    for string in "AB":
        wash(zoned, 0, "T10", string)
    assert warned() == []


def test_high_current_at_a_live_sensor_ends_a_postponement_and_the_clean_grade(zoned):
    swab(zoned, 2, 0.015)
    assert "T1A" in postponed(zoned)
    Monitor(zoned).log(ago(minutes=30), [5.0] * 60 + [400.0] * 60, step_s=10, humidity_pct=95)
    assert "T1A" not in postponed(zoned)
    assert condition(zoned, "T1")["grade"] is None


def test_nsdd_lowers_the_limit_of_its_string_and_of_unswabbed_ones_in_its_zone(zoned):
    def limits():
        places = (("T1", "A"), ("T1", "B"), ("T2", "A"), ("T2", "B"), ("T10", "A"))
        return [round(condition(zoned, *place)["limit_mg_cm2"], 4) for place in places]

    found = {"taken_at": days_ago(2), "esdd_mg_cm2": 0.03}
    zoned.post("/strings/3/swabs", **found, nsdd_mg_cm2=0.05)
    heavy = zoned.post("/strings/1/swabs", **found, nsdd_mg_cm2=4.0)
    assert limits() == [0.0406, 0.0406, 0.1, 0.0406, 0.1]
    assert zoned.get("/strings/4/forecast")["limit_mg_cm2"] == pytest.approx(0.0406, abs=1e-4)
    assert condition(zoned)["due_on"] < condition(zoned, "T2")["due_on"]
    zoned.post(f"/swabs/{heavy['id']}/void", why="Another line's sample")
    assert limits() == [0.1] * 5


def test_the_limit_is_worked_out_at_the_highest_voltage(utility):
    rows = "Coast,T1,A,132,,2930\nCoast,T1,B,132,170,2930\n"
    utility.import_register(f"line,tower,string,voltage_kv,highest_voltage_kv,creepage_mm\n{rows}")
    limits = [condition(utility, "T1", name)["limit_mg_cm2"] for name in "AB"]
    assert limits == pytest.approx([0.1, 0.1 * (145 / 170) ** (1 / 0.3)], rel=1e-3)
