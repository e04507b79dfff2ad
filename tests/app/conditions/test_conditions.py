from tests.support import files
from tests.support.sites import days_ago


def wash(utility, days, tower="T1"):
    return utility.post(f"/strings/{utility.string(tower)['id']}/washes", washed_at=days_ago(days))


def test_a_dry_recording_leaves_the_earlier_grade_standing(utility):
    utility.inspect(0.16, captured_at=days_ago(9))
    utility.grade(files.uv_csv(0.16, 50), humidity_pct=50)
    condition = utility.string()["condition"]
    assert (condition["grade"], condition["needs_inspection"]) == ("III", True)


def test_a_provisional_result_brings_a_wash_forward_but_never_puts_it_off(utility):
    wash(utility, 30)
    calendar = utility.string()["condition"]["due_on"]
    utility.inspect(0.02, captured_at=days_ago(9))
    assert utility.string()["condition"]["due_on"] <= calendar
    utility.inspect(0.5, captured_at=days_ago(5))
    sooner = utility.string()["condition"]["due_on"]
    utility.inspect(0.025)
    assert utility.string()["condition"]["due_on"] == sooner < calendar


def test_a_wash_lowers_the_estimate_without_clearing_it_and_voiding_it_undoes_that(utility):
    utility.inspect(0.5, captured_at=days_ago(5))
    dirty = utility.string()["condition"]
    washed = wash(utility, 2)
    assert 0.05 < utility.string()["condition"]["esdd_mg_cm2"] < dirty["esdd_mg_cm2"] / 2
    utility.post(f"/washes/{washed['id']}/void", why="Wrong string")
    assert utility.string()["condition"] == dirty


def test_order_is_by_capture_time_not_upload_time(utility):
    wash(utility, 5)
    utility.inspect(0.5, captured_at=days_ago(9))
    assert utility.string()["condition"]["grade"] != "IV"


def test_the_ranking_puts_a_flashover_first_and_then_the_dirtiest(utility):
    utility.inspect(0.05, tower="T1")
    utility.inspect(0.3, tower="T2")
    utility.grade(files.flashover_log(), tower="T10")
    ranked = utility.get("/strings", order="worst")["items"]
    assert [each["tower"] for each in ranked if each["string"] == "A"] == ["T10", "T2", "T1"]
