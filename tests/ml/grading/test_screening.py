from dataclasses import replace

import numpy as np
import pytest

from ml.errors import InputError
from ml.grading.assessment import Capture, HazardKind, Reason, Status
from ml.grading.grader import assess
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import Quality
from ml.simulation.current import current_blocks_ma, log_measurement, waveform_measurement
from ml.simulation.spot_areas import uv_measurement

HUMID = Capture(85)
CLIP = uv_measurement(0.08, 85, 40)
CURRENT = waveform_measurement(0.08, 85, 60)
LOG = log_measurement(0.08, 85, 600)


def flagged(measurement, rows, flag):
    quality = measurement.quality.copy()
    quality[rows] = flag
    return replace(measurement, quality=quality)


def with_areas(areas_px):
    return replace(CLIP, spot_area_px=np.broadcast_to(np.float32(areas_px), CLIP.time_s.shape))


def of_samples(samples_ma):
    return measure_waveforms([samples_ma], 5000)


HISS = of_samples(np.random.default_rng(0).normal(0, 0.3, 100_000))
CLIPPED = of_samples(np.concatenate(list(current_blocks_ma(0.2, 90, 20))).clip(-4, 4))
EVERY = slice(None)
REFUSED = {
    "no humidity": (CLIP, Capture(None), Reason.HUMIDITY_MISSING),
    "dry air": (CURRENT, Capture(74.9), Reason.TOO_DRY),
    "dry air, which explains an empty clip": (with_areas(0), Capture(50), Reason.TOO_DRY),
    "fog on video": (CLIP, Capture(92.1), Reason.TOO_WET),
    "a dead circuit": (CLIP, Capture(85, energised=False), Reason.NOT_ENERGISED),
    "an empty clip": (with_areas(0), HUMID, Reason.NO_SIGNAL),
    "a frozen clip": (with_areas(9000), HUMID, Reason.NO_SIGNAL),
    "no picture": (flagged(CLIP, EVERY, Quality.NO_SIGNAL), HUMID, Reason.NO_SIGNAL),
    "a flat channel": (of_samples(np.full(100_000, 2.0)), HUMID, Reason.NO_SIGNAL),
    "noise": (HISS, HUMID, Reason.NO_SIGNAL),
    "noise that nobody flagged": (flagged(HISS, EVERY, Quality.OK), HUMID, Reason.NO_SIGNAL),
    "a stuck log": (replace(LOG, current_ma=np.ones(60, np.float32)), HUMID, Reason.NO_SIGNAL),
    "clipping": (CLIPPED, HUMID, Reason.SATURATED),
    "a flooded clip that nobody flagged": (with_areas(400_000), HUMID, Reason.SATURATED),
    "white sky": (flagged(CLIP, slice(400), Quality.OBSCURED), HUMID, Reason.OBSCURED),
    "a cut file": (flagged(CURRENT, -1, Quality.TRUNCATED), HUMID, Reason.TRUNCATED),
    "a short clip": (uv_measurement(0.08, 85, 3.96), HUMID, Reason.TOO_SHORT),
    "a short current": (waveform_measurement(0.08, 85, 9.8), HUMID, Reason.TOO_SHORT),
    "mostly gaps": (flagged(CURRENT, slice(40, None), Quality.GAP), HUMID, Reason.TOO_SHORT),
    "no rows": (of_samples(np.ones(10)), HUMID, Reason.TOO_SHORT),
    "a log with no model": (LOG, HUMID, Reason.NOT_CALIBRATED),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_recording_that_cannot_show_dirt_gets_a_reason_and_no_grade(case):
    measurement, capture, reason = REFUSED[case]
    result = assess(measurement, capture)
    assert (result.status, result.reason) == (Status.INCONCLUSIVE, reason)
    assert {result.grade, result.esdd_mg_cm2, result.esdd_low, result.esdd_high} == {None}


@pytest.mark.parametrize(
    ("measurement", "humidity_pct"),
    [(uv_measurement(0.1, 85, 4), 92), (waveform_measurement(0.1, 85, 10), 75), (CURRENT, 100)],
)
def test_the_limits_themselves_are_allowed(measurement, humidity_pct):
    assert assess(measurement, Capture(humidity_pct)).status is Status.PROVISIONAL


HAZARDS = {
    "clipped current": (CLIPPED, HUMID, HazardKind.HEAVY_ACTIVITY),
    "a flooded picture": (uv_measurement(5, 90), HUMID, HazardKind.HEAVY_ACTIVITY),
    "a short heavy clip": (uv_measurement(0.5, 85, 2), HUMID, HazardKind.HEAVY_ACTIVITY),
    "heavy, with no humidity": (uv_measurement(0.5, 85), Capture(None), HazardKind.HEAVY_ACTIVITY),
    "discharge in dry air": (uv_measurement(0.5, 85), Capture(45), HazardKind.DRY_DISCHARGE),
    "a dirty string, dry and quiet": (waveform_measurement(0.3, 45), Capture(45), None),
    "arcs in dry air": (waveform_measurement(0.3, 85), Capture(45), HazardKind.DRY_DISCHARGE),
    "a steady current in dry air": (of_samples(np.sin(np.arange(1e5) / 15.9)), Capture(45), None),
    "a burnt-out sky": (flagged(with_areas(0), EVERY, Quality.SATURATED), HUMID, None),
    "a large constant area": (with_areas(9000), HUMID, HazardKind.HEAVY_ACTIVITY),
    "a large area in frames flagged as frozen": (
        flagged(with_areas(9000), EVERY, Quality.NO_SIGNAL),
        HUMID,
        HazardKind.HEAVY_ACTIVITY,
    ),
    "a small constant area": (with_areas(200), HUMID, None),
    "a small constant area in dry air": (with_areas(200), Capture(45), None),
    "loud noise": (of_samples(np.random.default_rng(0).normal(0, 9, 100_000)), HUMID, None),
}


@pytest.mark.parametrize("case", HAZARDS)
def test_only_real_activity_raises_an_alarm_on_an_inconclusive_recording(case):
    measurement, capture, hazard = HAZARDS[case]
    result = assess(measurement, capture)
    assert (result.status, result.hazard) == (Status.INCONCLUSIVE, hazard)


@pytest.mark.parametrize(("flag", "rows"), [(Quality.SATURATED, 9), (Quality.OBSCURED, 150)])
def test_flagging_the_worst_rows_does_not_lower_the_estimate(flag, rows):
    worst = np.argsort(CLIP.spot_area_px)[-rows:]
    assert assess(flagged(CLIP, worst, flag), HUMID).esdd_mg_cm2 >= assess(CLIP, HUMID).esdd_mg_cm2


def test_the_time_before_energising_does_not_dilute_the_grade():
    live = list(current_blocks_ma(0.15, 85, 20))
    late = measure_waveforms([np.zeros(500_000), *live], 5000)
    alone = assess(measure_waveforms(live, 5000), HUMID)
    assert assess(late, HUMID).esdd_mg_cm2 == pytest.approx(alone.esdd_mg_cm2, rel=0.01)


@pytest.mark.parametrize(
    "capture",
    [Capture(101), Capture(float("nan")), Capture(85, None, 0), Capture(85, humidity_sd_pct=-1)],
)
def test_impossible_conditions_are_refused(capture):
    with pytest.raises(InputError):
        assess(CLIP, capture)


TIME_S = np.arange(100_000) / 5000
MAINS = np.sin(2 * np.pi * 50.02 * TIME_S)
NOISE = np.random.default_rng(0).normal(size=TIME_S.size)


@pytest.mark.parametrize("burst_ma", [8 * NOISE, 20 * np.sin(2 * np.pi * 730 * TIME_S)])
@pytest.mark.parametrize("seconds_in_four", [1, 3])
def test_bursts_that_drown_the_mains_count_as_activity(burst_ma, seconds_in_four):
    active = 8 - 2 * seconds_in_four <= TIME_S % 8
    result = assess(of_samples(0.5 * MAINS + 0.01 * NOISE + active * burst_ma), HUMID)
    assert result.esdd_mg_cm2 > 0.1


@pytest.mark.parametrize(
    "current_ma", [30 * MAINS, MAINS + (TIME_S % 1 < 0.04) * 30 * MAINS**7], ids=["steady", "arcs"]
)
def test_clipping_is_found_under_the_converters_noise(current_ma):
    result = assess(of_samples(current_ma.clip(-2, 2) + 0.01 * NOISE), HUMID)
    assert result.reason is Reason.SATURATED


@pytest.mark.parametrize(("third", "fifth"), [(0.11, 0), (0.15, 0), (0.24, 0.07), (1 / 3, 0.2)])
def test_a_crest_that_harmonics_flatten_is_not_clipping(third, fifth):
    phase = 2 * np.pi * 50.02 * TIME_S
    current_ma = MAINS + third * np.sin(3 * phase) + fifth * np.sin(5 * phase) + 0.003 * NOISE
    assert not of_samples(current_ma).quality.any()


def test_a_long_recording_spoilt_by_bad_cells_says_so():
    spoilt = of_samples(np.where(np.arange(MAINS.size) % 900, MAINS, np.nan))
    assert "missing or bad readings" in assess(spoilt, HUMID).message
