import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import files
from tests.support.sites import days_ago


def test_an_upload_is_stored_whole_and_graded_as_provisional(utility):
    content = files.uv_csv(0.16)
    recording = utility.grade(content)
    assessment = recording["assessment"]
    assert recording["sha256"] == hashlib.sha256(content).hexdigest()
    assert utility.api.get(f"/recordings/{recording['id']}/original").content == content
    assert (assessment["status"], assessment["grade"]) == ("provisional", "III")
    assert assessment["esdd_low"] < 0.16 < assessment["esdd_high"]
    assert sum(assessment["explanation"]["paper_votes"].values()) == pytest.approx(1, abs=0.01)


def test_a_repeat_gives_the_same_recording_even_when_sent_at_once(utility):
    content = files.uv_csv(0.1)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: utility.upload(content), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
    assert len({answer.json()["id"] for answer in answers}) == 1


def test_a_repeat_with_other_conditions_names_the_call_that_corrects_it(utility):
    first = utility.upload(files.uv_csv(0.1)).json()
    refused = utility.upload(files.uv_csv(0.1), humidity_pct=80)
    assert refused.status_code == 409
    assert f"PATCH /api/v1/recordings/{first['id']}" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"tower": "T99"}, "no tower “T99”"),
        ({"humidity_pct": 0.85}, "not as a fraction"),
        ({"humidity": 85}, "no such field"),
        ({"unit": "furlongs"}, "not one of"),
        ({"string": "A\0"}, "control character"),
    ],
)
def test_a_mistake_in_the_query_is_refused_by_name(utility, query, cause):
    refused = utility.upload(b"1", **query)
    assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)
    assert utility.get("/recordings")["items"] == []


def test_a_file_over_the_limit_is_refused(utility):
    utility.site.settings = utility.site.settings.model_copy(update={"max_upload_gb": 1e-6})
    assert utility.upload(b"1" * 1001).status_code == 413
    assert utility.upload(iter([b"1" * 600] * 2)).status_code == 413


@pytest.mark.parametrize(
    "captured_at",
    [None, "2026-05-01T06:00:00", days_ago(-2)[:10] + "T00:00Z"],
    ids=["missing", "no zone", "future"],
)
def test_an_unsettled_time_is_asked_for_and_the_upload_is_kept(utility, captured_at):
    waiting = utility.grade(files.uv_csv(0.1), captured_at=captured_at)
    assert (waiting["state"], waiting["needs"]) == ("needs_input", ["captured_at"])
    utility.api.patch(f"/recordings/{waiting['id']}", json={"captured_at": days_ago(3)})
    utility.work()
    assert utility.get(f"/recordings/{waiting['id']}")["state"] == "done"


def test_an_offset_whose_plus_was_not_escaped_is_understood(utility):
    query = "line=coast&tower=t1&string=a&captured_at=2026-05-01T06:00:00+05:45"
    sent = utility.api.post(f"/recordings?{query}", content=b"1")
    assert sent.json()["captured_at"] == "2026-05-01T00:15:00Z"


def test_what_a_file_leaves_out_is_asked_once_and_its_setup_remembers(utility):
    utility.post("/setups", name="Logger", instrument="current_sensor")
    content = files.bare_csv(files.current_ma(0.16))
    first = utility.grade(content, setup="logger")
    assert (first["state"], sorted(first["needs"])) == ("needs_input", ["rate_hz", "unit"])
    utility.admin.submit(f"/recordings/{first['id']}/answers", rate_hz="5000", unit="mA")
    second = utility.grade(files.bare_csv(files.current_ma(0.16, seed=1)), setup="logger")
    assert second["state"] == utility.get(f"/recordings/{first['id']}")["state"] == "done"
    assert utility.upload(content, setup="logger").status_code == 200


@pytest.mark.parametrize(
    ("reason", "current", "query"),
    [
        ("too_dry", lambda ma: ma, {"humidity_pct": 40}),
        ("humidity_missing", lambda ma: ma, {"humidity_pct": None}),
        ("no_signal", np.zeros_like, {}),
        ("too_short", lambda ma: ma[:20_000], {}),
        ("saturated", lambda ma: ma.clip(-0.3 * ma.std(), 0.3 * ma.std()), {}),
    ],
)
def test_a_recording_that_shows_nothing_sure_is_never_called_clean(utility, reason, current, query):
    content = files.bare_csv(current(files.current_ma(0.08)))
    assessment = utility.grade(content, rate_hz=5000, unit="mA", **query)["assessment"]
    assert (assessment["status"], assessment["reason"]) == ("inconclusive", reason)
    condition = utility.string()["condition"]
    assert (condition["grade"], condition["needs_inspection"]) == (None, True)


def test_a_wrong_file_fails_by_name_and_costs_the_next_upload_nothing(utility):
    failed = utility.grade(b"%PDF-1.7\n" + bytes(range(256)), filename="scan.mp4")
    assert (failed["state"], failed["message"].startswith("scan.mp4: ")) == ("failed", True)
    assert "could not be graded" in utility.admin.words(f"/recordings/{failed['id']}")
    assert utility.inspect(0.1)["state"] == "done"


def test_retagging_moves_the_evidence_and_keeps_who_and_why(utility):
    path = f"/recordings/{utility.inspect(0.5)['id']}"
    assert utility.api.patch(path, json={"tower": "T2"}).status_code == 422
    utility.api.patch(path, json={"tower": "T2", "why": "Wrong tower"})
    utility.work()
    assert [utility.string(tower)["condition"]["grade"] for tower in ("T1", "T2")] == [None, "IV"]
    page = utility.admin.words(path)
    assert "Superseded" in page
    assert "admin (token): Wrong tower" in page


def test_a_correction_made_while_a_job_waits_gives_one_assessment(utility):
    path = f"/recordings/{utility.upload(files.uv_csv(0.1)).json()['id']}"
    utility.api.patch(path, json={"humidity_pct": 40})
    utility.work()
    assessment = utility.get(path)["assessment"]
    assert (assessment["id"], assessment["reason"]) == (1, "too_dry")


def test_a_downloaded_measurement_grades_as_its_original_did(utility):
    first = utility.grade(files.bare_csv(files.current_ma(0.16)), rate_hz=5000, unit="mA")
    again = utility.grade(utility.api.get(f"/recordings/{first['id']}/measurement.csv").content)
    assert again["assessment"]["esdd_mg_cm2"] == first["assessment"]["esdd_mg_cm2"]


def test_a_flashover_opens_one_alarm_that_regrading_does_not_reopen(utility):
    path = f"/recordings/{utility.grade(files.flashover_log())['id']}"
    (alarm,) = utility.get("/alarms", state="open")["items"]
    assert (alarm["kind"], alarm["tower"]) == ("flashover", "T1")
    utility.admin.submit(f"/alarms/{alarm['id']}/acknowledge")
    utility.admin.submit(f"/alarms/{alarm['id']}/close", why="Replaced two discs")
    utility.api.patch(path, json={"humidity_pct": 99, "why": "Fog"})
    utility.work()
    assert utility.get("/alarms", active=True)["items"] == []
    assert "Replaced two discs" in utility.admin.words("/alarms?closed=yes")


def test_a_setup_in_use_cannot_change_its_gain(utility):
    camera = {"name": "Camera", "instrument": "camera", "gain_pct": 70}
    path = f"/setups/{utility.post('/setups', **camera)['id']}"
    utility.inspect(0.1, setup="Camera")
    assert "Add a new setup" in utility.api.put(path, json=camera | {"gain_pct": 50}).text


def test_a_query_may_leave_a_value_blank_and_spell_an_option_as_a_command_does(utility):
    sent = utility.upload(b"1\n2\n", humidity_pct="", mains=60).json()
    assert (sent["humidity_pct"], sent["options"]) == (None, {"mains_hz": "60"})
