"""Mistakes in swabs, and swabs that share a day with a wash."""

import pytest
import sqlalchemy as sa

from app.work_orders.models import OrderItem, WorkOrder
from tests.support.calibrating import on_sqlite
from tests.support.integrations import ago
from tests.support.sites import days_ago
from tests.support.washing import condition, swab, wash
from tests.support.work import day, issue


def send(utility, esdd_mg_cm2, **query):
    table = f"line,tower,string,date,esdd_mg_cm2\nCoast,T1,A,{day(-3)},{esdd_mg_cm2}\n"
    return utility.api.post("/swabs/import", content=table, params=query)


@pytest.mark.parametrize("replace", [True, False])
def test_a_laboratorys_correction_replaces_or_conflicts_and_is_never_averaged(utility, replace):
    wash(utility, 360)
    send(utility, 0.012)
    assert condition(utility)["postponed"]
    asked = send(utility, 0.12)
    assert (asked.status_code, "replaces it or adds to it" in asked.text) == (422, True)
    assert send(utility, 0.12, replace=replace).json()["swabs_replaced"] == replace
    found = condition(utility)
    assert (found["conflict"], found["postponed"]) == (not replace, False)
    assert found["esdd_mg_cm2"] >= 0.12
    assert send(utility, 0.12).json()["already_known"] == 1


def test_conflicting_swabs_reach_review_and_the_reason_cites_the_worse(utility):
    dirty = swab(utility, 9, 0.3)
    swab(utility, 2, 0.01)
    assert "0.3" in (reason := condition(utility)["reason"])
    assert f"{int(days_ago(9)[8:10])} " in reason.rpartition(" on ")[2]
    assert [each["id"] for each in utility.get("/review/strings")["items"]] == [1]
    assert "Coast · T1 · A" in utility.admin.words("/review")
    utility.post(f"/swabs/{dirty['id']}/void", why="Another string's")
    assert "Nothing is waiting" in utility.admin.words("/review")


@on_sqlite
@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("swabs", {"taken_at": days_ago(2), "esdd_mg_cm2": 0.3}),
        ("washes", {"washed_at": days_ago(2)}),
        ("flashovers", {"occurred_at": days_ago(2)}),
    ],
)
def test_a_record_voided_by_mistake_comes_back_unless_it_was_entered_again(utility, path, fields):
    utility.post(f"/strings/1/{path}", **fields)
    before = condition(utility)
    utility.post(f"/{path}/1/void", why="Wrong string")
    assert condition(utility) != before
    assert "counts again" in utility.admin.submit(f"/{path}/1/restore", why="It was right").text
    assert condition(utility) == before
    utility.post(f"/{path}/1/void", why="Wrong string")
    utility.post(f"/strings/1/{path}", **fields)
    assert utility.api.post(f"/{path}/1/restore", json={"why": "Again"}).status_code == 409


def test_a_swab_with_no_time_on_the_day_of_a_wash_is_asked_about(utility):
    utility.post("/strings/1/washes", washed_at=f"{day(-3)}T11:00:00Z")
    assert "whether the swab came before the wash" in send(utility, 0.12).text
    assert send(utility, 0.12, before_wash=True).is_success
    assert condition(utility)["due_on"] > day()
    assert "Before that day" in utility.admin.words("/strings/1/swabs")
    utility.admin.submit("/swabs/1/placing", before_wash="no")
    assert condition(utility)["due_on"] <= day()


@on_sqlite
@pytest.mark.parametrize("swab_comes_in", ["first", "last"])
def test_it_goes_before_a_wash_whose_order_asked_for_it(utility, swab_comes_in):
    order = issue(utility, 1)
    with utility.site.write() as db:
        db.execute(sa.update(OrderItem).values(swab_first=True))
        db.execute(sa.update(WorkOrder).values(created_at=ago(days=5), issued_at=ago(days=5)))
    if swab_comes_in == "first":
        assert send(utility, 0.12).is_success
    done = {"washed_at": f"{day(-3)}T11:00:00Z", "washed_string_ids": [1]}
    utility.post(f"/work-orders/{order['id']}/complete", **done)
    assert send(utility, 0.12).is_success
    assert utility.get("/swabs/1")["precedes_wash"]
    assert condition(utility)["due_on"] > day()
    utility.post("/washes/1/void", why="It was not washed")
    assert condition(utility)["due_on"] <= day()


@on_sqlite
@pytest.mark.parametrize("way", ["typed", "imported"])
def test_an_nsdd_that_comes_after_its_esdd_is_not_taken_for_a_repeat(utility, way):
    def give(nsdd_mg_cm2, **query):
        if way == "typed":
            values = {"esdd_mg_cm2": 0.05, "nsdd_mg_cm2": nsdd_mg_cm2}
            return utility.api.post("/strings/1/swabs", json={"taken_at": days_ago(3), **values})
        table = f"line,tower,string,date,esdd,nsdd\nCoast,T1,A,{day(-3)},0.05,{nsdd_mg_cm2 or ''}"
        return utility.api.post("/swabs/import", content=table, params=query)

    give(None).raise_for_status()
    for nsdd_mg_cm2 in (4, 4, None):
        give(nsdd_mg_cm2, replace=False).raise_for_status()
    assert [each["nsdd_mg_cm2"] for each in utility.get("/swabs")["items"]] == [4, None]
    if way == "imported":
        assert "gives 0.050 mg/cm² (NSDD 0.400)" in give(0.4).json()["detail"]


@on_sqlite
@pytest.mark.parametrize("surfaces", [("whole", "bottom"), ("bottom", "whole"), ("whole", "top")])
def test_a_whole_disc_and_one_side_of_it_can_conflict_too(utility, surfaces):
    wash(utility, 360)
    for surface, esdd_mg_cm2 in zip(surfaces, (0.012, 0.12), strict=True):
        said = {"surface": surface, "esdd_mg_cm2": esdd_mg_cm2}
        utility.post("/strings/1/swabs", taken_at=days_ago(3), **said)
    found = condition(utility)
    assert (found["conflict"], found["postponed"]) == (True, False)
