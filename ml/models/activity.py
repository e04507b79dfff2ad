"""The statistics that the regression reads. None can fall when a reading rises."""

import numpy as np

from ml.kinds import RULES
from ml.kinds.base import mean, typical
from ml.measurements.series import Measurement, series


def statistics(rows: Measurement, part: slice = slice(None)) -> dict[str, float]:
    """By name, the mean of the leading column first. Training finds which suit the instrument."""
    columns = {name: values[part] for name, values in series(rows).items()}
    name, values = next(iter(columns.items()))
    median, high = np.quantile(values, [0.5, 0.9]).tolist()
    found = {
        f"mean_{name}": mean(values),
        f"typical_{name}": typical(values),
        f"median_{name}": median,
        f"p90_{name}": high,
    }
    return found | RULES[rows.kind].statistics(columns)


def trend(rows: Measurement) -> dict[str, float]:
    """For people rather than the regression: the worst reading, and the first and last tenth."""
    name, values = next(iter(series(rows).items()))
    tenth = max(1, values.size // 10)
    first, last = mean(values[:tenth]), mean(values[-tenth:])
    found = {f"max_{name}": float(values.max()), f"first_{name}": first, f"last_{name}": last}
    return found | ({"rise_ratio": last / first} if first > 0 else {})
