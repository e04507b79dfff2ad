from datetime import timedelta

import pytest

from app.alarms import wet_weather
from app.conditions import service
from app.core import clock
from app.weather.models import Station, WeatherHour
from tests.support.integrations import Monitor, ago
from tests.support.sites import days_ago
from tests.support.washing import condition, swab, wash

ZONED = "line,tower,string,zone\nCoast,T1,A,Shore\nCoast,T2,A,Shore\n"


@pytest.fixture
def zoned(utility):
    """T1 and T2 share a zone, and every string has five days left on its calendar."""
    assert utility.import_register(ZONED).is_success
    washes = f"line,tower,string,date\nCoast,all,all,{days_ago(360)}"
    assert utility.api.post("/past/washes/import", content=washes).is_success
    return utility


def postponed(utility):
    return {s["tower"] + s["string"] for s in utility.get("/strings", postponed=True)["items"]}


def after_days(utility, monkeypatch, days):
    later = clock.now() + timedelta(days=days)
    monkeypatch.setattr(clock, "now", lambda: later)
    with utility.site.write() as db:
        assert service.any_outdated(db)
        service.renew(db)
        assert not service.any_outdated(db)
    utility.work()


def test_a_swab_speaks_for_its_tower_and_zone_until_it_is_voided(zoned):
    taken = swab(zoned, 2, 0.015)
    assert postponed(zoned) == {"T1A", "T1B", "T2A", "T2B"}
    far = condition(zoned, "T2")
    assert (far["basis"], far["inferred"], far["trusted"]) == ("zone", True, True)
    assert "Trusted Inferred" in zoned.admin.words("/strings")
    zoned.post(f"/swabs/{taken['id']}/void", why="Wrong tower")
    assert postponed(zoned) == set()
    assert condition(zoned, "T2")["grade"] is None


def test_a_large_zone_gains_through_a_job_but_lapses_without_waiting_for_one(zoned, monkeypatch):
    monkeypatch.setattr(service, "MOST_FOLLOWING_AT_ONCE", 1)
    taken = swab(zoned, 2, 0.015)
    assert postponed(zoned) == {"T1A", "T1B"}
    zoned.work()
    assert "T2A" in postponed(zoned)
    zoned.post(f"/swabs/{taken['id']}/void", why="Wrong tower")
    assert postponed(zoned) == set()
    zoned.work()
    assert condition(zoned, "T2")["grade"] is None


def test_a_bulk_change_suspends_postponements_until_workers_have_weighed_it(zoned, monkeypatch):
    swab(zoned, 2, 0.015)
    before = zoned.get("/strings")
    monkeypatch.setattr(service, "BATCH", 1)
    with zoned.site.write() as db:
        service.refresh(db, [1, 2])
    assert postponed(zoned) == set()
    zoned.work()
    assert zoned.get("/strings") == before


def test_a_reference_that_moves_to_another_zone_stops_speaking_for_the_first(zoned):
    swab(zoned, 2, 0.015)
    assert zoned.import_register("line,tower,string,zone\nCoast,T1,A,Inland\n").is_success
    assert postponed(zoned) == {"T1A", "T1B"}


def test_savings_count_only_postponed_days_and_stop_when_evidence_goes_stale(zoned, monkeypatch):
    zoned.api.patch("/washing-rules", json={"wash_cost": 365, "inspection_cost": 25})
    swab(zoned, 0, 0.015)
    assert zoned.get("/savings")["washes_avoided"] == 0
    after_days(zoned, monkeypatch, 105)
    # Four strings for 100 days. T10 is just as late, but only overdue.
    assert zoned.get("/savings")["cost_avoided"] == pytest.approx(4 * 100 - 25)
    after_days(zoned, monkeypatch, 100)
    assert postponed(zoned) == set()
    assert not condition(zoned)["trusted"]
    assert zoned.get("/savings")["washes_put_off"] <= 4 * 175 / 365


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
