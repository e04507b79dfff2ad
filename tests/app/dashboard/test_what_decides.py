"""Pages show a string against its own limit, and call each state by one name."""

from datetime import timedelta

from app.core import clock
from app.weather.models import Station, WeatherHour
from tests.support.sites import days_ago, on_sqlite_only
from tests.support.washing import swab
from tests.support.work import pdf_text


@on_sqlite_only
def test_the_worst_string_is_the_one_nearest_its_own_limit(empty):
    register = (
        "line,tower,string,voltage_kv,creepage_mm\nCoast,T1,A,220,9000\nCoast,T2,A,220,4000\n"
    )
    assert empty.import_register(register).is_success
    swab(empty, 1, 0.3)
    swab(empty, 1, 0.08, "T2")
    short, long = (each["condition"] for each in empty.get("/strings", order="worst")["items"])
    assert (short["grade"], long["grade"]) == ("II", "IV")
    assert "T2 · A 164% of 0.049" in empty.admin.words("/")


@on_sqlite_only
def test_each_state_has_one_name_and_stale_trusted_evidence_is_not_called_provisional(utility):
    swab(utility, 1, 0.3)
    swab(utility, 200, 0.3, "T2")
    stale = utility.admin.words("/strings/3")
    assert "trusted evidence" in stale
    places = ("/strings", "/schedule", "/field/towers/1")
    texts = [*map(utility.admin.words, places), pdf_text(utility.api.get("/lines/1/report"))]
    assert all("Trusted" in text and "Graded" not in text for text in texts)
    assert all("Not relied on" in text for text in (stale, texts[0]))
    assert "Provisional" not in " ".join([stale, *texts[:3]])


@on_sqlite_only
def test_the_estimate_runs_through_the_past_and_falls_at_each_wash(utility):
    for days in (400, 100):
        utility.post("/strings/1/washes", washed_at=days_ago(days))
    swab(utility, 200, 0.08)
    swab(utility, 10, 0.06)
    forecast = utility.get("/strings/1/forecast")
    past = [(point["at"][:10], point["esdd_mg_cm2"]) for point in forecast["past"]]
    assert (past[0][0], past[-1][0]) == (days_ago(400)[:10], forecast["points"][0]["at"][:10])
    assert round(dict(past)[days_ago(200)[:10]], 2) == 0.08
    before = max(esdd for at, esdd in past if at <= days_ago(100)[:10])
    assert 0.25 < dict(past)[days_ago(100)[:10]] / before < 0.35


@on_sqlite_only
def test_rain_and_its_station_are_shown_with_no_estimate(utility):
    assert "No weather station covers this tower" in utility.admin.words("/strings/1")
    hour = clock.now().replace(minute=0, second=0, microsecond=0) - timedelta(days=3)
    with utility.site.write() as db:
        db.add(Station(name="Hill", name_key="hill", latitude=27, longitude=85.2))
        db.flush()
        db.add(WeatherHour(station_id=1, at=hour, rain_mm=9, is_forecast=False))
    assert "Daily rain is from Hill" in utility.admin.words("/strings/1")
    assert '"rain_mm": 9' in utility.admin.get("/strings/1").text
