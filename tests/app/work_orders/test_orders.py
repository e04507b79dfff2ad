from tests.support.sites import days_ago
from tests.support.work import (
    add_crew,
    add_outage,
    day,
    due,
    flash_over,
    issue,
    pdf_text,
    try_order,
)


def test_only_washed_strings_count_as_washed_and_skipped_ones_are_due_again(overdue):
    path = f"/work-orders/{issue(overdue, 1, 2)['id']}/complete"
    assert not due(overdue) & {1, 2}
    signed = {"washed_at": days_ago(3), "washed_string_ids": [1]}
    assert overdue.api.post(path, json=signed).status_code == 422
    overdue.post(path, **signed, skip_reason="Wind")
    assert due(overdue) & {1, 2} == {2}
    washed = [overdue.get(f"/strings/{at}")["condition"]["last_washed_at"][:10] for at in (1, 2)]
    assert washed == [day(-3), day(-400)]
    assert overdue.api.post(path, json=signed).status_code == 409


def test_a_string_is_on_one_open_order_at_a_time_drafts_included(overdue):
    order = issue(overdue, 1, draft=True)
    signed = {"washed_at": days_ago(0), "washed_string_ids": [1]}
    assert "draft" in overdue.api.post(f"/work-orders/{order['id']}/complete", json=signed).text
    assert try_order(overdue, 1, 2).status_code == 409
    overdue.post(f"/work-orders/{order['id']}/cancel", why="Truck broke down")
    assert try_order(overdue, 1, 2).status_code == 201


def test_a_hand_order_runs_along_the_line_from_the_end_nearest_the_base(overdue):
    add_crew(overdue, latitude=28, longitude=85.2)
    stops = overdue.get(f"/work-orders/{issue(overdue, 4, 1, 7, 2)['id']}/route")["items"]
    assert [(s["tower"], s["string_ids"]) for s in stops] == [
        ("T3", [7]),
        ("T2", [4]),
        ("T1", [1, 2]),
    ]


def test_a_dead_order_lists_only_the_isolated_circuit_and_names_what_is_live(overdue):
    assert "no outage" in try_order(overdue, 1, method="dead").text
    add_outage(overdue)
    assert "Circuit 2 has no outage" in try_order(overdue, 1, 2, method="dead").text
    assert "counts as live" in try_order(overdue, 1, 3, method="dead").text
    path = f"/work-orders/{issue(overdue, 1, method='dead')['id']}"
    named = "Still live: B (circuit 2), C (circuit unknown)"
    assert named in pdf_text(overdue.api.get(f"{path}/pdf"))
    assert named in overdue.admin.words("/field/orders/1")
    assert named in overdue.admin.words("/field/towers/1")
    assert overdue.api.patch(path, json={"planned_on": day(1)}).status_code == 409
    assert overdue.api.patch(path, json={"add_string_ids": [5]}).status_code == 409


def test_cancelling_an_outage_flags_the_orders_that_relied_on_it(overdue):
    outage = add_outage(overdue)
    path = f"/work-orders/{issue(overdue, 1, method='dead')['id']}"
    assert "No outage covers" not in overdue.admin.words("/outages")
    overdue.admin.submit(f"/outages/{outage['id']}/cancel", why="Load too high")
    (stop,) = overdue.get(f"{path}/route")["items"]
    assert "is live" in stop["tasks"][0]["hold"]
    assert "A (circuit 1)" in stop["still_live"]
    assert overdue.get(path)["revision"] == 2
    assert "No outage covers" in overdue.admin.words("/work-orders")


def test_an_overdue_dead_order_stays_visible_and_warns_that_its_outage_is_over(overdue):
    add_outage(overdue, -2, -2)
    order = issue(overdue, 1, method="dead", planned_on=day(-2))
    issue(overdue, 2)
    assert overdue.get("/work-orders", show="overdue")["items"] == [order]
    assert "DO NOT WASH" in pdf_text(overdue.api.get(f"/work-orders/{order['id']}/pdf"))


def test_live_washing_after_a_flashover_needs_an_approval_that_another_one_ends(overdue):
    add_crew(overdue)
    flash_over(overdue, 1, days=2)
    assert "engineer's approval" in try_order(overdue, 1).json()["detail"]
    path = f"/work-orders/{issue(overdue, 1, draft=True)['id']}"
    assert overdue.api.post(f"{path}/issue").status_code == 409
    overdue.post("/live-approvals", string_ids=[1], engineer="Duty engineer", why="Discs are whole")
    assert overdue.post(f"{path}/issue")["state"] == "issued"
    assert "approved by Duty engineer" in overdue.admin.words(path)
    flash_over(overdue, 1, days=1)
    assert "Do not wash" in overdue.admin.words(path)


def test_the_esdd_limit_applies_once_entered_and_a_later_swab_judges_the_wash(overdue):
    overdue.post("/strings/1/swabs", taken_at=days_ago(9), esdd_mg_cm2=0.3)
    path = f"/work-orders/{issue(overdue, 1, method='live')['id']}"
    overdue.api.put("/work-rules", json={"live_limit_mg_cm2": 0.2})
    assert "ESDD limit" in overdue.get(f"{path}/route")["items"][0]["tasks"][0]["hold"]
    overdue.api.put("/work-rules", json={})
    overdue.post(f"{path}/complete", washed_at=days_ago(5), washed_string_ids=[1])
    assert "No inspection has checked" in overdue.admin.words(path)
    overdue.post("/strings/1/swabs", taken_at=days_ago(2), esdd_mg_cm2=0.02)
    assert "The wash worked" in pdf_text(overdue.api.get(f"{path}/completion-report"))


def test_only_changes_that_matter_to_the_crew_make_a_new_revision(overdue):
    path = f"/work-orders/{issue(overdue, 1, 2, permit='P-1')['id']}"
    same = {"crew": "North", "planned_on": day(), "method": "", "permit": "P-1", "notes": ""}
    overdue.admin.submit(path, **same, external_ref="MX-7")
    assert [overdue.get(path)[name] for name in ("revision", "external_ref")] == [1, "MX-7"]
    changed = overdue.api.patch(path, json={"remove_string_ids": [2], "add_string_ids": [4]}).json()
    assert (changed["revision"], [item["string_id"] for item in changed["items"]]) == (2, [1, 4])
    assert 2 in due(overdue)
    assert overdue.api.patch(path, json={"remove_string_ids": [1, 4]}).status_code == 409
    assert overdue.api.patch(path, json={"crew": None}).status_code == 422


def test_crews_and_outages_refuse_what_cannot_be_right(overdue):
    order = issue(overdue, 1, crew="north")
    crew = add_crew(overdue)
    assert overdue.get(f"/work-orders/{order['id']}")["crew_id"] == crew["id"]
    assert (
        "already a crew"
        in overdue.admin.submit("/crews", name="NORTH", method="live", weekdays=["mon"]).text
    )
    outage = {"line": "coast", "circuit": "1", "first_day": day(2), "last_day": day(1)}
    assert "before the first day" in overdue.admin.submit("/outages", **outage).text
    assert "Its circuits: 1, 2" in overdue.api.post("/outages", json=outage | {"circuit": "3"}).text


def test_two_crews_at_one_tower_on_one_day_are_told_of_each_other(overdue):
    issue(overdue, 1, 4)
    issue(overdue, 2, crew="South")
    issue(overdue, 5, crew="South", planned_on=day(1))
    shared, alone = (s["tasks"][0]["remark"] for s in overdue.get("/work-orders/1/route")["items"])
    assert (shared.startswith("South is at this tower"), alone) == (True, None)
