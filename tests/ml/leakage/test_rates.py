import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.leakage.excerpts import read_excerpt
from ml.leakage.rates import RateSchedule
from ml.leakage.readers import series
from ml.leakage.waveforms import measure_waveforms, measure_with_mains
from ml.measurements.series import Quality
from ml.reading.contents import no_progress
from ml.reading.options import ReadingOptions
from tests.ml.leakage.recordings import arcing_ma, assert_same, channels, measured, write_cff

EXPECTED = measure_waveforms([arcing_ma(2, 10_000)], 10_000)


def sampled(*stretches, mains_hz=50):
    """Two seconds of one current, from each rate and the time at which it ends."""
    starts_s = [0, *(end_s for _, end_s in stretches)]
    rates_hz = [rate_hz for rate_hz, _ in stretches]
    parts = [
        np.arange(round(start_s * 20_000), round(end_s * 20_000), 20_000 // rate_hz)
        for start_s, (rate_hz, end_s) in zip(starts_s, stretches, strict=False)
    ]
    firsts = np.cumsum([0, *map(len, parts[:-1])]).tolist()
    ticks = np.concatenate(parts)
    rates = RateSchedule.of(zip(rates_hz, firsts, strict=True))
    return ticks / 20_000, arcing_ma(2, 20_000, mains_hz)[ticks], rates


@pytest.mark.parametrize("kind", ["ASCII", "BINARY"])
def test_a_comtrade_record_with_several_rates_keeps_its_times(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(series, "BLOCK_SAMPLES", 1700)
    time_s, current_ma, _ = sampled((5000, 0.5), (20_000, 0.55), (10_000, 2))
    path = tmp_path / "original"
    write_cff(path, current_ma, kind=kind, rates="3\n5000,2500\n20000,3500\n10000")
    assert_same(measured(path, rate_hz=5000).measurement, EXPECTED, rtol=0.03)
    assert [(each.samples, each.sample_rate_hz) for each in channels(path)] == [(18_000, None)]
    part = measured(path, start_s=0.4, end_s=1.2).measurement
    assert part.time_s == pytest.approx([0.4, 0.6, 0.8, 1])
    assert part.peak_ma == pytest.approx(EXPECTED.peak_ma[2:6], rel=0.01)
    shown = read_excerpt(path, ReadingOptions(start_s=0.4, end_s=0.6), no_progress)
    shown_s = shown.start_s + shown.step_s * np.arange(len(shown.current_ma))
    assert shown.current_ma == pytest.approx(np.interp(shown_s, time_s, current_ma), abs=1e-3)


@pytest.mark.parametrize("change_s", [0.3, 1.9])
def test_a_change_of_rate_is_found_from_a_time_column(tmp_path, change_s):
    time_s, current_ma, _ = sampled((10_000, change_s), (5000, 2))
    np.save(tmp_path / "log.npy", np.column_stack([time_s, current_ma]))
    assert_same(measured(tmp_path / "log.npy", unit="mA").measurement, EXPECTED, rtol=0.03)
    assert channels(tmp_path / "log.npy")[0].sample_rate_hz is None


def test_a_rise_of_rate_after_the_first_block_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "BLOCK_SAMPLES", 4000)
    np.save(tmp_path / "log.npy", np.column_stack(sampled((5000, 1), (10_000, 2))[:2]))
    with pytest.raises(InputError, match="rate rises"):
        measured(tmp_path / "log.npy", unit="mA")


def test_clipping_shows_at_each_rate_and_a_slow_stretch_is_a_gap():
    _, current_ma, rates = sampled((10_000, 0.6), (2000, 1.5), (100, 2))
    found, _ = measure_with_mains([current_ma.clip(-0.8, 0.8)], rates)
    assert list(found.quality) == [Quality.SATURATED] * 7 + [Quality.GAP] * 3


@given(st.lists(st.integers(0, 15_000), max_size=4), st.sampled_from([50, 60]))
def test_the_rows_do_not_depend_on_the_blocks(cuts, mains_hz):
    _, current_ma, rates = sampled((10_000, 0.7), (5000, 2), mains_hz=mains_hz)
    found, found_hz = measure_with_mains(np.split(current_ma, sorted(cuts)), rates)
    assert (found_hz, len(found.time_s)) == (mains_hz, mains_hz // 5)
    assert_same(found, measure_with_mains([current_ma], rates, mains_hz)[0], rtol=1e-4)
