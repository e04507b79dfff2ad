from ml.measurements.series import MeasurementKind
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.sites import days_ago
from tests.support.work import pdf_text


def review(utility, recording, verb, **fields):
    assessment_id = utility.get(f"/recordings/{recording['id']}")["assessment"]["id"]
    return utility.api.post(f"/assessments/{assessment_id}/{verb}", json={"why": "Seen"} | fields)


def waiting(utility, **query):
    items = utility.get("/review", **query)["items"]
    return [(item["recording"]["tower"], *item["doubts"]) for item in items]


def test_the_queue_holds_what_a_calibrated_setup_doubts_worst_first(bench):
    utility = bench.utility
    bench.calibrate()
    assert waiting(utility) == []
    humid = bench.record(13, 0.05, humidity_pct=91)
    bench.record(14, 0.7, captured_at=days_ago(4))
    active = bench.record(14, 0.7)
    bench.record(15, 0.7, setup=None, kind=MeasurementKind.WAVEFORM)
    assert waiting(utility) == [("H14", "out_of_range"), ("H13", "out_of_range")]
    first = utility.get("/review", limit=1)
    assert waiting(utility, cursor=first["next"]) == [("H13", "out_of_range")]
    assert "2 Results to review" in utility.admin.words("/")
    assert "beyond what the calibration has seen" in utility.admin.words(f"/review/{active['id']}")

    confirmed = review(utility, active, "confirm").json()
    assert (confirmed["review"], confirmed["status"]) == ("confirmed", "provisional")
    stale = f"/assessments/{active['assessment']['id']}/confirm"
    assert utility.api.post(stale, json={"why": "Again"}).status_code == 409
    utility.post(f"/strings/{humid['string_id']}/washes", washed_at=days_ago(1))
    assert waiting(utility) == []

    similar = bench.explanation(bench.record(16, 0.09, humidity_source="station"))
    assert similar["distrust"] == ["humidity_not_at_tower"]
    assert similar["similar"][0]["string"] == "Hill · H6 · A"


def test_a_conflict_waits_until_it_is_reviewed_and_returns_with_a_new_swab(utility):
    recording = utility.inspect(0.4, captured_at=days_ago(3))
    utility.post("/strings/1/swabs", taken_at=days_ago(2), esdd_mg_cm2=0.02)
    assert waiting(utility, doubt="conflict") == [("T1", "conflict")]
    assert waiting(utility, doubt="out_of_range") == []
    page = utility.admin.submit(f"/assessments/{recording['assessment']['id']}/confirm", why="Arcs")
    assert "Nothing is waiting" in page.text
    utility.post("/strings/1/swabs", taken_at=days_ago(1.9), esdd_mg_cm2=0.021)
    assert waiting(utility) == [("T1", "conflict")]


@on_sqlite
def test_dirtier_brings_a_wash_forward_with_no_alarm_and_cleaner_postpones_nothing(bench):
    utility = bench.utility
    bench.calibrate()
    clean, dirty = bench.record(13, 0.03), bench.record(14, 0.2)
    before = [bench.string(tower)["condition"]["due_on"] for tower in (13, 14)]
    alarms = utility.get("/alarms")["items"]
    assert review(utility, clean, "override", grade="IV").json()["grade"] == "IV"
    assert review(utility, dirty, "override", grade="0").json()["created_by"] == "admin (token)"
    assert bench.string(13)["condition"]["due_on"] < before[0]
    assert bench.string(14)["condition"]["due_on"] <= before[1]
    assert bench.explanation(dirty)["distrust"] == ["overridden"]
    assert utility.get("/alarms")["items"] == alarms
    assert "Overridden by admin (token)" in utility.admin.words(f"/recordings/{dirty['id']}")

    assert review(utility, clean, "confirm").json()["grade"] == clean["assessment"]["grade"]
    assert bench.explanation(clean)["trusted"]


@on_sqlite
def test_an_override_stands_through_a_regrading_but_cannot_hide_a_dirtier_result(bench):
    recording = bench.record(13, 0.33)
    assert review(bench.utility, recording, "override", grade="I").status_code == 422
    override = review(bench.utility, recording, "override", grade="III").json()
    bench.calibrate()
    assert bench.recording(recording["id"])["assessment"]["id"] == override["id"]
    assert bench.string(13)["condition"]["grade"] == "IV"
    assert waiting(bench.utility) == [("H13", "above_override")]


@on_sqlite
def test_a_review_needs_a_planner_and_a_reason_and_leaves_a_hazard_standing(utility):
    tripped = utility.grade(files.flashover_log())
    path = f"/assessments/{tripped['assessment']['id']}/override"
    assert utility.token("crew").post(path, json={"grade": "IV", "why": "x"}).status_code == 403
    assert utility.admin.submit(path, grade="III", why="").status_code == 422
    assert review(utility, tripped, "override", grade="III").json()["hazard"] == "flashover"


@on_sqlite
def test_an_override_is_shown_as_a_decision_wherever_its_grade_appears(utility):
    result = utility.inspect(0.05)["assessment"]
    utility.post(f"/assessments/{result['id']}/override", grade="III", why="Crust on the discs")
    report = pdf_text(utility.api.get("/strings/1/report"))
    for text in (utility.admin.words("/strings/1"), utility.admin.words("/schedule"), report):
        assert f"set grade III where the model gave grade {result['grade']}" in text
        assert "Crust on the discs" in text
    assert "Not measured" in report
    (reading,) = utility.get("/strings/1/history")["readings"]
    assert reading["decision"]["model_esdd_mg_cm2"] == result["esdd_mg_cm2"]
