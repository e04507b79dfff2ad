import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.leakage.waveforms import measure_waveforms, measure_with_mains
from ml.measurements.series import Quality, series
from tests.ml.leakage.recordings import arcing_ma, assert_same

PHASE = 2 * np.pi * np.arange(50_000) / 100
SINE = np.sin(PHASE)
NOISE = np.random.default_rng(0).standard_normal(len(PHASE))


def flags(current_ma, rate_hz=5000):
    return set(measure_waveforms([current_ma], rate_hz).quality)


@pytest.mark.parametrize("mains_hz", [50, 60])
@pytest.mark.parametrize("rate_hz", [5000, 6400, 7680, 10_000, 44_100, 500_000])
def test_any_rate_and_mains_frequency_give_the_same_parameters(rate_hz, mains_hz):
    expected = measure_waveforms([arcing_ma(2)], 5000)
    current_ma = arcing_ma(100 / mains_hz + 0.01, rate_hz, mains_hz)
    found, found_hz = measure_with_mains([current_ma], rate_hz)
    assert found_hz == mains_hz
    assert found.time_s[3] == pytest.approx(30 / mains_hz)
    for name, column in series(expected).items():
        assert series(found)[name].mean() == pytest.approx(column.mean(), rel=0.02), name


@given(st.sampled_from([1000, 5000, 12_800]), st.lists(st.floats(0, 1), max_size=8))
def test_rows_do_not_depend_on_where_blocks_end(rate_hz, cuts):
    current_ma = arcing_ma(1, rate_hz, 60)
    blocks = np.split(current_ma, sorted(int(cut * rate_hz) for cut in cuts))
    whole = measure_waveforms([current_ma], rate_hz)
    assert_same(measure_waveforms(blocks, rate_hz), whole, rtol=1e-5)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_live_blocks_measured_alone_give_the_rows_of_the_whole(mains_hz):
    current_ma = arcing_ma(30, 5000, mains_hz)
    live = [measure_waveforms([block], 5000) for block in current_ma.reshape(3, -1)]
    for name, column in series(measure_waveforms([current_ma], 5000)).items():
        np.testing.assert_allclose(np.hstack([series(m)[name] for m in live]), column, rtol=1e-5)


def test_a_dc_offset_changes_nothing():
    offset = measure_waveforms([arcing_ma() + 25], 5000)
    assert_same(offset, measure_waveforms([arcing_ma()], 5000), rtol=1e-4)


def test_interference_above_the_bands_is_not_folded_into_them():
    hum = 5 * np.sin(2 * np.pi * 4880 * np.arange(40_000) / 20_000)
    noisy, clean = (measure_waveforms([arcing_ma(2, 20_000) + x], 20_000) for x in (hum, 0))
    np.testing.assert_allclose(noisy.d5_ma, clean.d5_ma, rtol=0.05)


def test_mains_is_found_after_a_long_silence():
    found, mains_hz = measure_with_mains([np.zeros(600_000), arcing_ma(5, 5000, 60)], 5000)
    assert mains_hz == 60
    assert list(found.quality) == [Quality.NO_SIGNAL] * 720 + [Quality.OK] * 30


@pytest.mark.parametrize("bad", [np.nan, np.inf, 9.9e37])
def test_a_bad_sample_costs_one_row(bad):
    current_ma = arcing_ma(1)
    current_ma[2500] = bad
    found = measure_waveforms([current_ma], 5000)
    assert list(found.quality) == [0, 0, Quality.GAP, 0, 0]
    assert list(np.isnan(found.d6_ma)) == [False, False, True, False, False]


@pytest.mark.parametrize(
    "current_ma",
    [0 * SINE, 0 * SINE + 3.3, 0.02 * NOISE, 5 * NOISE, np.round(0.2 * NOISE) * 2, NOISE.cumsum()],
    ids=["zero", "offset", "faint noise", "loud noise", "a flickering bit", "drift"],
)
def test_a_channel_without_mains_current_has_no_signal(current_ma):
    assert flags(current_ma) == {Quality.NO_SIGNAL}
    assert np.isfinite(measure_waveforms([current_ma], 5000).peak_ma).all()


def test_a_faint_current_under_noise_is_a_signal():
    assert flags(0.05 * (SINE + NOISE)) == {Quality.OK}


@pytest.mark.parametrize("steady_ma", [0, 0.3])
@pytest.mark.parametrize("sharpness", [1, 9, 201])
@pytest.mark.parametrize("arcs_in_twenty", [1, 4, 20])
def test_heavy_arcing_is_never_taken_for_silence(steady_ma, sharpness, arcs_in_twenty):
    random = np.random.default_rng(1)
    strikes = random.permuted(np.tile(np.arange(20) < arcs_in_twenty, (50, 1)), axis=1).ravel()
    heights_ma = np.repeat(strikes * (5 + random.lognormal(3, 1, 1000)), 50)
    current_ma = steady_ma * np.cos(PHASE) + heights_ma * SINE**sharpness + 0.02 * NOISE
    assert flags(current_ma) == {Quality.OK}


@pytest.mark.parametrize("noise_ma", [0, 0.01])
@pytest.mark.parametrize("step_ma", [1e-9, 1e-4, 0.01, 0.1, 0.4])
@pytest.mark.parametrize("rate_hz", [1000, 5000, 50_000])
def test_a_quantised_or_noiseless_sine_is_not_clipped(rate_hz, step_ma, noise_ma):
    current_ma = np.sin(PHASE * 5000 / rate_hz + 0.3) + noise_ma * NOISE
    assert flags(np.round(current_ma / step_ma) * step_ma, rate_hz) == {Quality.OK}


@pytest.mark.parametrize("noise_ma", [0, 0.01])
@pytest.mark.parametrize("step_ma", [1e-9, 0.005])
@pytest.mark.parametrize("rails_ma", [(-0.9, 0.9), (-0.5, 0.5), (-0.02, 0.02), (-0.7, 2), (0, 2)])
def test_a_clipped_sine_is_saturated(rails_ma, step_ma, noise_ma):
    current_ma = np.round((np.sin(PHASE + 0.3) + noise_ma * NOISE) / step_ma) * step_ma
    assert flags(current_ma.clip(*rails_ma)) == {Quality.SATURATED}


def test_arcs_too_brief_to_stay_on_the_rail_are_saturated_too():
    current_ma = SINE + 0.02 * NOISE
    current_ma[25::300] = 10
    assert flags(current_ma) == {Quality.SATURATED}


def test_less_than_ten_cycles_gives_no_rows():
    assert not measure_waveforms([SINE[:999]], 5000).time_s.size
    assert not measure_waveforms([], 5000).peak_ma.size


def test_a_slow_waveform_is_refused():
    with pytest.raises(InputError, match="too slow"):
        measure_waveforms([SINE], 400)
