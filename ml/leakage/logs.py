"""Logs of peak or RMS current, as field monitors keep them."""

from collections.abc import Iterable

import numpy as np

from ml.errors import InputError
from ml.leakage.blanks import log_lost_its_peaks
from ml.leakage.readers.source import SampleBlock
from ml.leakage.timeline import is_time, usual_step_s
from ml.leakage.waveforms import MAX_CURRENT_MA, MIN_OVERLOADS
from ml.measurements.series import Floats, LogMeasurement, Quality, Seconds

MAX_LOG_ROWS = 3_000_000
"""Over a month at one reading a second."""

_NO_READING = (-999, -999.9, float(np.float32(-999.9)), -7999, -9999, -99999)


def check_log_rows(rows: int) -> None:
    if rows > MAX_LOG_ROWS:
        raise InputError(
            f"This log has over {MAX_LOG_ROWS:,} rows, which is the limit. "
            "Split it into shorter files."
        )


def collect_log(blocks: Iterable[SampleBlock], rate_hz: float | None) -> tuple[Seconds, Seconds]:
    """Times from the first reading, in order, and the values. The rate is for untimed blocks."""
    times_s, parts, rows = [], [np.empty(0)], 0
    for block in blocks:
        check_log_rows(rows := rows + len(block.values))
        parts.append(block.values.astype(np.float64))
        if block.stamps:
            times_s.append(block.stamps.every_s())
    values = np.concatenate(parts)
    values[np.isin(values, _NO_READING)] = np.nan
    if not times_s and rate_hz:
        # What follows the last value is a footer, or a longer column's rows.
        values = values[: np.flatnonzero(~np.isnan(values)).max(initial=-1) + 1]
        return np.arange(len(values)) / rate_hz, values
    time_s = np.concatenate([np.empty(0), *times_s])
    time_s, values = time_s[is_time(time_s)], values[is_time(time_s)]
    if time_s.size and time_s[-1] < time_s[0]:
        time_s, values = time_s[::-1], values[::-1]
    order = np.argsort(time_s, kind="stable")
    return _spread(time_s[order] - time_s.min(initial=np.inf)).round(6), values[order]


def _spread(time_s: Seconds) -> Seconds:
    """Readings that share a time, as when a spreadsheet drops the seconds, follow one another."""
    stamps, firsts, counts = np.unique(time_s, return_index=True, return_counts=True)
    if len(stamps) == len(time_s) or (step_s := usual_step_s(time_s)) is None:
        return time_s
    steps_s = np.minimum(np.diff(stamps, append=np.inf) / counts, step_s)
    ranks = np.arange(len(time_s)) - np.repeat(firsts, counts)
    return np.asarray(time_s + ranks * np.repeat(steps_s, counts), np.float64)


def swings_like_a_waveform(values: Seconds) -> bool:
    """Smoothly, and as far below zero as above: no log of magnitudes does."""
    finite = values[np.abs(values) < MAX_CURRENT_MA]
    if len(finite) < 100 or min(np.mean(finite < 0), np.mean(finite > 0)) < 0.25:
        return False
    return bool(finite[1:] @ finite[:-1] > 0.5 * (finite @ finite))


def measure_log(time_s: Seconds, current_ma: Seconds, is_rms: bool) -> LogMeasurement:
    """A peak logged with its sign counts by its size."""
    known = np.abs(current_ma) < MAX_CURRENT_MA
    magnitude_ma = np.where(known, np.abs(current_ma), np.nan).astype(np.float32)
    quality = np.where(known, Quality.OK, Quality.GAP).astype(np.uint8)
    if (ceiling_ma := _ceiling_ma(magnitude_ma[known])) is not None:
        quality[magnitude_ma == ceiling_ma] = Quality.SATURATED
    overloaded = ~known if log_lost_its_peaks(magnitude_ma) else ~known & ~np.isnan(current_ma)
    if overloaded.sum() >= MIN_OVERLOADS:
        magnitude_ma[overloaded] = magnitude_ma[known].max(initial=0)
        quality[overloaded] = Quality.SATURATED
    return LogMeasurement(time_s, quality, magnitude_ma, is_rms)


def _ceiling_ma(magnitude_ma: Floats) -> float | None:
    """The highest value, if it is far more common than those just below it (our rule)."""
    levels, counts = np.unique(magnitude_ma, return_counts=True)
    if len(levels) > 5 and counts[-1] >= 5 and counts[-1] > 3 * counts[-5:-1].max():
        return float(levels[-1])
    return None
