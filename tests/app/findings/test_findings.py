"""Findings, and the orders that follow from them."""

import io

import pytest
from PIL import Image

from app.core import clock
from tests.support.forms import forms_in
from tests.support.sites import days_ago, on_postgres_only, on_sqlite_only
from tests.support.washing import condition
from tests.support.work import add_outage, day, due, flash_over, issue, pdf_text, try_order

CRACK = {"found_at": days_ago(2), "component": "insulator", "severity": "high", "action": "repair"}


def order(utility, task, **more):
    usual = {"task": task, "crew": "Line gang", "planned_on": day(), "finding_ids": [1]}
    return utility.api.post("/repair-orders", json=usual | more)


def sign_off(utility, *string_ids, **more):
    done = {"done_at": clock.now().isoformat(), "done_string_ids": string_ids}
    return utility.api.post("/repair-orders/1/complete", json=done | more)


@pytest.fixture
def cracked(overdue):
    overdue.post("/strings/1/findings", **CRACK)
    return overdue


def test_a_finding_keeps_its_pictures_and_changes_no_condition(overdue):
    before = condition(overdue)
    path = "/strings/1/findings"
    form = forms_in(overdue.admin, overdue.admin.get(path))[path]
    page = form.post(**CRACK, photons_per_min="5400")
    assert "5,400" in page.text
    assert overdue.post("/strings/1/findings", **CRACK)["id"] == 1
    assert (
        overdue.api.post("/strings/1/findings", json=CRACK | {"severity": "low"}).status_code == 409
    )
    overdue.post("/strings/2/findings", **CRACK | {"severity": "Critical"})
    Image.new("RGB", (2400, 60), "purple").save(still := io.BytesIO(), "PNG")
    for kind in ("plain", "uv"):
        overdue.api.post(f"/findings/1/pictures?kind={kind}", content=still.getvalue())
    assert overdue.api.post("/findings/1/pictures?kind=uv", content=b"text").status_code == 422
    overdue.work()
    assert overdue.get("/findings/1")["pictures"] == [{"id": 1, "kind": "uv", "problem": None}]
    assert Image.open(io.BytesIO(overdue.api.get("/findings/1/pictures/1").content)).size == (
        2000,
        50,
    )
    assert overdue.api.get("/findings/2/pictures/1").status_code == 404
    first = overdue.get("/findings", limit=1)
    rest = overdue.get("/findings", cursor=first["next"])
    assert [each["id"] for each in first["items"] + rest["items"]] == [2, 1]
    assert condition(overdue) == before


@on_sqlite_only
@pytest.mark.parametrize("task", ["inspect", "repair", "coat"])
def test_an_order_records_no_wash_lifts_no_hold_and_leaves_the_string_in_the_plan(cracked, task):
    flash_over(cracked, 1)
    add_outage(cracked)
    washed = condition(cracked)["last_washed_at"]
    assert "live work needs an engineer" in order(cracked, task, method="live").text
    assert order(cracked, task, method="dead").status_code == 201
    assert order(cracked, task, method="dead").status_code == 409
    assert 1 in due(cracked)
    (item,) = sign_off(cracked, 1).json()["items"]
    assert (item["breach"], bool(item["event_id"])) == (None, task == "coat")
    assert sign_off(cracked, 1).status_code == 409
    assert condition(cracked)["last_washed_at"] == washed
    assert try_order(cracked, 1, method="live").status_code == 409
    assert cracked.get("/findings/1")["state"] == ("open" if task == "inspect" else "closed")
    issue(cracked, 1, method="dead")


def test_a_replacement_is_recorded_on_what_was_done_until_its_order_is_cancelled(cracked):
    cracked.post("/insulator-types", name="Rod", material="composite", unit_creepage_mm=4500)
    cracked.post("/strings/4/findings", **CRACK)
    flash_over(cracked, 1)
    add_outage(cracked)
    assert order(cracked, "replace").status_code == 422
    cracked.post("/strings/7/findings", **CRACK | {"component": "clamp"})
    assert "order a repair" in order(cracked, "replace", method="dead", finding_ids=[3]).text
    cracked.post("/findings/3/void", why="Another line")
    assert order(cracked, "replace", method="dead", finding_ids=[1, 2]).status_code == 201
    assert "Say why" in sign_off(cracked, 1).text
    sign_off(cracked, 1, note="No time", insulator_type="Rod", units=1).raise_for_status()
    assert ([f["id"] for f in cracked.get("/findings")["items"]], due(cracked) & {1, 4}) == (
        [2],
        {4},
    )
    assert "Rod" in cracked.api.get("/assets/export").text
    assert try_order(cracked, 1, method="live").status_code == 409
    cracked.admin.submit("/repair-orders/1/cancel", why="Signed for the wrong tower")
    assert (len(cracked.get("/findings")["items"]), due(cracked) & {1, 4}) == (2, {1, 4})
    assert "Rod" not in cracked.api.get("/assets/export").text


@on_sqlite_only
def test_no_circuit_is_called_dead_outside_its_outage(cracked):
    def shown():
        return cracked.admin.words("/repair-orders/1"), pdf_text(
            cracked.api.get("/repair-orders/1/pdf")
        )

    assert "has no outage" in order(cracked, "repair", method="dead").text
    outage = add_outage(cracked)
    assert order(cracked, "repair", method="dead", string_ids=[2]).status_code == 409
    order(cracked, "repair", method="dead").raise_for_status()
    assert all(
        "LIVE outside its outage" in words and "Do not work" not in words for words in shown()
    )
    cracked.post(f"/outages/{outage['id']}/cancel", why="The load is too high")
    assert all("LIVE. It has no outage" in words and "Do not work" in words for words in shown())
    assert "counted as live" in sign_off(cracked, 1).json()["items"][0]["breach"]
    assert "Done against a hold" in cracked.admin.words("/repair-orders")


@on_postgres_only
def test_past_findings_are_imported_once_and_undone(overdue):
    def send(table):
        return overdue.api.post("/findings/import", content=table).json()

    head = "Patrol\nLine;Tower;String;Found;Part;Severity;Action;Closed;Temperature rise (°C)\n"
    table = head + "Coast;T1;A;25.03.2024;Corona ring;LOW;Repair;28.03.2024;\n"
    table += "Coast;T2;B;25.03.2024;Disc;High;Replace;;4,5\n"
    first = send(table)
    assert (first["added"], first["ignored_columns"]) == (2, [])
    (still_open,) = overdue.get("/findings")["items"]
    assert (still_open["component"], still_open["temperature_rise_c"]) == ("insulator", 4.5)
    assert "before it was found" in send(table.replace("28.03", "20.03"))["detail"]
    overdue.post(f"/imports/{first['import_id']}/undo", why="Wrong file")
    assert overdue.get("/findings", state="all")["items"] == []
    assert send(table)["added"] == 2
    again = send(overdue.api.get("/exports/findings.xlsx?state=all").content)
    assert (again["added"], again["already_known"], again["warnings"]) == (0, 2, [])
