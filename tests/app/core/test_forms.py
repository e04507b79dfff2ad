"""Two people with one form open, reloading, and second tabs."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from fastapi.concurrency import run_in_threadpool

from app.core import labels, preferences
from app.core.preferences import SitePreferences
from app.core.web import edits
from app.notifications.schemas import MailSettings
from tests.support.forms import forms_in, open_form, words_in
from tests.support.sites import on_postgres_only, on_sqlite_only
from tests.support.work import add_crew, issue


@on_sqlite_only
def test_two_peoples_changes_to_different_fields_are_both_kept(utility):
    mine, theirs = (open_form(utility.admin, "/towers/1") for _ in range(2))
    theirs.post(zone="Shore", latitude="27.123456789012345")
    assert "Tower saved" in mine.post(site_class="d").text
    tower = utility.get("/towers/1")
    assert (tower["zone"], tower["site_class"]) == ("Shore", "d")
    assert tower["latitude"] == 27.123456789012345


@on_sqlite_only
def test_a_clash_saves_nothing_shows_both_values_and_gives_way_to_a_second_save(utility):
    mine, theirs = (open_form(utility.admin, "/strings/1/edit") for _ in range(2))
    theirs.post(material="glass", phase="R")
    refused = mine.post(material="composite", voltage_kv="132")
    assert refused.status_code == 422
    assert "Someone changed this to “Glass”" in words_in(refused)
    assert utility.get("/strings/1")["voltage_kv"] is None
    assert forms_in(utility.admin, refused)["/strings/1/edit"].post().status_code == 200
    saved = utility.get("/strings/1")
    assert (saved["material"], saved["phase"], saved["voltage_kv"]) == ("composite", "R", 132)


@on_sqlite_only
def test_the_same_change_by_both_is_no_clash_and_a_cleared_field_stays_cleared(utility):
    mine, theirs = (open_form(utility.admin, "/strings/1/edit") for _ in range(2))
    theirs.post(phase="R", circuit="")
    assert mine.post(phase="R").status_code == 200
    assert utility.get("/strings/1")["circuit"] is None


@on_sqlite_only
def test_a_change_made_while_a_mistake_is_being_put_right_is_kept(utility):
    refused = open_form(utility.admin, "/towers/1").post(latitude="north")
    open_form(utility.admin, "/towers/1").post(zone="Shore")
    forms_in(utility.admin, refused)["/towers/1"].post(latitude="27.5")
    tower = utility.get("/towers/1")
    assert (tower["zone"], tower["latitude"]) == ("Shore", 27.5)


@on_sqlite_only
def test_an_open_form_neither_moves_a_recording_back_nor_to_a_place_that_nobody_chose(utility):
    path = f"/recordings/{utility.inspect(0.2)['id']}"
    stale = open_form(utility.admin, path)
    assert utility.api.patch(path, json={"tower": "T2", "why": "Misread"}).is_success
    assert "Someone changed this to “T2”" in words_in(stale.post(string="B", why="Other side"))
    assert stale.post(humidity_pct="90", why="From the meter").status_code == 200
    recording = utility.get(path)
    assert (recording["tower"], recording["string"], recording["humidity_pct"]) == ("T2", "A", 90)


@on_sqlite_only
def test_an_open_form_keeps_a_crews_permit_and_says_when_its_order_has_ended(overdue):
    path = f"/work-orders/{issue(overdue, 1)['id']}"
    stale = open_form(overdue.admin, path)
    assert overdue.api.patch(path, json={"permit": "P-17"}).is_success
    stale.post(notes="Gate code 1234")
    assert (overdue.get(path)["permit"], overdue.get(path)["notes"]) == ("P-17", "Gate code 1234")
    overdue.post(f"{path}/cancel", why="Rain")
    assert "cannot be edited now" in stale.post(notes="Too late").text


@on_sqlite_only
def test_a_clash_of_tick_boxes_is_told_at_the_top(empty):
    path = f"/crews/{add_crew(empty)['id']}"
    mine, theirs = (open_form(empty.admin, path) for _ in range(2))
    theirs.post(weekdays=["mon", "tue"])
    assert "Weekdays: Someone changed this to “Mon, Tue”" in words_in(mine.post(weekdays=[]))


def test_a_save_that_lands_between_the_merge_and_the_write_is_kept(utility, monkeypatch):
    mine = open_form(utility.admin, "/towers/1")
    waiting, shown_now = [{"zone": "Shore"}], edits.shown_now

    async def look_and_be_overtaken(*given):
        shown = await shown_now(*given)
        if waiting:
            await run_in_threadpool(utility.api.patch, "/towers/1", json=waiting.pop())
        return shown

    monkeypatch.setattr(edits, "shown_now", look_and_be_overtaken)
    assert [each.status_code for each in mine.post(site_class="d").history] == [307, 303]
    tower = utility.get("/towers/1")
    assert (tower["zone"], tower["site_class"]) == ("Shore", "d")


@on_sqlite_only
@pytest.mark.parametrize("opened", ["{", "[1]", '{"name": 3}'])
def test_a_damaged_form_is_refused(utility, opened):
    answer = open_form(utility.admin, "/lines/1").post(name="Other", _opened=opened)
    assert (answer.status_code, utility.get("/lines/1")["name"]) == (422, "Coast")


@on_postgres_only
def test_simultaneous_first_saves_of_a_setting_all_succeed(site):
    together = Barrier(4)

    def save(number):
        with site.write() as db:
            preferences.load(db, SitePreferences)
            together.wait()
            preferences.store(db, SitePreferences(utility_name=f"Grid {number}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(4)))
    with site.read() as db:
        assert preferences.load(db, SitePreferences).utility_name.startswith("Grid")


@on_sqlite_only
def test_only_the_settings_that_changed_are_logged_and_no_secret(empty):
    for _ in range(2):
        open_form(empty.admin, "/admin/washing").post(backlog_days="45")
    empty.admin.submit("/admin/push/mail", host="mail", sender="a@b.c", username="u", password="pw")
    (entry,) = empty.get("/audit", subject="settings washing")["items"]
    assert entry["detail"].keys() == {"backlog_days", "was"}
    assert empty.get("/audit", subject="settings mail")["items"][0]["detail"]["password"] == (
        "replaced"
    )


@on_sqlite_only
def test_a_secret_is_shown_once_and_a_reload_makes_no_other(empty):
    add_crew(empty)
    empty.admin.submit("/admin/push/hosts", allowed_hosts="localhost")
    webhook = {"channel": "webhook", "address": "http://localhost/in", "topics": "alarms"}
    for action, typed in [
        ("/admin/users", {"username": "sam", "role": "crew"}),
        ("/admin/users/2/reset", {}),
        ("/admin/tokens", {"name": "SCADA", "role": "scada"}),
        ("/admin/push/webhook", webhook),
        ("/admin/push/receivers/1/secret", {}),
        ("/crews/1/feed", {}),
    ]:
        shown = empty.admin.submit(action, **typed)
        secret = re.search(r'class="secret">([^<]{40,})<', shown.text)[1]
        assert (shown.request.method, shown.url.query) == ("GET", b"")
        assert secret not in empty.admin.get(shown.url).text, action


@on_sqlite_only
def test_a_refresh_in_another_tab_does_not_use_up_a_notice(empty):
    empty.admin.cookies.set("creepage_notice", "Done", "localhost.local")
    assert "Done" not in empty.admin.get("/alarms", headers={"HX-Request": "true"}).text
    assert "Done" in empty.admin.get("/alarms").text


def sign_in_twice(utility):
    """Gives the browser, and the sign-in form that its second tab still shows."""
    link = utility.post("/users", username="sam", role="planner")["link"]
    browser = utility.stranger()
    browser.get(link)
    browser.submit(link, password="correct horse")
    browser.submit("/sign-out")
    first, second = (open_form(browser, "/sign-in?next=/alarms", "/sign-in") for _ in range(2))
    first.post(username="sam", password="correct horse")
    return browser, second


@on_sqlite_only
def test_signing_in_from_a_second_tab_goes_on_or_asks_again(utility):
    _, second = sign_in_twice(utility)
    assert second.post(username="Sam", password="correct horse").url.path == "/alarms"
    other = second.post(username="kim", password="correct horse")
    assert "Give the password again" in other.text
    assert forms_in(second.browser, other)["/sign-in"].hidden["next"] == "/alarms"


@on_sqlite_only
def test_a_form_from_before_signing_in_again_is_offered_again_unless_it_is_forged(utility):
    typed = {"csrf_token": "old", "name": "Upland"}
    forged = utility.admin.post("/lines", data=typed, headers={"Origin": "http://other.example"})
    assert (forged.status_code, "Upland" in forged.text) == (403, False)
    own = utility.admin.post("/lines", data=typed, headers={"Origin": "http://localhost"})
    assert (own.status_code, len(utility.get("/lines")["items"])) == (403, 1)
    assert "Line added" in forms_in(utility.admin, own)["/lines"].post().text


@on_sqlite_only
def test_a_pages_script_gets_words_for_people_and_a_program_gets_field_names(utility):
    from_a_page = {"X-CSRF-Token": open_form(utility.admin, "/lines/1").hidden["csrf_token"]}
    path, wrong = (
        "/api/v1/strings/1/swabs",
        {"esdd_mg_cm2": "much", "taken_at": "2027-01-01T00:00Z"},
    )
    for_people = utility.admin.post(path, json=wrong, headers=from_a_page).json()
    for_programs = utility.api.post("/strings/1/swabs", json=wrong).json()
    assert for_people["detail"].startswith("ESDD, mg/cm²: ")
    assert for_programs["detail"].startswith("esdd_mg_cm2: ")
    assert for_people["errors"] == for_programs["errors"]
    stranger = utility.stranger()
    assert "You are signed out" in stranger.post(path, headers=from_a_page).json()["detail"]
    assert "API token" in stranger.post(path).json()["detail"]
    opened = stranger.get("/api/v1/towers/1/label", headers={"Upgrade-Insecure-Requests": "1"})
    assert opened.url.path == "/sign-in"


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("humidity_pct", "Humidity, %"),
        ("limit_mg_cm2", "Limit, mg/cm²"),
        ("flying_wind_m_s", "Flying wind, m/s"),
        ("string_ids.3", "Strings"),
        ("channels.0.tower", "Tower"),
        ("external_ref", "External reference"),
        ("days", "Days"),
        ("", ""),
    ],
)
def test_a_fields_name_gives_its_label(name, label):
    assert labels.of(name) == label


@on_sqlite_only
def test_text_that_misses_its_pattern_gets_an_example_and_programs_still_get_the_pattern(empty):
    refused = open_form(empty.admin, "/admin/push", "/admin/push/mail").post(sender="control")
    assert "Give one e-mail address, like control@example.org." in words_in(refused)
    assert "pattern" in str(MailSettings.model_json_schema()["properties"]["sender"])
