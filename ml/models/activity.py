"""The statistics that the regression reads. None can fall when a reading rises."""

import numpy as np

from ml.measurements.series import Floats, Measurement, UvMeasurement, WaveformMeasurement, series


def statistics(rows: Measurement, part: slice = slice(None)) -> dict[str, float]:
    """By name, the mean of the leading column first. Training finds which suit the instrument."""
    columns = {name: values[part] for name, values in series(rows).items()}
    name, values = next(iter(columns.items()))
    low, median, high = np.quantile(values, [0.2, 0.5, 0.9]).tolist()
    found = {
        f"mean_{name}": _mean(values),
        f"typical_{name}": _typical(values),
        f"median_{name}": median,
        f"p90_{name}": high,
    }
    if not isinstance(rows, UvMeasurement):
        found[f"p20_{name}"] = low
    if isinstance(rows, WaveformMeasurement):
        found |= {f"typical_{name}": _typical(columns[name]) for name in ("mean_ma", "d5_ma")}
        found["mean_d6_ma"] = _mean(columns["d6_ma"])
    return found


def trend(rows: Measurement) -> dict[str, float]:
    """For people rather than the regression: the worst reading, and the first and last tenth."""
    name, values = next(iter(series(rows).items()))
    tenth = max(1, values.size // 10)
    first, last = _mean(values[:tenth]), _mean(values[-tenth:])
    found = {f"max_{name}": float(values.max()), f"first_{name}": first, f"last_{name}": last}
    return found | ({"rise_ratio": last / first} if first > 0 else {})


def _mean(values: Floats) -> float:
    return float(values.mean(dtype=np.float64))


def _typical(values: Floats) -> float:
    """The power mean of order ¼: as steady under bursts as a geometric mean, but allows zeros."""
    return _mean(np.sqrt(np.sqrt(values))) ** 4
