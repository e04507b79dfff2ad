import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.leakage.readers.source import SampleBlock, stamps_of
from ml.leakage.timeline import evenly_spaced, regular_rate_hz

ROWS = np.arange(60_000)
ROUNDED = {
    "exact": (5000, ROWS / 5000),
    "to milliseconds": (5000, (ROWS / 5000).round(3)),
    "to whole seconds": (5000, (ROWS / 5000 + 0.4) // 1),
    "to four decimals": (9600, (ROWS / 9600).round(4)),
    "to microseconds": (12_800, (ROWS / 12_800).round(6)),
    "to six digits": (5000, np.array([float(f"{t:g}") for t in 994 + ROWS / 5000])),
    "float32 after 34 minutes": (5000, (2040 + ROWS / 5000).astype("f4").astype("f8")),
    "float32 after five hours": (5000, (16_380 + ROWS / 5000).astype("f4").astype("f8")),
    "Unix time": (5000, 1.8e9 + ROWS / 5000),
}


def spaced(values, time_s, rate_hz, blocks=3):
    parts = zip(np.array_split(values, blocks), np.array_split(time_s, blocks), strict=True)
    stream = (SampleBlock(0, part, 0, stamps_of(times)) for part, times in parts)
    return np.concatenate(list(evenly_spaced(stream, rate_hz)))


@pytest.mark.parametrize("written", ROUNDED)
def test_rounded_times_give_the_rate_and_no_gaps(written):
    rate_hz, time_s = ROUNDED[written]
    assert regular_rate_hz(time_s) == pytest.approx(rate_hz, rel=1e-3)
    np.testing.assert_array_equal(spaced(ROWS, time_s, rate_hz), ROWS)


@given(
    st.lists(st.tuples(st.integers(1, 8000), st.integers(1, 400)), max_size=4), st.integers(1, 7)
)
def test_missing_rows_come_back_as_gaps_in_their_places(holes, blocks):
    expected = np.arange(9000.0)
    for start, length in holes:
        expected[start : start + length] = np.nan
    kept = expected[np.isfinite(expected)]
    assert regular_rate_hz(kept / 5000) == 5000
    np.testing.assert_array_equal(spaced(kept, kept / 5000, 5000, blocks), expected)


def test_one_wrong_time_shifts_nothing():
    time_s = ROWS / 5000
    time_s[777] = 9999
    found = spaced(ROWS, time_s, 5000, blocks=1)
    assert len(found) == len(ROWS)
    assert found[-1] == ROWS[-1]


def test_uneven_times_have_no_rate():
    assert regular_rate_hz(np.random.default_rng(0).uniform(0.5, 1.5, 500).cumsum()) is None


def test_an_endless_gap_is_refused():
    with pytest.raises(InputError, match="jumps too far"):
        spaced(ROWS, ROWS / 5000 + 1e9 * (ROWS > 100), 5000)
