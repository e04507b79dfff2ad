from datetime import date, timedelta

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from app.assets import yearly
from app.assets.calendars import CalendarIn
from app.core import clock
from app.weather.models import Station, WeatherHour
from ml.forecast.seasons import RiskSeason, YearlyDay
from tests.support.calibrating import on_sqlite
from tests.support.washing import condition, swab, wash


def ahead(days):
    return clock.now().date() + timedelta(days=days)


def span(first, last):
    return f"{ahead(first):%d %b} to {ahead(last):%d %b}"


@pytest.mark.parametrize("typed", ["Nov to Feb", "1 Nov – 29 Feb", "NOV-feb", "November 1 - Feb"])
def test_a_season_is_read_however_it_is_spelt(typed):
    assert CalendarIn(season=typed).season == "11-01/02-29"


@pytest.mark.parametrize("typed", ["winter", "1 Nov", "1/11 to 1/2", "Nov to Feb to May", ","])
def test_a_season_that_is_unclear_is_refused(typed):
    with pytest.raises(ValidationError, match="Write it like"):
        CalendarIn(season=typed)


days = st.dates(date(2000, 1, 1), date(2000, 12, 31)).map(lambda d: YearlyDay(d.month, d.day))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sets(st.builds(RiskSeason, days, days), min_size=1, max_size=3))
def test_seasons_that_are_spelt_out_read_back_the_same(seasons):
    assert (
        set(yearly.seasons_in(CalendarIn(season=yearly.spelt_seasons(seasons)).season)) == seasons
    )


def test_deadlines_may_be_several_and_may_carry_a_year():
    assert CalendarIn(deadline="October 31, 2026 and 30 Apr").deadline == "04-30,10-31"


def test_a_zones_season_gathers_a_wash_and_the_page_says_whether_the_crews_can_do_it(utility):
    utility.import_register("line,tower,string,zone\nCoast,T1,A,Shore\n")
    wash(utility, 100)
    swab(utility, 0, 0.04)
    assert condition(utility)["due_on"] > str(ahead(60))
    assert "No line or zone has a risk season" in utility.admin.words("/seasons")
    assert utility.admin.submit("/zone-season", zone="Shore", season=span(40, 280)).is_success
    found = condition(utility)
    assert (found["due_on"], "risk season" in found["reason"]) == (str(ahead(40)), True)

    (season,) = utility.get("/seasons")["items"]
    listed = utility.get("/strings", zone="Shore", due_by=season["wash_by"])["items"]
    assert season["places"][0]["due_before"] == len(listed) > 0
    assert (season["finish_on"], season["can_finish"]) == (None, False)
    assert "too few crews" in utility.admin.words("/seasons")
    every_day = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    utility.post("/crews", name="North", method="live", strings_per_day=1, weekdays=every_day)
    (season,) = utility.get("/seasons")["items"]
    more_days = season["washes_on_site"] - 1
    assert (season["finish_on"], season["start_by"], season["can_finish"]) == (
        str(ahead(more_days)),
        str(ahead(40 - more_days)),
        True,
    )
    assert "The crews have the days" in utility.admin.words("/seasons")
    utility.post("/strings/1/flashovers", occurred_at=clock.now().isoformat())
    (season,) = utility.get("/seasons")["items"]
    assert (season["places"][0]["need_outage"], season["can_finish"]) == (1, False)

    assert utility.api.put("/zone-seasons", json={"zone": "Shore", "season": "none"}).is_success
    assert utility.get("/seasons")["items"] == []
    assert utility.api.put("/zone-seasons", json={"zone": "X", "season": "Nov"}).status_code == 404


@on_sqlite
def test_a_line_takes_an_interval_with_deadlines_and_a_firm_one_that_evidence_cannot_move(utility):
    wash(utility, 200)
    swab(utility, 0, 0.005)
    row = f"Coast;210;30 Apr, 31 Oct;{ahead(50):%d %b};Nov-Feb"
    table = f"Line;Interval days;Deadlines;Firm deadline;Fog season\n{row}\n"
    assert utility.api.post("/calendars/import", content=table).json()["lines_updated"] == 1
    (line,) = utility.get("/calendars")["items"]
    assert (line["calendar"], line["deadline"]) == ("both", "30 Apr, 31 Oct")
    assert condition(utility)["due_on"] == str(ahead(50))
    assert "Without fail by" in utility.admin.words("/calendars")
    assert utility.admin.submit("/calendars/1", firm_deadline="", season="Nov to Feb").is_success
    assert utility.get("/calendars")["items"] == [line | {"firm_deadline": None}]
    assert condition(utility)["due_on"] == str(ahead(180))


def test_a_season_is_proposed_from_the_stations_wet_hours(utility):
    assert utility.get("/seasons/proposal", line_id=1)["season"] is None
    with utility.site.write() as db:
        db.add(station := Station(name="Pier", name_key="pier", latitude=27, longitude=85.2))
        db.flush()
        times = [clock.now() - timedelta(hours=2 * step) for step in range(4380)]
        common = {"station_id": station.id, "is_forecast": False}
        hours = [
            common | {"at": at, "humidity_pct": 95 if at.month in (12, 1) and at.hour < 8 else 60}
            for at in times
        ]
        db.execute(sa.insert(WeatherHour), hours)
    assert utility.get("/seasons/proposal", line_id=1)["season"] == "1 Dec to 31 Jan"
    assert "at Pier fall in 1 Dec to 31 Jan" in utility.admin.words("/calendars/1")
