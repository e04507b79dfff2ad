import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.models.calibration import held_out_error, interval_sds
from ml.models.fitting import Labels
from ml.models.model import Z_90
from ml.models.regression import Curve
from ml.models.training_set import BAND_CENTRES, BAND_ENDS


def swabs(values):
    return Labels(values, values, values, np.ones(values.size))


def test_the_bound_for_twelve_swabs_matches_the_chi_square_table():
    error = held_out_error(np.full(12, 0.2), swabs(np.zeros(12)))
    assert (error.rms, error.bound) == pytest.approx((0.2, 0.2 * (12 / 5.226) ** 0.5), rel=1e-4)


def test_the_error_is_recovered_from_grades_alone():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(-3.9, -0.9, 2000)
    rank = np.searchsorted(BAND_ENDS[1:-1], rng.normal(predicted, 0.25))
    labels = Labels(BAND_ENDS[rank], BAND_ENDS[rank + 1], BAND_CENTRES[rank], np.ones(2000))
    assert held_out_error(predicted, labels).rms == pytest.approx(0.25, rel=0.06)


@pytest.mark.parametrize("strings", [12, 60])
def test_intervals_hold_nine_in_ten_on_average(strings):
    rng, labels, held = np.random.default_rng(0), swabs(np.zeros(strings)), []
    for misses in rng.normal(0, 0.2, (300, strings)):
        below, above = interval_sds(misses, labels, held_out_error(misses, labels))
        fresh = rng.normal(0, 0.2, 200)
        held.append(np.mean((-Z_90 * below < fresh) & (fresh < Z_90 * above)))
    assert 0.9 < np.mean(held) < 0.95


@given(st.tuples(*[st.floats(0, 5)] * 3))
def test_a_curve_never_falls(rises):
    assert (np.diff(Curve(1, 3, rises)(np.linspace(-2, 6, 200))) >= -1e-12).all()


def test_grades_that_all_happen_to_be_right_do_not_narrow_the_interval():
    rank = np.arange(12) % 5
    labels = Labels(BAND_ENDS[rank], BAND_ENDS[rank + 1], BAND_CENTRES[rank], np.ones(12))
    error = held_out_error(labels.centre, labels)
    assert error.bound > 2 * error.rms
    assert interval_sds(labels.centre, labels, error) == pytest.approx((error.bound,) * 2)
