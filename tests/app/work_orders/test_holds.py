"""What a crew is told about outages, holds and live-washing rules, and what if it goes ahead."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from app.core import clock, formats
from tests.support.calibrating import on_sqlite
from tests.support.forms import open_form
from tests.support.sites import days_ago
from tests.support.work import (
    add_crew,
    add_outage,
    day,
    due,
    entry,
    flash_over,
    issue,
    pdf_text,
    try_order,
)

ORDER = "/work-orders/1"
MIXED = (
    "line,tower,string,circuit,latitude,longitude,voltage_kv,material\n"
    "Coast,T1,A,1,27,85.2,132,glass\nCoast,T2,A,1,27.01,85.2,400,glass\n"
    "Coast,T3,A,1,27.02,85.2,132,composite\nCoast,T4,A,1,27.03,85.2,,\n"
)
JET = {"voltage_kv": 132, "cleaning_method": "high_pressure_water", "min_distance_m": 3.5}


def send(utility, *args, **more):
    return utility.post(f"{ORDER}/entries", **entry(*args, **more))


def outcomes(utility):
    return [item["outcome"] for item in utility.get(ORDER)["items"]]


def stop(utility):
    return utility.get(f"{ORDER}/route")["items"][0]


def report(utility):
    return pdf_text(utility.api.get(f"{ORDER}/completion-report"))


def spelt(ahead):
    return formats.day(clock.now().date() + timedelta(days=ahead), UTC)


@pytest.fixture
def morning():
    """06:00 tomorrow, so that no test meets midnight."""
    with time_machine.travel(datetime.fromisoformat(f"{day(1)}T06:00Z")) as traveller:
        yield traveller


@on_sqlite
def test_nothing_calls_a_circuit_dead_before_its_outage_and_a_wash_then_is_a_breach(overdue):
    add_outage(overdue, 4, 5)
    issue(overdue, 1, method="dead", planned_on=day(4))
    warning = f"Circuit 1 is LIVE today. Not before {spelt(4)}."
    for path in (ORDER, "/field/orders/1", "/field/towers/1"):
        words = overdue.admin.words(path)
        assert (warning in words, "has an outage" in words) == (True, False), path
    assert stop(overdue)["tasks"][0]["hold"] == warning
    assert "A (circuit 1)" in stop(overdue)["still_live"]
    assert "Hold" not in overdue.admin.words("/work-orders")
    sheet = pdf_text(overdue.api.get(f"{ORDER}/pdf"))
    assert f"Not before {spelt(4)}, and not after the end of {spelt(5)}" in sheet
    assert "DO NOT WASH" not in sheet
    assert "no outage at that time" in send(overdue, "washed", 1)["breach"]
    assert outcomes(overdue) == ["pending"]


def test_an_outage_with_times_is_dead_only_between_them(morning, overdue):
    def at(hour):
        return f"{day()}T{hour}:00+05:45"

    times = {"starts_at": at("14:45"), "ends_at": at("20:45")}  # 09:00 to 15:00 at the site.
    outage = overdue.post("/outages", line="Coast", circuit="1", **times)
    assert (outage["first_day"], outage["last_day"]) == (day(), day())
    days = {"first_day": day(), "last_day": day(), "reference": "SW-7"}
    assert overdue.api.put("/outages/1", json=days).json()["ends_at"] == f"{day()}T15:00:00Z"
    for wrong in (times | {"ends_at": at("14:45")}, times | {"first_day": day(1)}, {}):
        assert overdue.api.put("/outages/1", json=wrong).status_code == 422
    open_form(overdue.admin, "/outages", "/outages/1").post(ends_at=f"{day()}T14:30")
    assert f"{spelt(0)} 09:00 {spelt(0)} 14:30 SW-7" in overdue.admin.words("/outages")
    issue(overdue, 1, 4, 7, method="dead")
    assert f"LIVE now. Not before {spelt(0)} 09:00" in stop(overdue)["tasks"][0]["hold"]
    morning.shift(timedelta(hours=4))
    assert stop(overdue)["tasks"][0]["hold"] is None
    in_time = entry("washed", 1)
    morning.shift(timedelta(hours=6))
    assert "lasted until" in stop(overdue)["tasks"][0]["hold"]
    assert "Hold on 3 strings" in overdue.admin.words("/field/")
    overdue.post("/outages/1/cancel", why="Tidying up")
    assert overdue.post(f"{ORDER}/entries", **in_time)["breach"] is None
    assert send(overdue, "washed", 4)["breach"]


def test_a_wash_against_a_hold_is_reviewed_and_stays_on_record_once_accepted(overdue):
    issue(overdue, 1, 2, method="live")
    flash_over(overdue, 1)
    washed = send(overdue, "washed", 1)
    assert (washed["state"], "flashed over" in washed["breach"]) == ("in_review", True)
    assert send(overdue, "washed", 2)["state"] == "applied"
    assert "Do not wash. It has flashed over" in overdue.admin.words("/field/orders/1")
    assert "1 of 2" in report(overdue)
    overdue.post(f"{ORDER}/review", entry_ids=[washed["id"]], accept=True)
    send(overdue, "sign_off")
    assert outcomes(overdue) == ["washed", "washed"]
    for words in (overdue.admin.words(ORDER), report(overdue)):
        assert "T1 · A was reported washed against a hold" in words
        assert "Accepted by admin" in words
    assert "Washed against a hold" in overdue.admin.words("/work-orders")
    log = overdue.get("/audit", subject="work order 1")["items"]
    assert "reported a wash against a hold" in [each["action"] for each in log]
    assert try_order(overdue, 1, method="live").status_code == 409


@on_sqlite
def test_a_paper_sign_off_against_a_hold_waits_whole_and_only_once(overdue):
    issue(overdue, 1, 2, 4, method="live")
    flash_over(overdue, 1)
    signed = {"washed_at": days_ago(0), "washed_string_ids": [1, 2, 4], "note": "Done by noon"}
    assert "Sent for review" in overdue.admin.submit(f"{ORDER}/complete", **signed).text
    assert overdue.api.post(f"{ORDER}/complete", json=signed).status_code == 409
    assert outcomes(overdue) == ["pending", "washed", "washed"]
    assert "2 of 3" in report(overdue)
    wash, sign_off = overdue.get(f"{ORDER}/entries")["items"]
    overdue.post(f"{ORDER}/review", entry_ids=[wash["id"]], accept=False)
    overdue.post(f"{ORDER}/review", entry_ids=[sign_off["id"]], accept=True)
    order = overdue.get(ORDER)
    assert (order["state"], order["closing_note"]) == ("done", "Done by noon")
    assert "Dismissed by admin" in report(overdue)
    assert due(overdue) & {1, 2, 4} == {1}


@on_sqlite
def test_a_late_entry_is_judged_by_the_holds_of_its_own_time(morning, overdue):
    issue(overdue, 1, 2, method="live")
    flash_over(overdue, 2)
    before_the_flashover, before_the_approval = entry("washed", 1), entry("washed", 2)
    morning.shift(timedelta(hours=2))
    overdue.post("/strings/1/flashovers", occurred_at=clock.now().isoformat())
    overdue.post("/live-approvals", string_ids=[2], engineer="Duty engineer", why="Discs are whole")
    assert overdue.post(f"{ORDER}/entries", **before_the_flashover)["state"] == "applied"
    assert overdue.post(f"{ORDER}/entries", **before_the_approval)["breach"]
    assert send(overdue, "washed", 2)["state"] == "applied"


def test_holds_and_flashovers_on_other_phases_stand_out_everywhere(overdue):
    issue(overdue, 1, method="live")
    issue(overdue, 4, method="live")
    issue(overdue, 7, method="live")
    flash_over(overdue, 2)
    flash_over(overdue, 4)
    for path in ("/work-orders?show=open", "/field/"):
        _, first, second, third = overdue.admin.words(path).split("WO-")
        flagged = [("Flashover on a tower" in w, "Hold on 1" in w) for w in (first, second, third)]
        assert flagged == [(True, False), (False, True), (False, False)]
    shown = [overdue.admin.words(path) for path in (ORDER, "/field/orders/1", "/field/towers/1")]
    shown += [pdf_text(overdue.api.get(f"{ORDER}/pdf")), *stop(overdue)["dangers"]]
    assert ["Flashover on string B" in words for words in shown] == [True] * 5


@on_sqlite
def test_each_tower_prints_its_own_rule_or_that_none_is_set(empty):
    empty.import_register(MIXED)
    empty.api.put("/work-rules", json={"min_nozzle_distance_m": 2.9})
    add_crew(empty, cleaning_method="high_pressure_water")
    issue(empty, 1, 2, 4)
    assert "no particular voltage, so check at each tower: nozzle at least 2.9" in pdf_text(
        empty.api.get(f"{ORDER}/pdf")
    )
    for row in (JET, JET | {"cleaning_method": "helicopter", "min_distance_m": 9}, JET):
        answer = empty.admin.submit("/admin/work/live-rules", **row)
    assert "has a rule for it already" in answer.text
    rule = "/admin/work/live-rules/132.0/high_pressure_water"
    open_form(empty.admin, "/admin/work", rule).post(max_pressure_kpa="6900", materials=["glass"])
    open_form(empty.admin, "/admin/work", "/admin/work/live-weather").post(stop_in_fog=[])
    said = [
        "132 kV, high pressure water: at least 3.5 m from the conductor; "
        "pressure at most 6,900 kPa; only on glass.",
        "No live-washing rule is set for 400 kV, high pressure water.",
        "No live-washing rule is set for a string with no voltage in the register.",
    ]
    assert [s["live_rules"] for s in empty.get(f"{ORDER}/route")["items"]] == [[s] for s in said]
    for words in (pdf_text(empty.api.get(f"{ORDER}/pdf")), empty.admin.words("/field/orders/1")):
        assert all(sentence in words for sentence in said)
        assert ("2.9 m" in words, "9 m" in words, "in rain or fog" in words) == (False,) * 3
    assert "does not permit composite" in empty.api.patch(ORDER, json={"add_string_ids": [3]}).text
    empty.admin.submit(f"{rule}/remove")
    assert [row["cleaning_method"] for row in empty.get("/live-rules")["rows"]] == ["helicopter"]
    assert empty.get("/work-rules")["min_nozzle_distance_m"] == 2.9


@on_sqlite
def test_water_that_the_crew_measures_too_low_holds_the_string(empty):
    empty.import_register(MIXED)
    empty.api.put("/live-rules", json={"rows": [JET | {"min_resistivity_ohm_cm": 1300}]})
    issue(empty, 1, 3, method="live")
    send(empty, "start", resistivity_ohm_cm=900)
    assert "measured 900 Ω·cm, and 132 kV needs 1,300" in send(empty, "washed", 1)["breach"]
    send(empty, "start", resistivity_ohm_cm=2600)
    assert send(empty, "washed", 3)["state"] == "applied"
    readings = report(empty).split("Water resistivity")[-1]
    assert ("900" in readings, "2,600" in readings) == (True, True)


@on_sqlite
def test_a_voided_wash_counts_nowhere_and_can_be_marked_again(overdue):
    issue(overdue, 1, 2)
    send(overdue, "washed", 1)
    overdue.post(f"/washes/{overdue.get(ORDER)['items'][0]['wash_id']}/void", why="Wrong tower")
    assert outcomes(overdue) == ["voided", "pending"]
    assert ("0 of 2" in report(overdue), "Wash voided" in report(overdue)) == (True, True)
    assert "0 washed of 2" in overdue.admin.words("/work-orders")
    overdue.api.put("/exports/maintenance-layout", json={"columns": ["N = {washed}"]})
    assert overdue.api.get("/exports/maintenance.csv").text.split()[-1] == "0"
    assert ",2,0,0," in overdue.api.get("/exports/work-orders.csv").text
    assert "Its wash was voided" in overdue.admin.words("/field/orders/1")
    send(overdue, "washed", 1)
    assert outcomes(overdue) == ["washed", "pending"]


@on_sqlite
def test_signing_off_with_nothing_washed_says_so(overdue):
    issue(overdue, 1, 2)
    page = overdue.admin.submit(f"{ORDER}/complete", washed_at=days_ago(0), skip_reason="Wind")
    assert "Nothing was washed. 2 strings go back" in page.text


@on_sqlite
def test_an_order_with_no_method_counts_as_live_wherever_there_is_no_outage(overdue):
    add_outage(overdue, -1, 1, circuit="2")
    for string_id in (1, 2, 3):
        flash_over(overdue, string_id)
    issue(overdue, 1, 2, 3, 4)
    assert "Hold on 2 strings" in overdue.admin.words("/field/")
    words = overdue.admin.words("/field/orders/1")
    assert "Do not wash. It has flashed over" in words
    assert (words.count("Dead wash only"), "Circuit 1 has no outage" in words) == (1, True)
    assert pdf_text(overdue.api.get(f"{ORDER}/pdf")).count("DO NOT WASH") == 2
    assert [send(overdue, "washed", id_)["state"] for id_ in (1, 2)] == ["in_review", "applied"]
    on_paper = {"washed_string_ids": [1, 2, 3, 4], "washed_at": clock.now().isoformat()}
    assert overdue.post(f"{ORDER}/complete", **on_paper)["state"] == "in_progress"
    assert outcomes(overdue) == ["pending", "washed", "pending", "washed"]
