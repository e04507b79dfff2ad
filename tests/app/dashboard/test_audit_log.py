from app.core import audit
from tests.support.forms import open_form, words_in
from tests.support.sites import on_sqlite_only
from tests.support.work import add_crew, flash_over, issue

AS_THE_FIRST_VERSION_STORED_THEM = [
    (
        ("corrected", "string 1", {"string_id": [1, 4], "humidity_pct": [None, 85.5]}),
        "Coast · T1 · A String Coast · T1 · A → Coast · T2 · B Humidity, % none → 85.5",
    ),
    (
        ("corrected", "recording 9", {"options": [{"unit": "A"}, {"unit": "mA"}], "why": "a_b"}),
        "Recording, no longer kept Read with Unit A → mA Why a_b",
    ),
    (("acknowledged an alarm", "alarm 1", {}), "Flashover on Coast · T10 · B"),
    (
        ("changed a crew", "crew 1", {"weekdays": ["mon", "tue"], "active": True}),
        "North Weekdays Mon, Tue In use Yes",
    ),
    (
        ("changed a work order", "work order 1", {"remove_string_ids": [2, 3]}),
        "WO-00001 Strings taken off Coast · T1 · B, Coast · T2 · A",
    ),
    (
        ("recorded a wash", "string 2", {"washed_at": "2026-03-02T23:30:00-02:00"}),
        "Coast · T1 · B Washed at 3 Mar 2026 01:30",
    ),
    (("imported a register", "file my lines 2", {"added": 3}), "my lines 2 Added 3"),
    (("removed a receiver", "receiver 1", {"to": "scada.example.org"}), "scada.example.org To"),
]


def test_stored_entries_are_shown_with_names_and_labels_and_the_api_gives_them_unchanged(utility):
    add_crew(utility)
    issue(utility, 1)
    flash_over(utility, 6)
    with utility.site.write() as db:
        for (action, subject, detail), _ in AS_THE_FIRST_VERSION_STORED_THEM:
            audit.record(db, action, subject, **detail)
    shown = words_in(utility.admin.get("/admin/audit"))
    for (action, subject, detail), words in AS_THE_FIRST_VERSION_STORED_THEM:
        assert f"{action} {words}" in shown
        assert utility.get("/audit", subject=subject)["items"][0]["detail"] == detail


@on_sqlite_only
def test_a_changed_setting_is_shown_with_what_it_replaced(empty):
    open_form(empty.admin, "/admin/storage").post(keep_originals_days="400")
    open_form(empty.admin, "/admin/storage").post(keep_originals_days="")
    shown = words_in(empty.admin.get("/admin/audit?subject=settings retention"))
    assert "Settings: retention Keep originals, days none → 400" in shown
    assert "Settings: retention Keep originals, days 400 → none" in shown


@on_sqlite_only
def test_an_edit_logs_only_what_it_changed(utility):
    for zone in ("Shore", "Shore", ""):
        open_form(utility.admin, "/towers/1").post(zone=zone)
    logged = [each["detail"] for each in utility.get("/audit", subject="tower 1")["items"]]
    assert logged == [{"was": {"zone": "Shore"}}, {"zone": "Shore", "was": {"zone": None}}]
