import numpy as np
import pytest

from ml.measurements.series import UvMeasurement
from ml.uv.samples import MAX_SAMPLES, samples_px


def numbered(time_s):
    frames = np.arange(time_s.size, dtype=np.float32)
    return UvMeasurement(time_s, np.zeros(time_s.size, np.uint8), frames, 720, 576)


@pytest.mark.parametrize("rate_hz", [10, 25, 29.97, 60])
def test_each_sample_takes_the_nearest_frames(rate_hz):
    samples = samples_px(numbered(7 + np.arange(round(9 * rate_hz)) / rate_hz))
    assert samples.shape == (2, 100)
    assert (samples == samples.round()).all()
    assert np.abs(samples.ravel() - np.arange(200) * rate_hz / 25).max() <= 0.5001


def test_a_gap_is_closed_up_rather_than_filled_with_one_frame():
    time_s = np.concatenate([np.arange(50), 500 + np.arange(50)]) / 25
    assert samples_px(numbered(time_s)).tolist() == [list(range(100))]


def test_a_long_clip_gives_a_bounded_number_of_samples_from_end_to_end():
    samples = samples_px(numbered(np.arange(90_000) / 25))
    assert (len(samples), samples.min(), samples.max()) == (MAX_SAMPLES, 0, 89_999)
