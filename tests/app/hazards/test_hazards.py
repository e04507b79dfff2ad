"""Danger has one record, whichever way it comes in."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from app.assessments.models import Assessment
from app.core import changes
from app.recordings.models import Recording
from ml.grading.assessment import HazardKind
from tests.support import files
from tests.support.integrations import Monitor, ago
from tests.support.sites import days_ago
from tests.support.washing import condition, swab, wash
from tests.support.work import day, flash_over, pdf_text, try_order

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def peak_log(peaks_ma, step_s=1):
    return b"time_s,peak_ma\n" + files.bare_csv(np.arange(len(peaks_ma)) * step_s, peaks_ma)


def upload_log(utility, start, peaks_ma, step_s=1, **query):
    said = {"captured_at": start.isoformat(), "humidity_pct": 90, "energised": True}
    return utility.grade(peak_log(peaks_ma, step_s), **said | query)


def active(utility, string_id=1):
    found = utility.get("/alarms", active=True, string_id=string_id)["items"]
    return sorted((each["kind"], each["state"]) for each in found)


def hazards(utility, string_id=1):
    found = utility.get("/hazards", string_id=string_id)["items"]
    return sorted((h["kind"], h["at"], h["last_at"], h["peak_ma"], h["finding"]) for h in found)


def is_held(utility, string_id=1):
    return "Held from live washing" in utility.admin.words(f"/strings/{string_id}")


def refuses_live_order(utility):
    answer = try_order(utility, 1, method="live")
    assert answer.status_code == 201 or "approval" in answer.text
    return answer.status_code != 201


def point(utility, name):
    (found,) = (
        each
        for each in utility.get("/scada/points", level="string")["items"]
        if each["asset_id"] == 1 and each["tag"].endswith(f".{name}")
    )
    return found["value"], found["quality"]


def approve(utility):
    return utility.post("/live-approvals", string_ids=[1], engineer="Duty engineer", why="Seen")


@on_sqlite
@pytest.mark.parametrize("way", ["upload", "sensor"])
def test_high_current_outweighs_a_clean_swab_and_a_recent_wash(utility, way):
    wash(utility, 20)
    swab(utility, 2, 0.01)
    peaks_ma = np.round(215 * np.random.default_rng(0).lognormal(0, 0.02, 3600))
    if way == "upload":
        upload_log(utility, ago(hours=2), peaks_ma)
    else:
        Monitor(utility).log(ago(hours=2), peaks_ma, humidity_pct=90)
    assert active(utility) == [("high_current", "open")]
    found = condition(utility)
    assert (found["hazard"], found["grade"], found["trusted"]) == ("high_current", None, False)
    assert found["due_on"] <= day()
    assert point(utility, "alarm") == (2, "good")
    page = utility.admin.words("/strings/1")
    assert "Wash now" in page
    assert f"reached {peaks_ma.max():.0f} mA" in page
    assert refuses_live_order(utility)


@on_sqlite
@pytest.mark.parametrize("blanked_by", ["high current", "a burnt-out sky"])
def test_blanking_the_interval_does_not_lift_the_live_limit(utility, blanked_by):
    utility.api.put("/work-rules", json={"live_limit_mg_cm2": 0.08})
    swab(utility, 3, 0.085)
    assert refuses_live_order(utility)
    if blanked_by == "high current":
        Monitor(utility).log(ago(minutes=5), [170] * 3)
    else:
        rows = "".join(f"{n / 25},0,720,576,saturated\n" for n in range(250))
        utility.grade(f"time_s,spot_area_px,frame_width_px,frame_height_px,quality\n{rows}")
    assert condition(utility)["esdd_high"] is None
    assert refuses_live_order(utility)


@on_sqlite
@pytest.mark.parametrize("cause", ["a sensor's flashover", "heavy activity"])
def test_a_hazard_holds_a_string_with_no_live_limit_entered(utility, cause):
    if cause == "heavy activity":
        utility.inspect(0.6)
    else:
        Monitor(utility).log(ago(hours=1), [*range(3, 63), *[0] * 10])
    assert refuses_live_order(utility)


@pytest.mark.parametrize("lifted_by", ["closing its alarm", "an engineer"])
def test_a_wash_lifts_no_hold_until_a_named_person_does(utility, move_clock, lifted_by):
    flash_over(utility, 1, days=3)
    wash(utility, 1)
    utility.post("/alarms/1/acknowledge")
    assert refuses_live_order(utility)
    if lifted_by == "an engineer":
        with ThreadPoolExecutor(4) as pool:
            given = list(pool.map(approve, [utility] * 4))
        assert len({each["items"][0]["id"] for each in given}) == 1
    else:
        utility.post("/alarms/1/close", why="Inspected, and two discs replaced")
    move_clock(days=40)
    assert not refuses_live_order(utility)


@on_sqlite
def test_past_flashovers_that_were_washed_long_ago_hold_nothing(utility):
    flash_over(utility, 1, days=400)
    flash_over(utility, 2, days=400)
    wash(utility, 300)
    utility.post("/strings/2/washes", washed_at=ago(seconds=-2).isoformat())
    assert (active(utility), is_held(utility), is_held(utility, 2)) == ([], False, True)


@on_sqlite
def test_a_higher_peak_ends_an_engineers_approval(utility):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=9), [150] * 5)
    approve(utility)
    monitor.log(ago(minutes=8), [140] * 5)
    assert not is_held(utility)
    monitor.log(ago(minutes=7), [300] * 5)
    assert is_held(utility)


@on_sqlite
@pytest.mark.parametrize("peak_ma", [120, 900])
def test_an_alarm_closed_after_the_current_fell_mutes_nothing(utility, peak_ma):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=30), [3] * 20 + [150] * 20 + [3] * 20, energised=True)
    assert active(utility) == [("high_current", "open")]
    assert utility.post("/alarms/1/close", why="It has passed")["muted_until"] is None
    monitor.log(ago(minutes=1), [peak_ma])
    assert active(utility) == [("high_current", "open")]
    assert point(utility, "alarm") == (2, "good")


def test_muting_is_shown_and_a_worse_peak_breaks_it(utility):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=30), [101, 420, 600, 500])
    assert "reached 600 mA" in utility.get("/alarms/1")["message"]
    assert utility.post("/alarms/1/close", why="A crew is on its way")["muted_until"]
    monitor.log(ago(minutes=20), [550])
    assert (active(utility), point(utility, "alarm")) == ([], (1, "good"))
    for path in ("/alarms", "/strings/1"):
        assert "A peak above 600 mA raises a new one" in utility.admin.words(path)
    monitor.log(ago(minutes=10), [650])
    assert active(utility) == [("high_current", "open")]
    assert "reached 650 mA" in utility.get("/alarms/2")["message"]
    assert utility.get("/alarms/1")["muted_until"] is None


@on_sqlite
def test_an_acknowledged_alarm_asks_again_when_the_current_is_half_as_high_again(utility):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=30), [150])
    utility.post("/alarms/1/acknowledge")
    monitor.log(ago(minutes=20), [200])
    assert active(utility) == [("high_current", "acknowledged")]
    monitor.log(ago(minutes=10), [230])
    assert active(utility) == [("high_current", "open")]


@on_sqlite
@pytest.mark.parametrize("replaced", [True, False])
def test_an_acknowledged_alarm_does_not_swallow_the_next_one(utility, replaced):
    monitor = Monitor(utility)
    monitor.log(ago(hours=1 if replaced else 6), [600] * 3)
    utility.post("/alarms/1/acknowledge")
    if replaced:
        utility.post(f"/sensors/{monitor.id}/retire", why="Replaced")
        monitor = Monitor(utility)
    monitor.log(ago(minutes=1), [600] * 3)
    assert [each["state"] for each in utility.get("/alarms")["items"]] == ["open", "closed"]


@on_sqlite
def test_a_reading_from_a_wrong_clock_neither_freezes_the_current_nor_alarms_today(utility):
    wash(utility, 20)
    monitor = Monitor(utility)
    monitor.log(ago(minutes=-9), [2])
    assert point(utility, "current") == (2, "uncertain")
    monitor.log(ago(seconds=20), [4])
    assert point(utility, "current") == (4, "good")
    monitor.log(ago(days=365), [450] * 3)
    upload_log(utility, ago(days=364), [450, 460] * 30)
    assert (active(utility), point(utility, "current")) == ([], (4, "good"))
    assert len(hazards(utility)) == 2
    assert condition(utility)["due_on"] > day()


@pytest.mark.parametrize("path", ["/sensors/1", "/settings/alarms"])
def test_a_change_to_silent_after_applies_at_once(utility, move_clock, path):
    Monitor(utility).log(ago(seconds=-1), [2])
    move_clock(minutes=10)
    utility.api.patch(path, json={"silent_minutes": 5}).raise_for_status()
    assert active(utility) == [("silent_sensor", "open")]
    assert point(utility, "current") == (2, "uncertain")
    utility.api.patch(path, json={"silent_minutes": 60}).raise_for_status()
    assert (active(utility), point(utility, "current")) == ([], (2, "good"))


def test_what_followed_from_a_record_goes_with_it(utility):
    def outcome(string_id):
        found = utility.get(f"/strings/{string_id}")["condition"]["hazard"]
        return [kind for kind, _ in active(utility, string_id)], found, is_held(utility, string_id)

    nothing, high = ([], None, False), (["high_current"], "high_current", True)
    table = files.bare_csv(np.arange(600.0), 0.2 + np.arange(600) % 7 / 100)
    recording = utility.grade(b"time_s,leak\n" + table, unit="A")
    path = f"/recordings/{recording['id']}"
    assert outcome(1) == high
    utility.api.patch(path, json={"string": "B", "why": "Mislabelled"}).raise_for_status()
    assert (outcome(1), outcome(2)) == (nothing, high)
    utility.api.patch(path, json={"unit": "mA", "why": "It logs mA"}).raise_for_status()
    utility.work()
    assert outcome(2) == nothing
    flash_over(utility, 1)
    utility.post("/flashovers/1/void", why="It was the next tower")
    assert (outcome(1), point(utility, "alarm")[0]) == (nothing, 0)


@on_sqlite
def test_voiding_the_wash_that_answered_a_hazard_raises_its_alarm(utility):
    washed = wash(utility, 1)
    upload_log(utility, ago(days=2), [150, 160] * 30)
    assert (active(utility), is_held(utility)) == ([], False)
    utility.post(f"/washes/{washed['id']}/void", why="The crew was on the next tower")
    assert (active(utility), is_held(utility)) == ([("high_current", "open")], True)


@on_sqlite
@pytest.mark.parametrize("seed", range(6))
def test_more_danger_by_any_way_in_never_removes_an_alarm_lifts_a_hold_or_postpones(utility, seed):
    """Histories of washes, swabs and people's answers, with untrusted evidence added throughout."""
    rng, monitor = random.Random(seed), Monitor(utility)
    utility.api.put("/work-rules", json={"live_limit_mg_cm2": rng.choice([None, 0.08])})

    def currents_ma():
        top_ma = rng.choice([4, 60, 150, 900])
        return [*np.linspace(3, top_ma, 40), *[rng.choice([0, 3, top_ma])] * 20]

    def answer():
        for alarm in utility.get("/alarms", active=True)["items"][:1]:
            verb = rng.choice(["acknowledge", "close"])
            utility.api.post(f"/alarms/{alarm['id']}/{verb}", json={"why": "Seen"})

    def imported(days):
        table = f"line,tower,string,date\nCoast,T1,all,{days_ago(days)}"
        utility.api.post("/past/flashovers/import", content=table).raise_for_status()

    def state(string_id):
        due_on = utility.get(f"/strings/{string_id}")["condition"]["due_on"]
        kinds = {kind for kind, state in active(utility, string_id) if state == "open"}
        return kinds, is_held(utility, string_id), max(due_on, day())

    history = [
        lambda days: wash(utility, days),
        lambda days: swab(utility, days, rng.choice([0.01, 0.085, 0.3])),
        lambda days: answer(),
    ]
    evidence = [
        lambda days: monitor.log(ago(days=days), currents_ma(), humidity_pct=90),
        lambda days: upload_log(utility, ago(days=days), np.array(currents_ma()) + days / 1e3),
        lambda days: utility.inspect(rng.uniform(0.01, 0.6), captured_at=days_ago(days)),
        lambda days: flash_over(utility, 1, days),
        imported,
    ]
    wash(utility, 350)
    wash(utility, 350, string="B")
    for add in rng.sample(evidence, len(evidence)):
        rng.choice(history)(rng.uniform(1, 45))
        before = [state(1), state(2)]
        add(rng.uniform(0.1, 45))
        for (kinds, held, due_on), now in zip(before, [state(1), state(2)], strict=True):
            assert kinds <= now[0]
            assert held <= now[1]
            assert due_on >= now[2]


@pytest.mark.parametrize("seed", range(2))
def test_a_file_and_a_sensor_with_the_same_numbers_give_the_same_hazards(utility, seed):
    rng, start = np.random.default_rng(seed), ago(hours=20)
    levels = np.repeat([3, 150, 3, 3, 3, 40, 400, 0][seed:], 120)
    peaks_ma = np.round(levels * rng.lognormal(0, 0.3, levels.size), 2)
    upload_log(utility, start, peaks_ma, step_s=30, string="B")
    monitor = Monitor(utility)
    for first in range(0, levels.size, 97):
        at = start + timedelta(seconds=30 * first)
        monitor.log(at, peaks_ma[first : first + 97], step_s=30, humidity_pct=90)
    assert hazards(utility, 1) == hazards(utility, 2)
    assert [kind for kind, *_ in hazards(utility)].count("high_current") == 2
    assert active(utility, 1) == active(utility, 2)
    assert ("flashover", "open") in active(utility)


@on_sqlite
def test_a_file_dated_after_a_wash_is_not_answered_by_it_whatever_day_is_typed(utility):
    wash(utility, 5)
    rows = "".join(f"{day(-2)} 06:{minute:02}:00,{150 + minute % 3}\n" for minute in range(40))
    recording = utility.grade(f"time,peak_ma\n{rows}", captured_at=days_ago(9))
    assert (active(utility), is_held(utility)) == ([("high_current", "open")], True)
    said = {"clock_was_wrong": True, "why": "It runs a week fast"}
    utility.api.patch(f"/recordings/{recording['id']}", json=said).raise_for_status()
    assert utility.get("/hazards")["items"][0]["at"][:10] == day(-9)


@on_sqlite
def test_a_new_model_closes_no_alarm_even_if_its_recording_was_once_corrected(bench):
    utility = bench.utility
    bench.survey([0.03, 0.08, 0.15, 0.3])
    recording = bench.record(20, 0.08, setup=None)
    path, string_id = f"/recordings/{recording['id']}", recording["string_id"]
    utility.api.patch(path, json={"setup": "Bench", "why": "Left out"}).raise_for_status()
    utility.work()
    with utility.site.write() as db:
        verdict_id = db.get(Recording, recording["id"]).assessment_id
        db.get(Assessment, verdict_id).hazard = HazardKind.HEAVY_ACTIVITY  # The starter's word.
        changes.mark(db, [string_id])
    assert ("heavy_activity", "open") in (before := active(utility, string_id))
    bench.promote(bench.train())
    assert utility.get(path)["assessment"]["hazard"] is None
    assert active(utility, string_id) == before


@on_sqlite
def test_a_strings_pdf_shows_its_danger_and_its_hold_and_no_override_as_a_measurement(utility):
    wash(utility, 60)
    verdict = utility.inspect(0.05)["assessment"]
    utility.post(f"/assessments/{verdict['id']}/override", grade="III", why="Arcs are plain")
    Monitor(utility).log(ago(minutes=30), [600] * 3)
    sheet = pdf_text(utility.api.get("/strings/1/report"))
    assert "Held from live washing" in sheet
    assert "reached 600 mA" in sheet
    assert (sheet.count("set grade III"), "ESDD 0.158" in sheet) == (2, False)


def test_a_faulty_sensors_hazard_can_be_voided_and_returns_if_it_is_seen_again(utility):
    wash(utility, 20)
    monitor = Monitor(utility)
    monitor.log(ago(minutes=30), [900] * 3)
    assert "Voided." in utility.admin.submit("/hazards/1/void", why="Wired wrongly").text
    assert (active(utility), is_held(utility), condition(utility)["hazard"]) == ([], False, None)
    monitor.log(ago(minutes=20), [150] * 3)
    assert (active(utility), is_held(utility)) == ([("high_current", "open")], True)
    assert "reached 150 mA" in utility.get("/alarms/2")["message"]
    flash_over(utility, 1)
    assert utility.api.post("/hazards/2/void", json={"why": "A slip"}).status_code == 409
