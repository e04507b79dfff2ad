"""The leakage current paper's 48 features of a recording: 20 basic, then 28 histogram bins."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.measurements.series import WAVEFORM_PARAMETERS, Floats, WaveformMeasurement, series

BINS = dict(zip(WAVEFORM_PARAMETERS, (5, 6, 4, 6, 7), strict=True))
BASIC_NAMES = tuple(
    f"{name} {statistic}" for name in BINS for statistic in ("min", "max", "mean", "above mean")
)
HISTOGRAM_NAMES = tuple(f"{name} bin {at + 1}" for name in BINS for at in range(BINS[name]))
FEATURE_NAMES = BASIC_NAMES + HISTOGRAM_NAMES
ROWS_FOR_EDGES = 500


def parameters(recording: WaveformMeasurement) -> Floats:
    """A row for each of the five parameters, a column for each waveform."""
    return np.stack(list(series(recording).values()))


def histogram_edges(recordings: Sequence[Floats]) -> NDArray[np.float64]:
    """The 23 inner edges that fill each parameter's bins equally, all recordings counting alike."""
    pooled = np.concatenate(
        [
            values[:, np.linspace(0, values.shape[1] - 1, ROWS_FOR_EDGES).astype(int)]
            for values in recordings
        ],
        axis=1,
    )
    pairs = zip(pooled, BINS.values(), strict=True)
    return np.concatenate(
        [np.quantile(values, np.arange(1, bins) / bins) for values, bins in pairs]
    )


def features(recording: Floats, edges: NDArray[np.float64]) -> Floats:
    """In the order of `FEATURE_NAMES`. Bins hold shares, so that length does not matter."""
    means = recording.mean(axis=1, dtype=np.float64)
    above = (recording > means[:, None]).mean(axis=1)
    basic = np.column_stack([recording.min(axis=1), recording.max(axis=1), means, above])
    inner = np.split(edges, np.cumsum([bins - 1 for bins in BINS.values()])[:-1])
    shares = [
        np.bincount(np.searchsorted(cuts, values), minlength=cuts.size + 1) / values.size
        for values, cuts in zip(recording, inner, strict=True)
    ]
    return np.concatenate([basic.ravel(), *shares], dtype=np.float32)
