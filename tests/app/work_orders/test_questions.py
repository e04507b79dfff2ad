"""Likely slips are refused until confirmed, in pages and in the API."""

import json
import re

from tests.support.calibrating import on_sqlite
from tests.support.forms import forms_in, open_form
from tests.support.sites import days_ago
from tests.support.work import EVERY_DAY, add_crew, day, issue, try_order

pytestmark = on_sqlite


def asked(answer):
    """What the refusal says to confirm."""
    assert answer.status_code == 409, answer.text
    return json.loads(re.search(r'"confirm": (\[.*\])', answer.json()["detail"])[1])


def test_an_order_long_ago_on_a_busy_day_or_on_a_day_off_needs_confirming(overdue):
    add_crew(overdue, days_off=[day(1)])
    assert asked(try_order(overdue, 1, planned_on=day(-365))) == ["long_ago"]
    assert asked(try_order(overdue, 1, planned_on=day(1))) == ["day_off"]
    assert issue(overdue, 1, planned_on=day(1), confirm=["day_off"])["id"] == 1
    second = try_order(overdue, 2, planned_on=day(1), confirm=["day_off"])
    assert asked(second) == ["day_off", "crew_busy"]
    draft = f"/work-orders/{issue(overdue, 2, planned_on=day(1), draft=True)['id']}/issue"
    assert overdue.post(draft, confirm=asked(overdue.api.post(draft)))["state"] == "issued"
    assert overdue.api.patch("/work-orders/1", json={"permit": "P-1"}).status_code == 200
    assert "is a day off for North" in overdue.admin.words("/work-orders/1")


def test_a_page_asks_before_a_live_order_goes_to_a_dead_only_crew(overdue):
    add_crew(overdue, cleaning_method="helicopter")
    add_crew(overdue, "South", "dead", cleaning_method="hand_wiping")
    issue(overdue, 1)
    assert asked(overdue.api.patch("/work-orders/1", json={"crew": "South"})) == ["dead_only"]
    page = open_form(overdue.admin, "/work-orders/1").post(crew="South")
    assert ("washes only dead" in page.text, "send it again" in page.text) == (True, False)
    assert overdue.get("/work-orders/1")["crew"] == "North"
    forms_in(overdue.admin, page)["/work-orders/1"].post(confirm=["dead_only"])
    order = overdue.get("/work-orders/1")
    assert (order["crew"], order["cleaning_method"]) == ("South", "hand_wiping")


def test_a_crew_is_not_changed_from_under_its_issued_orders(overdue):
    add_crew(overdue, cleaning_method="helicopter")
    issue(overdue, 1, planned_on=day(2))
    crew = {"name": "North", "method": "live", "weekdays": EVERY_DAY}

    def change(**more):
        return overdue.api.put("/crews/1", json=crew | more)

    assert asked(change(method="dead")) == ["dead_only"]
    assert asked(change(active=False)) == asked(change(days_off=[day(2)])) == ["day_off"]
    page = open_form(overdue.admin, "/crews/1").post(days_off=day(2))
    assert "WO-00001 is issued" in page.text
    forms_in(overdue.admin, page)["/crews/1"].post(confirm=["day_off"])
    kept = change(days_off=[day(2), day(9)]).json()
    assert (len(kept["days_off"]), kept["cleaning_method"]) == (2, "helicopter")


def test_a_sign_off_dated_long_before_its_order_needs_confirming(overdue):
    issue(overdue, 1)
    path, signed = "/work-orders/1/complete", {"washed_at": days_ago(365), "washed_string_ids": [1]}
    assert asked(overdue.api.post(path, json=signed)) == ["long_ago"]
    assert 'name="confirm" value="long_ago"' in overdue.admin.submit(path, **signed).text
    assert overdue.post(path, **signed, confirm=["long_ago"])["state"] == "done"
