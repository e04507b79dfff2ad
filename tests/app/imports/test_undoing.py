import pytest

from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.sites import REGISTER, days_ago
from tests.support.washing import condition


def undo(utility, answer):
    return utility.post(f"/imports/{answer.json()['import_id']}/undo", why="A mistake")["kept"]


def washed(utility, day, **query):
    return utility.import_register(f"line,tower,string,last_washed\nCoast,T1,A,{day}", **query)


def last_wash(utility):
    return (condition(utility)["last_washed_at"] or "")[:10]


def test_a_corrected_last_wash_replaces_the_wrong_one_and_can_be_undone(utility):
    wrong = washed(utility, "2025-12-01")
    preview = washed(utility, "2025-01-12", preview=True).json()
    assert "12 Jan 2025, which is before the wash of 1 Dec 2025" in preview["warnings"][0]
    assert (preview["washes_replaced"], last_wash(utility)) == (1, "2025-12-01")
    corrected = washed(utility, "2025-01-12")
    assert (last_wash(utility), condition(utility)["due_on"]) == ("2025-01-12", "2026-01-12")
    undo(utility, corrected)
    assert last_wash(utility) == "2025-12-01"
    corrected = washed(utility, "2025-01-12")
    undo(utility, wrong)
    undo(utility, corrected)
    assert last_wash(utility) == ""


@on_sqlite
def test_a_later_wash_that_a_person_recorded_or_keeps_stands(utility):
    washed(utility, "2025-06-01")
    assert washed(utility, "2025-03-01", keep_later_washes=True).json()["washes_replaced"] == 0
    utility.post("/strings/1/washes", washed_at="2025-12-01T09:00Z")
    assert "That wash stands" in washed(utility, "2025-06-01").json()["warnings"][0]
    assert last_wash(utility) == "2025-12-01"


def test_undoing_a_register_keeps_only_what_has_been_used_or_changed_since(utility):
    before = utility.api.get("/assets/export").text
    table = (
        "line,tower,string,circuit,voltage_kv,zone,last_washed\n"
        "Coast,T1,A,2,400,Shore,2025-03-01\nHill,H1,A,1,132,,2025-03-01\nHill,H2,A,1,132,,\n"
    )
    assert undo(utility, utility.import_register(table)) == []
    assert utility.api.get("/assets/export").text == before

    again = utility.import_register(table)
    utility.post(f"/strings/{utility.string('H1')['id']}/washes", washed_at="2025-04-01T09:00Z")
    utility.api.patch("/strings/1", json={"voltage_kv": 220}).raise_for_status()
    page = utility.admin.submit(f"/imports/{again.json()['import_id']}/undo", why="Old export")
    assert "Strings kept, being in use or edited since: 1." in page.text
    assert "Values left as they are, having changed since: 1." in page.text
    assert [each["tower"] for each in utility.get("/strings", line="Hill")["items"]] == ["H1"]
    assert (utility.string()["voltage_kv"], utility.string()["circuit"]) == (220, "1")
    assert undo(utility, again) == utility.get("/imports")["items"][0]["kept"]


@on_sqlite
def test_what_a_later_file_also_gave_stays_until_that_is_undone_too(empty):
    first = empty.import_register(REGISTER + "Coast,T99,A,1,,\n")
    second = empty.import_register(REGISTER.replace("85.2", "85.3"))
    undo(empty, first)
    assert [each["longitude"] for each in empty.get("/strings")["items"]] == [85.3] * 6
    undo(empty, second)
    assert empty.get("/lines")["items"] == []


def weather(utility, row, heading="rain_mm,rh"):
    table = f"time,{heading}\n2026-03-01T06:00Z,{row}"
    return utility.api.post("/weather/import", params={"station": "Mast"}, content=table)


def test_undoing_weather_brings_back_what_it_overwrote_in_any_order(utility):
    def stored():
        hours = utility.get("/weather/stations/1/hours")["items"]
        return [(hour["rain_mm"], hour["humidity_pct"], hour["wind_m_s"]) for hour in hours]

    utility.post("/weather/stations", name="Mast")
    pushed = {"at": "2026-03-01T06:00Z", "rain_mm": 1, "wind_m_s": 3}
    utility.post("/weather/stations/1/readings", items=[pushed])
    in_inches, corrected = weather(utility, "2,80", "rain_in,rh"), weather(utility, "2,80")
    assert corrected.json()["hours_replaced"] == 1
    undo(utility, in_inches)
    assert stored() == [(2, 80, 3)]
    undo(utility, corrected)
    assert stored() == [(1, None, 3)]


@on_sqlite
def test_a_grade_that_borrowed_a_humidity_goes_when_its_weather_is_undone(utility):
    utility.post("/weather/stations", name="Mast", latitude=27, longitude=85.2)
    imported = weather(utility, "0,85")
    graded = utility.grade(files.uv_csv(0.16), captured_at="2026-03-01T06:00Z", humidity_pct=None)
    assert graded["assessment"]["grade"]
    undo(utility, imported)
    utility.work()
    assert utility.get(f"/recordings/{graded['id']}")["assessment"]["reason"] == "humidity_missing"


@on_sqlite
def test_a_swab_file_is_asked_about_in_its_preview_and_undoing_restores_what_it_replaced(utility):
    def send(rows, **query):
        table = f"line,tower,string,date,esdd\nCoast,T1,A,2026-03-01,{rows}"
        return utility.api.post("/swabs/import", params=query, content=table)

    def standing():
        return [each["esdd_mg_cm2"] for each in utility.get("/swabs", voided=False)["items"]]

    send("0.012")
    utility.post("/strings/1/washes", washed_at="2026-03-01T11:00Z")
    asked = send("0.12\nCoast,T9,A,someday,0.1", preview=True).json()["errors"]
    assert [each["field"] for each in asked] == ["replace", "before_wash", "tower", "taken_at"]
    assert send("0.12", replace=True, before_wash=True, preview=True).json()["swabs_replaced"] == 1
    assert standing() == [0.012]
    corrected = send("0.12", replace=True, before_wash=True)
    assert standing() == [0.12]
    undo(utility, corrected)
    assert standing() == [0.012]
    assert send("0.12", replace=False, before_wash=True).json()["swabs_added"] == 1


@pytest.mark.parametrize(
    ("kind", "path", "fields"),
    [
        ("flashovers", "/past/flashovers/import", {"occurred_at": days_ago(2)}),
        ("washes", "/past/washes/import", {"washed_at": days_ago(2)}),
        ("swabs", "/swabs/import", {"taken_at": days_ago(2), "esdd_mg_cm2": 0.3}),
    ],
)
def test_a_record_that_a_person_has_also_entered_outlives_its_import(utility, kind, path, fields):
    table = f"line,tower,string,date,esdd\nCoast,T1,A,{days_ago(2)},0.3\n"
    made = utility.api.post(path, content=table).json()
    assert utility.post(f"/strings/1/{kind}", **fields)["id"] == 1
    before = utility.string()["condition"]
    utility.post(f"/imports/{made['import_id']}/undo", why="Most of it was wrong")
    assert utility.string()["condition"] == before
