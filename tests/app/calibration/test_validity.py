import pytest

from app.calibration.validity import chance_of_missing
from tests.support.calibrating import ESDDS, on_sqlite


def test_a_swab_two_grades_above_its_prediction_undoes_the_calibration_at_once(bench):
    bench.calibrate()
    clean, other = bench.record(13, 0.04), bench.record(14, 0.04)
    assert bench.string(14)["condition"]["status"] == "graded"

    contrary = bench.swab(13, 0.2)
    assert bench.explanation(other)["distrust"] == ["calibration_withdrawn"]
    assert bench.string(14)["condition"]["status"] == "provisional"
    assert "Hill · H13 · A found 0.200 mg/cm², grade III" in bench.readiness()["lacks"][0]
    bench.utility.work()
    assert bench.recording(other["id"])["assessment"]["status"] == "provisional"
    assert bench.record(15, 0.04)["assessment"]["status"] == "provisional"

    current = bench.recording(clean["id"])["assessment"]["id"]
    bench.utility.post(f"/assessments/{current}/override", grade="III", why="As swabbed")
    assert bench.readiness()["status"] == "provisional"

    bench.utility.post(f"/swabs/{contrary['id']}/void", why="Another tower's")
    bench.utility.work()
    assert bench.recording(other["id"])["assessment"]["status"] == "graded"
    assert bench.string(14)["condition"]["status"] == "graded"


@on_sqlite
def test_one_missed_interval_is_chance_but_three_in_four_are_not(bench):
    bench.calibrate()
    statuses = []
    for tower, swabbed in enumerate((0.115, 0.24, 0.24, 0.24), 13):
        bench.record(tower, 0.115)
        bench.swab(tower, swabbed)
        bench.swab(tower, swabbed, disc=2)
        statuses.append(bench.readiness()["status"])
    assert statuses == ["graded", "graded", "graded", "provisional"]
    assert "3 of 4 later swabs" in bench.readiness()["lacks"][0]


@on_sqlite
def test_a_calibration_lapses_when_swabs_that_it_needs_are_withdrawn(bench):
    utility = bench.utility
    ids = bench.survey([*ESDDS, 0.15, 0.16])
    spare = bench.train()
    bench.promote(bench.train())
    utility.post("/swabs/14/void", why="Spilt")
    assert bench.readiness()["status"] == "graded"

    # Twelve others are left, but this is the only string of grade 0.
    utility.api.patch(f"/recordings/{ids[0]}", json={"tower": "H20", "why": "Mislabelled"})
    assert bench.readiness()["status"] == "provisional"
    utility.api.patch(f"/recordings/{ids[0]}", json={"tower": "H1", "why": "It was right"})
    utility.post("/swabs/13/void", why="Spilt")
    assert bench.readiness()["status"] == "graded"

    utility.post("/swabs/8/void", why="Spilt")
    assert "voided, corrected" in bench.readiness()["lacks"][0]
    bench.promote(spare)
    assert bench.recording(ids[5])["assessment"]["status"] == "provisional"


def test_the_chance_of_missing_is_the_binomial_tail():
    assert chance_of_missing(0, 0) == 1
    assert chance_of_missing(3, 4) == pytest.approx(4 * 0.1**3 * 0.9 + 0.1**4)
    assert chance_of_missing(200, 2000) == pytest.approx(0.511, abs=0.002)
