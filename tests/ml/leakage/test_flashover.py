import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.grading.assessment import Capture, HazardKind, Reason
from ml.grading.grader import assess
from ml.leakage.flashover import find_outages
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import LogMeasurement, Quality
from ml.simulation.current import current_blocks_ma

LAST_LIVE_ROWS = {1: 63245, 4: 67247, 5: 58176, 6: 55632}


def wobble(rows, spread=0.03, seed=0):
    return np.random.default_rng(seed).lognormal(0, spread, rows)


def noise(rows, level=0.02):
    return level * np.abs(np.random.default_rng(1).standard_normal(rows))


RISING = np.linspace(1, 4, 3000) * wobble(3000)


def verdict(*parts, humidity_pct=95, time_s=None):
    current = np.concatenate(parts).astype(np.float32)
    quality = np.where(np.isnan(current), Quality.GAP, Quality.OK).astype(np.uint8)
    time_s = np.arange(current.size, dtype=float) if time_s is None else time_s
    return assess(LogMeasurement(time_s, quality, current, is_rms=False), Capture(humidity_pct))


@pytest.fixture(scope="module")
def salt_fog(samples):
    return np.loadtxt(samples / "lc-furb-saltfog" / "Data.csv", delimiter=",")


@pytest.mark.parametrize("channel", LAST_LIVE_ROWS)
@pytest.mark.parametrize(("scale", "humidity_pct"), [(1, 95), (1000, 40), (1, None)])
def test_real_flashovers_are_found_without_their_marker(salt_fog, channel, scale, humidity_pct):
    current = np.delete(salt_fog[:, channel - 1], LAST_LIVE_ROWS[channel])
    result = verdict(current * scale, humidity_pct=humidity_pct)
    assert (result.reason, result.hazard) == (Reason.FLASHOVER, HazardKind.FLASHOVER)


@pytest.mark.parametrize("channel", LAST_LIVE_ROWS)
@pytest.mark.parametrize("rows", [60, 3600])
def test_the_last_stretch_before_a_real_flashover_raises_the_alarm(salt_fog, channel, rows):
    last = LAST_LIVE_ROWS[channel]
    result = verdict(salt_fog[last - rows : last, channel - 1], np.zeros(60))
    assert result.hazard is HazardKind.FLASHOVER
    assert "protection records" in result.message


@pytest.mark.parametrize("capture", [Capture(40), Capture(95, energised=False)])
def test_a_steady_current_that_stops_in_dry_air_or_by_plan_raises_no_alarm(capture):
    current = np.concatenate([wobble(300), np.zeros(60)]).astype(np.float32)
    log = LogMeasurement(np.arange(360.0), np.zeros(360, np.uint8), current, is_rms=False)
    assert assess(log, capture).hazard is None


@pytest.mark.parametrize("channel", [2, 3])
def test_real_survivors_get_a_trend_and_no_alarm(salt_fog, channel):
    result = verdict(salt_fog[:, channel - 1])
    assert (result.reason, result.hazard) == (Reason.NOT_CALIBRATED, None)
    assert result.activity["rise_ratio"] > 3


FLASHOVERS = {
    "to zero": (RISING, np.zeros(500)),
    "to noise": (RISING, noise(30_000, 0.2)),
    "in the last seconds": (RISING, np.zeros(2)),
    "through a row that straddles the trip": (RISING, [1.7], np.zeros(50)),
    "then reclosed at a lower current": (RISING, np.zeros(5), wobble(2000)),
    "reclosed within a row, after a surge": (wobble(500), [40, 0], wobble(500)),
    "reclosed and tripped again": (RISING, np.zeros(4), RISING[-20:], np.zeros(300)),
    "having started before it was energised": (noise(2000), RISING, noise(500)),
    "across a short gap": (RISING, np.full(10, np.nan), np.zeros(100)),
    "after a harmless outage": (wobble(300), np.zeros(100), RISING, np.zeros(100)),
    "back to the level of the dry hours": (np.geomspace(0.02, 5, 3000), 0.02 * wobble(900)),
    "soon before the end of a log with slips": (RISING * (np.arange(3000) % 50 != 7), np.zeros(6)),
    "on a logger that often writes zero": (RISING * (np.arange(3000) % 50 != 7), np.zeros(200)),
}


@pytest.mark.parametrize("case", FLASHOVERS)
def test_a_raised_current_that_collapses_is_a_flashover(case):
    assert verdict(*FLASHOVERS[case]).reason is Reason.FLASHOVER


HARMLESS = {
    "a fade as the air dries": (RISING, np.round(np.geomspace(4, 1e-4, 2000), 2)),
    "a late start": (np.zeros(900), RISING),
    "one slipped reading": (RISING[:2900], [0], RISING[2900:]),
    "a gap at the end": (RISING, np.full(500, np.nan)),
    "spells of long arcs": (np.tile(np.repeat([20, 1], 40), 30) * wobble(2400, 0.2),),
    "an hour of spells": (np.tile(np.repeat([30, 1], 10), 3) * wobble(60, 0.4),),
    "an hour with spells of zeros": (np.tile(np.repeat([1, 0], [14, 6]), 3) * wobble(60, 0.4),),
    "a dead band": (wobble(3000, 1) * (wobble(3000, seed=2) > 1),),
    "back to its usual current": (3 * wobble(20), 150 * wobble(20), 3 * wobble(20)),
    "back to it after hours": (0.3 * wobble(900), 150 * wobble(9000), 0.3 * wobble(900)),
    "a short log that begins in a wet spell": (150 * wobble(30, 0.4), 3 * wobble(30, 0.4)),
    "the end of a wet spell": (wobble(900), 5 * wobble(900), wobble(900)),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_other_falls_raise_no_alarm(case):
    assert verdict(*HARMLESS[case]).hazard is None


def test_a_quiet_circuit_that_is_switched_off_is_not_energised():
    assert verdict(wobble(3000, 0.1), np.zeros(500)).reason is Reason.NOT_ENERGISED
    assert verdict(noise(500), wobble(3000, 0.1), noise(500)).reason is Reason.NOT_ENERGISED


def test_a_fall_during_a_long_gap_is_not_called_a_flashover():
    time_s = np.concatenate([np.arange(3000.0), 20_000 + np.arange(100.0)])
    assert verdict(RISING, np.zeros(100), time_s=time_s).reason is Reason.NOT_ENERGISED


@pytest.mark.parametrize(
    ("esdd_mg_cm2", "reason"), [(0.3, Reason.FLASHOVER), (0.01, Reason.NOT_ENERGISED)]
)
def test_a_waveform_that_dies_is_a_flashover_only_if_it_was_high(esdd_mg_cm2, reason):
    hiss = np.random.default_rng(0).normal(0, 0.02, 10_000)
    recording = measure_waveforms([*current_blocks_ma(esdd_mg_cm2, 88, 20), hiss], 5000)
    assert assess(recording, Capture(88)).reason is reason


def test_a_high_steady_sine_that_is_cut_off_is_a_flashover():
    sine_ma = 30 * np.sin(2 * np.pi * 50.02 * np.arange(100_000) / 5000)
    recording = measure_waveforms([sine_ma, np.zeros(5000)], 5000)
    assert assess(recording, Capture(90)).reason is Reason.FLASHOVER


@given(st.lists(st.sampled_from([0, 0.01, 1, 1.2, 3, 50]), max_size=120), st.integers(-10, 10))
def test_the_scale_of_a_live_current_never_changes_the_verdict(values, power):
    current = np.array(values, np.float32) * 2**17
    time_s = np.arange(current.size, dtype=float)
    plain, scaled = (
        find_outages(time_s, current * np.float32(scale), zero_when_dead=False)
        for scale in (1, 2.0**power)
    )
    assert (plain.flashover_s, plain.dead.tolist()) == (scaled.flashover_s, scaled.dead.tolist())


@pytest.mark.parametrize(("scale", "humidity_pct"), [(1, 95), (1000, 40), (1, None)])
def test_a_collapse_is_a_flashover_at_any_scale_or_humidity(scale, humidity_pct):
    result = verdict(RISING * scale, np.zeros(500), humidity_pct=humidity_pct)
    assert (result.reason, result.hazard) == (Reason.FLASHOVER, HazardKind.FLASHOVER)


def test_a_last_minute_alone_raises_the_alarm_and_points_to_the_protection_records():
    result = verdict(RISING[-60:], np.zeros(60))
    assert result.hazard is HazardKind.FLASHOVER
    assert "protection records" in result.message


def test_a_rise_that_is_survived_gets_a_trend_and_no_alarm():
    result = verdict(np.geomspace(0.04, 0.2, 3000) * wobble(3000))
    assert (result.reason, result.hazard) == (Reason.NOT_CALIBRATED, None)
    assert result.activity["rise_ratio"] > 3
