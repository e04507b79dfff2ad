"""A recording that has no current result may be the worse one."""

import pytest

from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import Flown
from tests.support.sites import days_ago
from tests.support.washing import condition, cover_zone, postponed, swab

ZONED = "line,tower,string,zone\nCoast,T1,A,Shore\nCoast,T2,A,Shore\n"
SHORE = {"T1A", "T1B", "T2A", "T2B"}
UNREADABLE = b"\x00\x01\x02" * 100
CLEAN = files.bare_csv(files.current_ma(0.01))


@pytest.fixture
def shore(utility):
    """A clean swab of T1 A postpones its zone, which had five days left on its calendar."""
    assert utility.import_register(ZONED).is_success
    cover_zone(utility)
    washes = f"line,tower,string,date\nCoast,all,all,{days_ago(360)}"
    assert utility.api.post("/past/washes/import", content=washes).is_success
    swab(utility, 20, 0.015)
    assert postponed(utility) == SHORE
    return utility


def alarms(utility):
    return [alarm["kind"] for alarm in utility.get("/alarms", active=True)["items"]]


def correct(utility, **changes):
    assert utility.api.patch("/recordings/1", json={"why": "Misread"} | changes).is_success


def test_a_failed_recording_suspends_its_towers_postponement_until_trusted_evidence(shore):
    assert shore.grade(UNREADABLE, captured_at=days_ago(5))["state"] == "failed"
    assert postponed(shore) == {"T2A", "T2B"}
    assert condition(shore)["needs_inspection"]
    assert "a later recording has no result" in condition(shore)["reason"]
    swab(shore, 5, 0.015)
    assert postponed(shore) == SHORE


@on_sqlite
def test_a_failed_recording_from_before_the_trusted_evidence_changes_nothing(shore):
    shore.grade(UNREADABLE, captured_at=days_ago(30))
    assert postponed(shore) == SHORE


def test_a_question_suspends_it_until_the_answer_has_been_graded(shore):
    assert shore.grade(CLEAN, humidity_pct=50)["state"] == "needs_input"
    assert "T1A" not in postponed(shore)
    correct(shore, rate_hz=5000, unit="mA")
    assert "T1A" not in postponed(shore)
    shore.work()
    assert postponed(shore) == SHORE


@on_sqlite
@pytest.mark.parametrize("confirmed_first", [True, False])
def test_a_confirmed_clip_that_cannot_be_read_suspends_it_until_set_aside(shore, confirmed_first):
    flight = Flown(shore)
    flight.announce("clip.mp4", size_bytes=len(UNREADABLE))
    steps = [lambda: flight.upload("clip.mp4", UNREADABLE), lambda: flight.confirm(0, "T1", "A")]
    for step in reversed(steps) if confirmed_first else steps:
        step()
    assert "T1A" not in postponed(shore)
    shore.api.patch(f"/clips/{flight.clips[0]['id']}", json={"set_aside": True})
    assert postponed(shore) == SHORE


@pytest.mark.parametrize(
    ("content", "kind"),
    [(files.flashover_log(), "flashover"), (files.uv_csv(0.5), "heavy_activity")],
    ids=["flashover", "heavy"],
)
def test_a_recording_with_no_time_raises_its_alarm_while_it_waits(shore, content, kind):
    waiting = shore.grade(content, captured_at=None)
    assert (waiting["state"], waiting["needs"]) == ("needs_input", ["captured_at"])
    assert waiting["assessment"] is None
    assert alarms(shore) == [kind]
    assert condition(shore)["due_on"] <= days_ago(-1)
    assert postponed(shore) == set()
    assert "needs an answer" in shore.admin.words("/recordings/1")
    assert shore.admin.get("/strings/1").is_success
    correct(shore, captured_at=days_ago(400))
    shore.work()
    assert shore.get("/recordings/1")["state"] == "done"
    assert alarms(shore) == [kind]


@on_sqlite
def test_a_clean_recording_with_no_time_gives_no_grade(utility):
    utility.inspect(0.04, captured_at=None)
    assert condition(utility)["grade"] is None


@on_sqlite
def test_the_time_is_asked_for_together_with_what_the_file_leaves_out(utility):
    assert utility.grade(CLEAN, captured_at=None)["needs"] == ["captured_at", "rate_hz", "unit"]


@on_sqlite
def test_correcting_a_mildly_worse_result_does_not_bring_the_postponement_back(shore):
    assert shore.inspect(0.045)["assessment"]["grade"] == "I"
    assert "T1A" not in postponed(shore)
    correct(shore, notes="Windy")
    assert "T1A" not in postponed(shore)


@on_sqlite
def test_a_zone_is_not_put_off_while_a_dirty_result_in_it_is_withdrawn(shore):
    """It may have been the dirty reference that kept the zone's upper end high."""
    assert shore.import_register("line,tower,string,zone\nCoast,T10,A,Shore\n").is_success
    shore.inspect(0.16, tower="T10")
    correct(shore, notes="Windy")
    assert postponed(shore) == {"T1A", "T1B"}
    shore.work()
    assert postponed(shore) == SHORE
