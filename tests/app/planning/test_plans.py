import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from app.planning import approval
from tests.support.calibrating import SOUND, on_sqlite
from tests.support.work import add_crew, add_outage, day, due, flash_over, issue, try_order


def make_plan(utility, days=3):
    path = f"/plans/{utility.post('/plans', days=days)['id']}"
    utility.work()
    assert utility.get(path)["state"] == "proposed"
    return path


def fates(utility, path):
    items = utility.get(f"{path}/strings")["items"]
    return {each["string_id"]: each["obstacle"] or (each["crew"], each["day"]) for each in items}


def ordered(utility):
    orders = utility.get("/work-orders", show="open")["items"]
    return sorted(item["string_id"] for order in orders for item in order["items"])


def test_a_plan_becomes_orders_and_replanning_leaves_them_alone(overdue):
    add_crew(overdue, strings_per_day=3, latitude=27, longitude=85.2)
    path = make_plan(overdue)
    routes = overdue.get(f"{path}/routes")["items"]
    assert [route["day"] for route in routes] == [day(0), day(1), day(2)]
    assert routes[0]["stops"][0]["longitude"] == 85.2

    (order_id,) = overdue.post(f"{path}/approve", through=day(0))["order_ids"]
    assert overdue.get(f"{path}/changes")["token"] is None
    before = overdue.get(f"/work-orders/{order_id}")
    assert (before["state"], before["method"]) == ("issued", "live")

    again = make_plan(overdue)
    assert overdue.api.post(f"{path}/approve", json={}).status_code == 409
    assert set(fates(overdue, again).values()) == {("North", day(1)), ("North", day(2))}
    overdue.post(f"{again}/approve", draft=True)
    assert overdue.get(f"/work-orders/{order_id}") == before
    assert ordered(overdue) == list(range(1, 10))
    assert overdue.get(again)["state"] == "approved"


def test_a_long_approval_is_a_job_that_holds_back_what_has_become_unsafe(overdue, monkeypatch):
    monkeypatch.setattr(approval, "ROUTES_AT_ONCE", 2)
    add_crew(overdue, strings_per_day=3)
    path = make_plan(overdue)
    page = overdue.admin.submit("/plan/1/approve")
    assert "Making work orders" in page.text
    assert ordered(overdue) == []
    flash_over(overdue, 1)
    overdue.work()
    words = overdue.admin.words(page.url.path)
    assert "3 work orders made 1 held back and still due. Coast · T1 · A: It has flashed" in words
    assert ordered(overdue) == list(range(2, 10))
    assert overdue.get(path)["state"] == "approved"
    (entry,) = overdue.get("/audit", subject="plan 1", actor="admin")["items"]
    assert entry["detail"]["orders"] == 3
    assert overdue.api.post(f"{path}/approval-jobs", json={}).status_code == 409


def test_an_approval_job_resumes_where_it_was_and_stops_for_a_newer_plan(overdue, monkeypatch):
    monkeypatch.setattr(approval, "ROUTES_AT_ONCE", 1)
    add_crew(overdue, strings_per_day=3)
    path = make_plan(overdue)
    job_id = overdue.post(f"{path}/approval-jobs")["id"]
    with overdue.site.write() as db:
        approval.advance(db, job_id)
    overdue.post("/plans", days=3)
    overdue.work()
    job = overdue.get(f"/jobs/{job_id}")
    assert (job["state"], job["result"]["order_ids"]) == ("done", [1])
    assert "2 crew days still to order" in job["result"]["withheld"][0]
    assert (len(ordered(overdue)), overdue.get(path)["state"]) == (3, "superseded")


def test_two_approvals_and_a_hand_order_at_once_order_no_string_twice(overdue):
    add_crew(overdue, strings_per_day=3)
    path, together = make_plan(overdue), Barrier(3)
    first, second = overdue.token("planner"), overdue.token("planner")
    calls = [
        lambda: first.post(f"{path}/approve", json={}),
        lambda: second.post(f"{path}/approve", json={}),
        lambda: try_order(overdue, *range(1, 10), crew="Hired"),
    ]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda call: (together.wait(), call())[1], calls))
    assert sorted(answer.status_code for answer in answers)[1:] == [409, 409]
    assert ordered(overdue) == list(range(1, 10))


def test_a_stale_plan_is_approved_only_knowingly_and_never_for_unsafe_work(overdue):
    add_crew(overdue)
    path = make_plan(overdue)
    issue(overdue, 9, crew="Hired")
    seen = overdue.get(f"{path}/changes")["token"]
    flash_over(overdue, 1)
    for typed in ({}, {"despite": seen}):
        refused = overdue.api.post(f"{path}/approve", json=typed)
        assert (refused.status_code, "out of date" in refused.text) == (409, True)
    changes = overdue.get(f"{path}/changes")
    assert changes["examples"][0] == "Coast · T1 · A"
    assert "out of date" in overdue.admin.words("/plan")
    assert len(overdue.post(f"{path}/approve", despite=changes["token"])["withheld"]) == 2
    assert ordered(overdue) == list(range(2, 10))
    assert due(overdue) == {1}


def test_changed_crews_outages_and_pins_each_make_a_plan_stale(overdue):
    add_crew(overdue)
    path = make_plan(overdue)
    add_crew(overdue, "South")
    add_outage(overdue)
    overdue.post("/plan-adjustments", kind="pin", string_ids=[1], day=day(1))
    said = " ".join(overdue.get(f"{path}/changes")["sentences"])
    assert re.findall("crews|outages|pins", said) == ["crews", "outages", "pins"]


def test_a_dead_crew_gets_only_the_isolated_circuit_on_its_outage_day(overdue):
    add_crew(overdue, method="dead")
    add_outage(overdue, 1, 1)
    found = fates(overdue, make_plan(overdue))
    assert [found.pop(string) for string in (1, 4, 7)] == [("North", day(1))] * 3
    assert set(found.values()) == {"no_outage"}


def test_a_flashed_over_string_waits_at_the_top_until_an_engineer_approves(overdue):
    add_crew(overdue, strings_per_day=3)
    flash_over(overdue, 5)
    left = overdue.get(f"{make_plan(overdue, 1)}/strings", left_out=True)["items"]
    assert (left[0]["string_id"], left[0]["obstacle"]) == (5, "needs_approval")
    assert (len(left), left[0]["risk"] >= 20) == (6, True)
    told = {"string_ids": [5], "engineer": "Duty engineer", "why": "Inspected by drone"}
    overdue.admin.submit("/plan/left-out", kind="approve_live", **told)
    overdue.work()
    assert fates(overdue, "/plans/2")[5] == ("North", day(0))


def test_pins_and_exclusions_outlast_replanning_but_not_a_flashover(overdue):
    add_crew(overdue)
    south = add_crew(overdue, "South")
    overdue.post("/plan-adjustments", kind="pin", string_ids=[1], day=day(2), crew_id=south["id"])
    overdue.post("/plan-adjustments", kind="exclude", string_ids=[8, 9], why="Nesting storks")
    found = fates(overdue, make_plan(overdue))
    assert [found[at] for at in (1, 8, 9)] == [("South", day(2)), "excluded", "excluded"]
    flash_over(overdue, 9)
    overdue.admin.submit("/plan/adjustments", kind="release", string_ids=[1])
    assert [each["string_id"] for each in overdue.get("/plan-adjustments")["items"]] == [8]


def test_wind_and_frost_rule_out_days_only_once_the_utility_sets_limits(overdue):
    add_crew(overdue, days_off=[day(0)])
    station = overdue.post("/weather/stations", name="Airport", latitude=27, longitude=85.2)
    hours = [
        {"at": f"{day(1)}T12:00:00Z", "wind_m_s": 15},
        {"at": f"{day(2)}T09:00:00Z", "temperature_c": -4},
        {"at": f"{day(3)}T02:00:00Z", "wind_m_s": 15},
    ]
    overdue.post(f"/weather/stations/{station['id']}/readings", items=hours)
    assert not any(overdue.get("/work-rules").values())
    assert fates(overdue, make_plan(overdue, 4))[1] == ("North", day(1))
    overdue.admin.submit("/admin/work/limits", max_wind_m_s="8", min_temperature_c="0")
    assert fates(overdue, make_plan(overdue, 4))[1] == ("North", day(3))


def test_one_crew_more_or_fewer_is_compared_without_changing_the_plan(overdue):
    crew = add_crew(overdue, strings_per_day=3)
    path = make_plan(overdue, 1)
    assert overdue.post(f"{path}/comparison", crew_id=crew["id"])["state"] == "queued"
    overdue.work()
    result = overdue.get(f"{path}/comparison")["result"]
    assert [result[name]["left_out"] for name in ("one_fewer", "as_now", "one_more")] == [9, 6, 3]
    assert overdue.get(path)["summary"]["left_out"] == 6
    assert "With a second North" in overdue.admin.words("/plan/comparison")


def test_a_swab_worth_taking_goes_on_the_dead_wash_order(overdue):
    overdue.post("/setups", name="Camera", instrument="camera", standard_distance_m=8)
    overdue.inspect(0.3, setup="Camera", **SOUND)
    add_crew(overdue, method="dead")
    add_outage(overdue, 1, 1)
    path = make_plan(overdue)
    swabs = overdue.get(f"{path}/surveys", kind="swab")["items"]
    assert [(each["string_id"], each["day"]) for each in swabs] == [(1, day(1))]
    (order_id,) = overdue.post(f"{path}/approve")["order_ids"]
    assert "Swab it before washing" in overdue.admin.words(f"/work-orders/{order_id}")


def test_a_planner_sets_up_a_crew_moves_work_and_approves_in_pages(overdue):
    browser = overdue.person("planner")
    crew = {"name": "<b>North", "method": "live", "active": "yes", "days_off": f"{day(0)}\r\n"}
    browser.submit("/crews", weekdays=["mon", "tue", "wed", "thu", "fri", "sat", "sun"], **crew)
    assert "Working out the plan" in browser.submit("/plan", days="3").text
    overdue.work()
    calendar = browser.get("/plan").text
    assert "<b>North" not in calendar
    route = re.search(r"/plan/routes/\d+", calendar)[0]
    assert "Say why" in browser.submit(route, kind="exclude", string_ids=[1]).text
    browser.submit(route, kind="pin", string_ids=[1, 2, 3], day=day(2))
    overdue.work()
    assert "replaced that route" in browser.words(route)
    assert "Pinned to any crew" in browser.words("/plan/adjustments")
    assert "2 work orders made" in browser.submit("/plan/2/approve", through=day(2)).text
    assert overdue.token("crew").post("/plans", json={}).status_code == 403


@on_sqlite
def test_with_no_crews_a_plan_shows_all_the_work_as_left_out(overdue):
    assert set(fates(overdue, make_plan(overdue)).values()) == {"no_crew"}
    assert overdue.api.post("/plans", json={"first_day": day(-1)}).status_code == 422


@on_sqlite
def test_an_exclusion_ends_on_its_day_and_a_pin_names_what_stops_it(overdue):
    add_crew(overdue, method="dead")
    add_outage(overdue, 1, 3)
    overdue.post("/plan-adjustments", kind="exclude", string_ids=[1], until=day(2), why="Storks")
    overdue.post("/plan-adjustments", kind="pin", string_ids=[4], day=day(20))
    overdue.post("/plan-adjustments", kind="pin", string_ids=[7], day=day(0))
    found = fates(overdue, make_plan(overdue, 5))
    expected = [("North", day(3)), "pinned_later", "pin_outside_outage"]
    assert [found[at] for at in (1, 4, 7)] == expected
    assert "a day after this plan ends" in overdue.admin.words("/plan/left-out")
    assert re.search("Excluded Until .{8,12}: Storks", overdue.admin.words("/schedule"))


@on_sqlite
def test_a_dead_crew_gets_no_more_than_fits_in_a_short_outage(overdue):
    add_crew(overdue, method="dead")
    overdue.api.put("/plan-rules", json={"minutes_per_tower": 50, "minutes_per_string": 20})
    for circuit, start, end in (("1", "09:00", "11:30"), ("2", "19:00", "23:00")):
        times = {"starts_at": f"{day(1)}T{start}Z", "ends_at": f"{day(1)}T{end}Z"}
        overdue.post("/outages", line="Coast", circuit=circuit, **times)
    found = fates(overdue, make_plan(overdue))
    assert sorted(str(found[at]) for at in (1, 4, 7)) == [str(("North", day(1)))] * 2 + ["no_room"]
    assert found[2] == "no_outage"


@on_sqlite
def test_rain_and_fog_stop_live_washing_unasked_and_heat_once_it_has_a_limit(overdue):
    add_crew(overdue)
    station = overdue.post("/weather/stations", name="Airport", latitude=27, longitude=85.2)
    hours = [{"rain_mm": 2}, {"humidity_pct": 100}, {"temperature_c": 49}]
    hours = [hour | {"at": f"{day(at)}T12:00:00Z"} for at, hour in enumerate(hours)]
    overdue.post(f"/weather/stations/{station['id']}/readings", items=hours)
    path = make_plan(overdue, 4)
    assert fates(overdue, path)[1] == ("North", day(2))
    assert "has fog that stops live washing" in try_order(overdue, 1, planned_on=day(1)).text
    overdue.api.put("/live-rules", json={"max_temperature_c": 45})
    done = overdue.post(f"{path}/approve", despite=overdue.get(f"{path}/changes")["token"])
    assert (done["order_ids"], "has heat" in done["withheld"][0]) == ([], True)
    add_crew(overdue, "South", "dead")
    add_outage(overdue)
    overdue.post("/plan-adjustments", kind="pin", string_ids=[1], day=day(0))
    found = fates(overdue, make_plan(overdue, 4))
    assert (found[1], found[2]) == (("South", day(0)), ("North", day(3)))


@on_sqlite
def test_approving_despite_the_changes_orders_nothing_on_a_new_day_off(overdue):
    add_crew(overdue)
    path = make_plan(overdue)
    overdue.api.put("/crews/1", json={"name": "North", "method": "live", "days_off": [day(0)]})
    done = overdue.post(f"{path}/approve", despite=overdue.get(f"{path}/changes")["token"])
    assert (done["order_ids"], "no longer free" in done["withheld"][0]) == ([], True)


@on_sqlite
def test_a_string_goes_only_to_a_crew_whose_method_is_permitted_on_it(overdue):
    overdue.import_register("line,tower,string,voltage_kv,material\nCoast,T1,A,132,composite\n")
    row = {"voltage_kv": 132, "cleaning_method": "dry_blasting", "materials": ["glass"]}
    overdue.api.put("/live-rules", json={"rows": [row]})
    add_crew(overdue, cleaning_method="dry_blasting")
    assert fates(overdue, make_plan(overdue))[1] == "not_permitted"
    add_crew(overdue, "South", cleaning_method="low_pressure_water")
    assert fates(overdue, make_plan(overdue))[1][0] == "South"
