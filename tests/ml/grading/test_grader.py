import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.grading.assessment import Capture, HazardKind, Reason, Status
from ml.grading.grader import assess
from ml.grading.grades import Grade
from ml.measurements.series import (
    LogMeasurement,
    MeasurementKind,
    Quality,
    UvMeasurement,
    WaveformMeasurement,
)
from ml.models.store import starter
from ml.models.training import TrainingMethod, train_on
from ml.models.training_set import prepare
from ml.simulation.campaign import Campaign
from ml.simulation.current import log_measurement, waveform_measurement
from ml.simulation.spot_areas import uv_measurement
from ml.simulation.surface import Instrument

HUMID = Capture(85)
SIMULATORS = [uv_measurement, waveform_measurement]
CLIP = uv_measurement(0.15, 85, 20)


def calibrated(kind):
    campaign = Campaign(kind, scatter=0.05, esdd_range_mg_cm2=(0.04, 0.35), readings=100)
    return train_on(prepare(campaign.examples(20)), TrainingMethod.DEFAULT, None)


@pytest.fixture(scope="module")
def camera():
    return calibrated(MeasurementKind.UV)


@pytest.fixture(scope="module")
def sensor():
    return calibrated(MeasurementKind.WAVEFORM)


@pytest.mark.parametrize("simulate", SIMULATORS)
@pytest.mark.parametrize(
    ("esdd_mg_cm2", "grade"), list(zip((0.02, 0.043, 0.078, 0.16, 0.5), Grade, strict=True))
)
def test_a_starter_finds_each_grade_but_only_provisionally(simulate, esdd_mg_cm2, grade):
    result = assess(simulate(esdd_mg_cm2, 85, 20, scatter=0), HUMID)
    assert (result.status, result.grade) == (Status.PROVISIONAL, grade)
    assert result.esdd_low < esdd_mg_cm2 < result.esdd_high
    assert (result.hazard is HazardKind.HEAVY_ACTIVITY) == (grade is Grade.IV)
    assert sum(result.explanation.paper_votes.values()) == pytest.approx(1, abs=1e-3)
    assert sum(result.explanation.probabilities.values()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("simulate", SIMULATORS)
@pytest.mark.parametrize("humidity_pct", [76, 85, 90])
def test_anything_from_half_a_milligram_up_is_grade_four(simulate, humidity_pct):
    results = [assess(simulate(e, humidity_pct, 12), Capture(humidity_pct)) for e in (0.5, 1, 2)]
    assert [result.grade for result in results] == [Grade.IV] * 3


def test_the_estimate_rises_with_activity_far_beyond_the_training_range(camera):
    clips = [replace(CLIP, spot_area_px=CLIP.spot_area_px * 1.3**step) for step in range(-5, 13)]
    estimates = [assess(clip, HUMID, camera).esdd_mg_cm2 for clip in clips]
    assert (np.diff(estimates) > 0).all()
    assert estimates[-1] > 1


def test_rare_heavy_bursts_do_not_pass_for_quiet(camera):
    areas_px = np.where(np.arange(500) % 20 == 0, 30_000, 0).astype(np.float32)
    assert assess(replace(CLIP, spot_area_px=areas_px), HUMID, camera).grade.rank >= Grade.III.rank


def test_a_quiet_stretch_does_not_dilute_an_active_one(camera):
    areas_px = np.concatenate([uv_measurement(e, 85, 10).spot_area_px for e in (0.3, 0.01, 0.01)])
    clip = UvMeasurement(np.arange(750) / 25, np.zeros(750, np.uint8), areas_px, 720, 576)
    result = assess(clip, HUMID, camera)
    assert (result.status, result.grade) == (Status.PROVISIONAL, Grade.IV)


def test_a_clip_that_freezes_or_keeps_blacking_out_is_not_graded(camera):
    frozen = replace(CLIP, spot_area_px=np.where(CLIP.time_s < 1, CLIP.spot_area_px, 300))
    worst = CLIP.spot_area_px > np.quantile(CLIP.spot_area_px, 0.8)
    blinking = replace(CLIP, quality=np.where(worst, Quality.NO_SIGNAL, 0).astype(np.uint8))
    assert "stands still" in assess(frozen, HUMID, camera).message
    assert assess(blinking, HUMID, camera).status is Status.PROVISIONAL


def test_resolution_and_distance_are_allowed_for():
    sharp = UvMeasurement(CLIP.time_s, CLIP.quality, CLIP.spot_area_px * 5, 1920, 1080)
    far = replace(CLIP, spot_area_px=CLIP.spot_area_px / 4)
    expected = pytest.approx(assess(CLIP, HUMID).esdd_mg_cm2, rel=1e-3)
    assert assess(sharp, HUMID).esdd_mg_cm2 == expected
    assert assess(far, Capture(85, distance_ratio=2)).esdd_mg_cm2 == expected


def test_a_calibrated_model_grades_only_within_what_it_has_seen(camera):
    assert assess(CLIP, HUMID, camera).status is Status.GRADED
    for outside in (
        assess(CLIP, Capture(76), camera),
        assess(uv_measurement(1, 85), HUMID, camera),
    ):
        assert (outside.status, outside.out_of_range) == (Status.PROVISIONAL, True)


def test_under_half_an_hour_of_current_is_provisional(sensor):
    statuses = [
        assess(waveform_measurement(0.15, 85, 60 * minutes, waveforms=200), HUMID, sensor).status
        for minutes in (29, 30)
    ]
    assert statuses == [Status.PROVISIONAL, Status.GRADED]


def test_borrowed_humidity_widens_the_interval(camera):
    own, borrowed = (assess(CLIP, Capture(85, humidity_sd_pct=sd), camera) for sd in (0, 6))
    assert borrowed.esdd_mg_cm2 == own.esdd_mg_cm2
    assert borrowed.esdd_high > 1.5 * own.esdd_high
    assert "The humidity, 85%, is a weather station's" in borrowed.message
    assert "station" not in own.message


def test_an_empty_clip_is_an_upper_bound_only_if_a_calibrated_camera_is_shown_to_work(camera):
    empty = replace(CLIP, spot_area_px=CLIP.spot_area_px * 0)
    working = Capture(85, discharge_seen_on_flight=True)
    assert assess(empty, HUMID, camera).reason is Reason.NO_SIGNAL
    assert assess(empty, working).reason is Reason.NO_SIGNAL
    result = assess(empty, working, camera)
    assert result.upper_bound_only
    assert 0.03 < result.esdd_mg_cm2 == result.esdd_high < 0.07


def test_the_upper_count_raises_only_the_upper_end_and_if_far_off_withholds_trust(camera):
    def result(times):
        return assess(replace(CLIP, upper_spot_area_px=CLIP.spot_area_px * times), HUMID, camera)

    alone, same, near, far = assess(CLIP, HUMID, camera), result(1), result(1.2), result(2)
    assert same == alone
    assert {(r.esdd_mg_cm2, r.esdd_low) for r in (near, far)} == {
        (alone.esdd_mg_cm2, alone.esdd_low)
    }
    doubled = assess(replace(CLIP, spot_area_px=CLIP.spot_area_px * 2), HUMID, camera)
    assert alone.esdd_high < near.esdd_high < far.esdd_high
    assert far.esdd_high == pytest.approx(doubled.esdd_high, rel=0.05)
    assert (near.status, far.status) == (Status.GRADED, Status.PROVISIONAL)
    assert "could be discharge" in far.message


def test_an_empty_clip_is_bounded_by_what_could_be_discharge(camera):
    def result(upper_px, capture):
        empty = replace(CLIP, spot_area_px=CLIP.spot_area_px * 0, upper_spot_area_px=upper_px)
        return assess(empty, capture, camera)

    working = Capture(85, discharge_seen_on_flight=True)
    assert result(np.full_like(CLIP.spot_area_px, 10), working) == result(None, working)
    assert result(None, working).status is Status.GRADED
    doubted = result(CLIP.spot_area_px, working)
    assert (doubted.status, doubted.hazard) == (Status.PROVISIONAL, None)
    assert doubted.esdd_high > 0.15
    assert "could be discharge" in result(CLIP.spot_area_px, HUMID).message


def test_mains_current_shows_that_a_sensor_works_unless_it_is_implausibly_small(sensor):
    def result(scale):
        instrument = Instrument(scale=scale)
        quiet = waveform_measurement(0.002, 85, 3600, waveforms=100, instrument=instrument)
        return assess(quiet, HUMID, sensor)

    assert result(0.5).upper_bound_only
    assert result(0.01).reason is Reason.NO_SIGNAL


def test_a_log_is_graded_once_its_setup_is_calibrated():
    result = assess(log_measurement(0.16, 85), HUMID, calibrated(MeasurementKind.PEAK_LOG))
    assert (result.status, result.grade) == (Status.GRADED, Grade.III)
    assert result.explanation.paper_method is None


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(InputError, match="grades current waveforms, not UV video"):
        assess(CLIP, HUMID, starter(MeasurementKind.WAVEFORM))


READINGS = st.sampled_from([0, 1e-6, 0.3, 2, 5e3, 1e9, -4, np.nan, np.inf])


@given(
    st.lists(st.tuples(READINGS, st.sampled_from([0] * 12 + [1, 2, 3, 4])), max_size=30),
    st.sampled_from([1, 20]),
    st.sampled_from([0, 0.04, 60]),
    st.sampled_from([None, 50, 85]),
)
def test_any_rows_give_a_result_that_json_can_hold(rows, repeats, step_s, humidity_pct):
    values = np.array([value for value, _ in rows] * repeats, np.float32)
    head = (np.arange(values.size) * float(step_s), np.array([q for _, q in rows] * repeats, "u1"))
    for measurement in (
        UvMeasurement(*head, values, 720, 576),
        WaveformMeasurement(*head, *[values] * 5),
        LogMeasurement(*head, values, is_rms=True),
    ):
        result = assess(measurement, Capture(humidity_pct))
        assert json.loads(json.dumps(asdict(result), allow_nan=False))["status"] != "graded"


def test_grading_loads_no_heavy_library():
    script = (
        "import sys; from ml.grading.grader import Capture, assess;"
        "from ml.simulation.spot_areas import uv_measurement;"
        "assess(uv_measurement(0.1, 85), Capture(85));"
        "print({'torch', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
