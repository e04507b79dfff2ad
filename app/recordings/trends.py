"""A measurement thinned for a chart, keeping every peak."""

import math

import numpy as np

from app.core.fields import Output
from ml.measurements.series import Floats, Measurement, Quality, series

MAX_POINTS = 1200
BINS = 24


class TrendCurve(Output):
    name: str
    mean: list[float | None]
    highest: list[float | None]


class Trend(Output):
    time_s: list[float]
    rows_per_point: int
    curves: list[TrendCurve]
    flagged: list[bool]
    """Whether any row behind the point has a quality other than `ok`."""


class Histogram(Output):
    name: str
    edges: list[float]
    shares_pct: list[float]


def _around(measurement: Measurement, start_s: float, end_s: float) -> slice:
    first, last = np.searchsorted(measurement.time_s, [start_s, end_s])
    return slice(max(first - 1, 0), last + 1)


def histograms(measurement: Measurement, start_s: float, end_s: float) -> list[Histogram]:
    rows = _around(measurement, start_s, end_s)

    def spread(name: str, values: Floats) -> Histogram:
        known = values[np.isfinite(values)].astype(np.float64)
        limits = (known.min(initial=0), known.max(initial=0) or 1)
        counts, edges = np.histogram(known, BINS, limits)
        shares_pct = (100 * counts / max(known.size, 1)).round(3)
        return Histogram(name=name, edges=edges.tolist(), shares_pct=shares_pct.tolist())

    return [spread(name, values[rows]) for name, values in series(measurement).items()]


def trend(measurement: Measurement, start_s: float = 0, end_s: float = math.inf) -> Trend:
    rows = _around(measurement, start_s, end_s)
    time_s = measurement.time_s[rows]
    step = max(1, math.ceil(time_s.size / MAX_POINTS))
    starts = np.arange(0, time_s.size, step)

    def curve(name: str, values: Floats) -> TrendCurve:
        known = np.isfinite(values)
        totals = np.add.reduceat(np.where(known, values, 0), starts, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            mean = totals / np.add.reduceat(known, starts, dtype=np.int64)
        highest = np.fmax.reduceat(values, starts)
        return TrendCurve(name=name, mean=_listed(mean.tolist()), highest=_listed(highest.tolist()))

    return Trend(
        time_s=time_s[starts].round(4).tolist(),
        rows_per_point=step,
        curves=[curve(name, values[rows]) for name, values in series(measurement).items()],
        flagged=np.logical_or.reduceat(measurement.quality[rows] != Quality.OK, starts).tolist(),
    )


def _listed(values: list[float]) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values]
