import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.leakage import live
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import series

START_S = 1_798_000_000


def current_ma(rate_hz, mains_hz, duration_s):
    angle = 2 * np.pi * mains_hz * np.arange(round(rate_hz * duration_s)) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.05, angle.size)
    return ((2 + np.sin(angle / 37)) * np.sin(angle) + noise).astype(np.float32)


def pushed(runs, rate_hz, mains_hz):
    waiting, found = [], []
    for run in runs:
        for other in [w for w in waiting if w.end == run.first or w.first == run.end]:
            waiting.remove(other)
            left, right = sorted([run, other], key=lambda each: each.first)
            run = live.Run(left.first, np.concatenate([left.samples_ma, right.samples_ma]))
        rows, ends = live.reduce_run(run, rate_hz, mains_hz)
        found.append(rows)
        waiting += ends
    return live.merge(np.concatenate(found), mains_hz)


@pytest.mark.parametrize(("rate_hz", "mains_hz"), [(5000, 50), (5000, 60), (4096, 50)])
@settings(max_examples=20)
@given(data=st.data())
def test_blocks_of_any_length_in_any_order_give_a_files_rows(rate_hz, mains_hz, data):
    samples = current_ma(rate_hz, mains_hz, 2)
    cuts = sorted(data.draw(st.sets(st.integers(1, len(samples) - 1), max_size=12)))
    runs = [
        live.Run(START_S * rate_hz + first, part)
        for first, part in zip([0, *cuts], np.split(samples, cuts), strict=True)
    ]
    rows = pushed(data.draw(st.permutations(runs)), rate_hz, mains_hz)
    ours, files = live.as_waveforms(rows, mains_hz), measure_waveforms([samples], rate_hz, mains_hz)
    np.testing.assert_allclose(ours.time_s, files.time_s, atol=1e-9)
    np.testing.assert_array_equal(ours.quality, files.quality)
    for name, column in series(files).items():
        np.testing.assert_allclose(series(ours)[name], column, rtol=1e-4)


def test_lone_snapshots_that_miss_the_clock_still_count():
    snapshot = current_ma(5000, 50, 0.2)
    runs = [live.Run((START_S + 60 * minute) * 5000 + 137, snapshot) for minute in range(3)]
    measurement = live.as_waveforms(pushed(runs, 5000, 50), 50)
    np.testing.assert_allclose(measurement.time_s, [0, 60, 120], atol=1e-5)


def test_of_two_readings_for_one_time_the_higher_stands():
    rows = live.logged_rows(np.array([2.0, 1, 1, 1]), np.array([5, 3, np.nan, 9]))
    assert live.merge(rows, None)["peak_ma"].tolist() == [9, 5]


def test_humidity_between_readings_is_the_drier_and_unknown_far_from_any():
    known_s, known_pct = np.array([0.0, 600]), np.array([95, 70], np.float32)
    found = live.humidity_at(np.array([0.0, 300, 4000, 9000]), known_s, known_pct)
    np.testing.assert_array_equal(found, [95, 70, 70, np.nan])
