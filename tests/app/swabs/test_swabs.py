from datetime import timedelta

import pytest
import sqlalchemy as sa

from app.conditions import evidence
from app.core import clock
from app.core.exports import TableFormat, write_table
from app.weather.models import Station, WeatherHour
from tests.support.calibrating import SOUND, on_sqlite
from tests.support.sites import days_ago

READINGS = {"conductivity_us_cm": 200, "temperature_c": 25, "volume_ml": 1000, "area_cm2": 1591}


def swab(utility, days=2, string_id=1, **fields):
    return utility.post(f"/strings/{string_id}/swabs", taken_at=days_ago(days), **fields)


def observed(utility, string_id=1):
    with utility.site.read() as db:
        return evidence.of_strings(db, [string_id])[string_id]


def send(utility, table, **query):
    return utility.api.post("/swabs/import", content=table, params=query)


def test_a_swab_is_worked_out_kept_once_and_voided_but_not_deleted(utility):
    first = swab(utility, **READINGS, disc=2, nsdd_mg_cm2=0.4)
    assert (first["esdd_mg_cm2"], first["grade"]) == (0.05992, "I")
    assert swab(utility, **READINGS, disc=2)["id"] == first["id"]
    assert [(each.source, each.trusted) for each in observed(utility)] == [("swab", True)]
    assert "0.060" in utility.admin.words("/strings/1")

    assert utility.admin.submit(f"/swabs/{first['id']}/void", why="Wrong tower").is_success
    (kept,) = utility.get("/swabs", voided=True)["items"]
    assert kept["void_reason"] == "Wrong tower"
    assert observed(utility) == utility.get("/swabs", voided=False)["items"] == []


@on_sqlite
def test_a_wrong_swab_is_refused_by_its_field(utility):
    for fields, field in [
        ({}, "esdd_mg_cm2"),
        ({"esdd_mg_cm2": 0}, "esdd_mg_cm2"),
        ({"esdd_mg_cm2": 60}, "esdd_mg_cm2"),
        (READINGS | {"esdd_mg_cm2": 0.006}, "esdd_mg_cm2"),
        (READINGS | {"volume_ml": None}, "volume_ml"),
        (READINGS | {"volume_ml": 1}, "volume_ml"),
        (READINGS | {"temperature_c": 77, "corrected_to_25c": False}, "temperature_c"),
        (READINGS | {"temperature_c": 10}, "corrected_to_25c"),
        (READINGS | {"temperature_c": 10, "esdd_mg_cm2": 0.2}, "esdd_mg_cm2"),
        (READINGS | {"conductivity_us_cm": 0.2}, "conductivity_us_cm"),
        ({"esdd_mg_cm2": 0.1, "taken_at": days_ago(-1)}, "taken_at"),
    ]:
        answer = utility.api.post("/strings/1/swabs", json={"taken_at": days_ago(1)} | fields)
        assert answer.json()["errors"][0]["field"] == field, fields
    form = utility.admin.submit("/strings/1/swabs", taken_at="2026-12-01T10:00", esdd_mg_cm2="")
    assert form.status_code == 422
    assert "Give the ESDD, or the conductivity" in form.text
    assert utility.get("/swabs")["items"] == []


@on_sqlite
def test_a_conductivity_that_the_meter_corrected_is_not_corrected_again(utility):
    cold = READINGS | {"temperature_c": 10}
    # 200 × 1.2817 = 256.3 µS/cm at 20 °C, against 179.1 for the corrected reading.
    assert swab(utility, **cold, corrected_to_25c=False)["esdd_mg_cm2"] == 0.08669
    assert swab(utility, **cold, corrected_to_25c=True)["esdd_mg_cm2"] == 0.05992
    assert swab(utility, **cold, esdd_mg_cm2=0.06)["corrected_to_25c"] is None

    typed = {"taken_at": "2026-11-20T10:00", **READINGS, "temperature_c": ""}
    asked = utility.admin.submit("/strings/2/swabs", **typed, corrected_to_25c="")
    assert "Say whether the meter" in asked.text
    assert utility.admin.submit("/strings/2/swabs", **typed, corrected_to_25c="yes").is_success

    table = "line,tower,string,date,conductivity_us_cm,temp,volume_ml,area_cm2,Corrected to 25 °C\n"
    table += "Coast,T1,A,2026-11-21,200,10,1000,1591,No\nCoast,T1,A,2026-11-22,200,10,1000,1591,\n"
    assert [error["row"] for error in send(utility, table).json()["errors"]] == [3]
    assert send(utility, table, corrected_to_25c="yes").json()["ignored_columns"] == []
    newest = [(s["corrected_to_25c"], s["esdd_mg_cm2"]) for s in utility.get("/swabs")["items"]]
    assert newest[:3] == [(True, 0.05992), (False, 0.08669), (True, 0.05992)]


def test_an_import_is_all_or_nothing_and_safe_to_repeat(utility):
    table = "Line;Tower;String;Date;Side;Conductivity (mS/cm);Temp (°C);Volume (L);Area (cm²);Lab\n"
    table += "coast;t1;a;25/11/2026;Underside;0,2;25;1;1.591;North\n"
    wrong = table + "Coast;T9;A;26/11/2026;;0,2;25;1;1591\nCoast;T2;A;26/11/2026;;0,2;;1;1591\n"
    errors = send(utility, wrong).json()["errors"]
    assert [(e["row"], e["field"]) for e in errors] == [(3, "tower"), (4, "corrected_to_25c")]
    assert utility.get("/swabs")["items"] == []

    summary = send(utility, table).json()
    assert (summary["swabs_added"], summary["ignored_columns"]) == (1, ["lab"])
    (added,) = utility.get("/swabs")["items"]
    assert (added["esdd_mg_cm2"], added["surface"]) == (0.05992, "bottom")
    assert added["taken_at"] == "2026-11-25T23:59:00Z"
    utility.post(f"/swabs/{added['id']}/void", why="Spilt")
    assert send(utility, table).json()["already_known"] == 1


@on_sqlite
def test_an_import_reads_workbooks_and_guesses_no_unit_or_date_order(utility):
    header = ["line", "tower", "string", "date", "time", "ESDD (µg/cm²)"]
    row = ["Coast", "T1", "A", (clock.now() - timedelta(days=3)).date(), "14:30", 120]
    assert send(utility, write_table(header, [row], TableFormat.XLSX, None)).is_success
    (added,) = utility.get("/swabs")["items"]
    assert (added["esdd_mg_cm2"], added["taken_at"][11:16]) == (0.12, "14:30")
    unclear = "line,tower,string,date,esdd\nCoast,T1,A,01/02/2026,0.1\n"
    assert "day first or month first" in send(utility, unclear).text
    assert send(utility, unclear, date_order="dmy").is_success
    unitless = "line,tower,string,date,conductivity\nCoast,T1,A,2026-02-01,200\n"
    assert "Head it like conductivity_us_cm" in send(utility, unitless).text


@on_sqlite
def test_the_swabs_of_one_climb_are_one_observation_and_a_top_alone_is_not_trusted(utility):
    swab(utility, esdd_mg_cm2=0.02, disc=1, surface="top", area_cm2=500)
    (top_only,) = observed(utility)
    assert (top_only.trusted, top_only.high) == (False, pytest.approx(0.06))
    swab(utility, esdd_mg_cm2=0.18, disc=1, surface="bottom", area_cm2=1500)
    swab(utility, esdd_mg_cm2=0.3, disc=7)
    (both,) = observed(utility)
    assert (both.trusted, both.estimate, both.high) == (True, pytest.approx(0.22), 0.3)


@on_sqlite
def test_a_disc_that_was_wiped_says_nothing_of_its_string_until_a_wash(utility):
    swab(utility, 40, esdd_mg_cm2=0.3, disc=1)
    again = swab(utility, 10, esdd_mg_cm2=0.02, disc=1)
    assert "Swab another disc" in again["unpaired_because"]
    assert [each.trusted for each in observed(utility)] == [True, False]
    utility.post("/strings/1/washes", washed_at=days_ago(20))
    assert [each.trusted for each in observed(utility)] == [True, True]


def test_pairing_follows_retagging_washes_and_rain(utility):
    utility.post("/setups", name="Camera", instrument="camera", standard_distance_m=8)
    recording = utility.inspect(0.1, setup="Camera", captured_at=days_ago(5), **SOUND)
    taken = swab(utility, esdd_mg_cm2=0.1)
    assert taken["recording_ids"] == [recording["id"]]

    def obstacle():
        return utility.get(f"/swabs/{taken['id']}")["unpaired_because"]

    for change, undo, why in [
        ({"string": "B"}, {"string": "A"}, "no recording"),
        ({"captured_at": days_ago(10)}, {"captured_at": days_ago(5)}, "no recording"),
        ({"captured_at": days_ago(1.5)}, {"captured_at": days_ago(5)}, "after the swab"),
        ({"several_strings": True}, {"several_strings": False}, "several strings"),
        ({"humidity_pct": None}, {"humidity_pct": 85}, "at the tower"),
    ]:
        utility.api.patch(f"/recordings/{recording['id']}", json=change | {"why": "Checked"})
        assert why in obstacle()
        utility.api.patch(f"/recordings/{recording['id']}", json=undo | {"why": "Checked"})
        assert obstacle() is None

    # The second is known only by its day, so it may have followed the recording.
    for washed_at in (days_ago(4), f"{days_ago(5)[:10]}T00:00:00Z"):
        wash = utility.post("/strings/1/washes", washed_at=washed_at)
        assert "washed between" in obstacle()
        utility.post(f"/washes/{wash['id']}/void", why="Another string")

    def rain(days, fall_mm):
        hour = (clock.now() - timedelta(days=days)).replace(minute=0, second=0, microsecond=0)
        with utility.site.write() as db:
            db.add(WeatherHour(station_id=1, at=hour, rain_mm=fall_mm, is_forecast=False))

    with utility.site.write() as db:
        db.add(Station(name="Coast", name_key="coast", latitude=27, longitude=85.2))
    rain(5.1, 30)
    rain(4, 3)
    assert obstacle() is None
    rain(3, 3)
    assert "rain" in obstacle()


@on_sqlite
def test_evidence_takes_as_many_queries_for_a_thousand_strings_as_for_one(utility):
    for string_id, string in enumerate("AB", 1):
        utility.inspect(0.1 * string_id, string=string)
        swab(utility, 0.5, string_id, esdd_mg_cm2=0.1)
    queries = []
    sa.event.listen(utility.site.database.engine, "before_execute", lambda *_: queries.append(1))
    with utility.site.read() as db:
        evidence.of_strings(db, [1])
        for_one = len(queries)
        found = evidence.of_strings(db, range(1, 1001))
    assert len(queries) == 2 * for_one
    assert [[each.source for each in found[n]] for n in (2, 3)] == [["uv", "swab"], []]
