import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.recordings.trends import MAX_POINTS, trend
from ml.measurements.series import LogMeasurement


def log_of(values):
    return LogMeasurement(
        np.arange(values.size, dtype=float), np.isnan(values).astype(np.uint8), values, False
    )


@given(st.integers(2, 50_000), st.floats(0, 0.999))
def test_thinning_keeps_a_lone_peak_beside_a_gap(rows, place):
    values = np.ones(rows, np.float32)
    values[int(place * rows) - 1], values[int(place * rows)] = np.nan, 50
    thinned = trend(log_of(values))
    assert len(thinned.time_s) <= MAX_POINTS
    assert 50 in thinned.curves[0].highest
    assert sum(thinned.flagged) == 1


def test_an_empty_measurement_gives_an_empty_trend():
    assert trend(log_of(np.empty(0, np.float32))).time_s == []
