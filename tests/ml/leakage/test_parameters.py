import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from ml.leakage.parameters import waveform_parameters
from tests.ml.leakage.recordings import arcing_ma


def plain_parameters(waveform):
    _, _, d6, d5, d4, d3, _, _ = (
        band.std() for band in pywt.wavedec(waveform, "db4", "symmetric", 7)
    )
    return np.abs(waveform).max(), np.abs(waveform).mean(), d5, d6, 100 * (d3 + d4 + d5) / d6


def test_parameters_agree_with_a_wavelet_call_per_waveform():
    waveforms = arcing_ma(60).reshape(-1, 1000)
    expected = np.array([plain_parameters(waveform) for waveform in waveforms]).T
    np.testing.assert_allclose(waveform_parameters(waveforms), expected, rtol=1e-5)


@given(st.integers(0, 2**32), st.floats(1e-3, 1e4))
def test_they_agree_on_any_signal_of_any_size(seed, scale_ma):
    waveform = scale_ma * np.random.default_rng(seed).standard_t(3, 1000)
    found = np.ravel(waveform_parameters([waveform]))
    np.testing.assert_allclose(found, plain_parameters(waveform), rtol=1e-4)


def test_no_current_has_no_distortion():
    assert not np.any(waveform_parameters(np.zeros((2, 1000))))


def test_waveforms_of_another_length_are_a_mistake():
    with pytest.raises(ValueError, match="1000"):
        waveform_parameters(np.zeros((2, 999)))
