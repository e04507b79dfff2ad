"""Current that arrives in blocks, reduced to the rows that one file of it would give.

Waveforms are cut on the clock, five or six to each whole second, so a row is the same whichever
blocks brought its samples and in whatever order. Samples are numbered from 1970.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ml.leakage.logs import measure_log
from ml.leakage.parameters import CYCLES
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import (
    WAVEFORM_PARAMETERS,
    Floats,
    LogMeasurement,
    Quality,
    Seconds,
    WaveformMeasurement,
)

ROW = np.dtype(
    [
        ("time_s", "<f8"),
        ("quality", "u1"),
        ("energised", "i1"),
        ("humidity_pct", "<f4"),
        *((name, "<f4") for name in WAVEFORM_PARAMETERS),
    ]
)
"""Time is from 1970. A logged value, peak or RMS, stands in `peak_ma`. Sites store these bytes."""
Rows = NDArray[np.void]
UNSTATED = -1
"""In `energised`, beside 0 and 1."""

HUMIDITY_REACH_S = 3600.0
_ON_THE_CLOCK = 1e-5  # In waveforms: several times the rounding of a time in float64.


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive samples."""

    first: int
    samples_ma: Floats

    @property
    def end(self) -> int:
        return self.first + len(self.samples_ma)


def reduce_run(run: Run, rate_hz: int, mains_hz: int) -> tuple[Rows, list[Run]]:
    """Its whole waveforms, and the ends that are left over until their neighbours arrive."""
    span = rate_hz * CYCLES  # Of `mains_hz` waveforms, since one need not be a whole number.
    width = span // mains_hz
    numbers = np.arange(run.first * mains_hz // span, run.end * mains_hz // span + 2)
    starts = numbers * span // mains_hz - run.first
    whole = (starts >= 0) & (starts + width <= len(run.samples_ma))
    if whole.any():
        starts = starts[whole]
        rows = _measured(run.samples_ma, starts, rate_hz, mains_hz)
        rows["time_s"] = numbers[whole] * CYCLES / mains_hz
        used = int(starts[-1]) + width
        ends = (
            Run(run.first, run.samples_ma[: starts[0]]),
            Run(run.first + used, run.samples_ma[used:]),
        )
        return rows, [end for end in ends if len(end.samples_ma)]
    if len(run.samples_ma) < width:
        return blank_rows(0), [run]
    # It may be a monitor's lone snapshot. `merge` drops this row if it turns out not to be.
    rows = _measured(run.samples_ma, np.zeros(1, np.int64), rate_hz, mains_hz)
    rows["time_s"] = run.first / rate_hz
    return rows, [run]


def _measured(samples_ma: Floats, starts: NDArray[np.int64], rate_hz: int, mains_hz: int) -> Rows:
    """Laid out as a file would have them, since a file's cuts count from its own first sample."""
    span, count = rate_hz * CYCLES, len(starts)
    width = span // mains_hz
    stream = sliding_window_view(samples_ma, width)[starts]
    if span % mains_hz:
        places = np.arange(count) * span // mains_hz
        spaced = np.zeros(places[-1] + width, np.float32)
        spaced[places[:, None] + np.arange(width)] = stream
        stream = spaced
    measurement = measure_waveforms([stream], rate_hz, mains_hz)
    rows = blank_rows(count)
    for name in ("quality", *WAVEFORM_PARAMETERS):
        rows[name] = getattr(measurement, name)
    return rows


def blank_rows(count: int) -> Rows:
    rows = np.zeros(count, ROW)
    rows["humidity_pct"], rows["energised"] = np.nan, UNSTATED
    return rows


def logged_rows(time_s: Seconds, current_ma: Seconds) -> Rows:
    """NaN is a missing reading."""
    rows = blank_rows(len(time_s))
    rows["time_s"], rows["peak_ma"] = time_s, current_ma
    rows["quality"] = np.where(np.isnan(current_ma), Quality.GAP, Quality.OK)
    return rows


def merge(rows: Rows, mains_hz: int | None) -> Rows:
    """In order, one for each time. Where two disagree the higher current stands."""
    if mains_hz:
        position, on_clock = _positions(rows, mains_hz)
        taken = position[on_clock]
        covered = np.isin(np.floor(position), taken) | np.isin(np.ceil(position), taken)
        rows = rows[on_clock | ~covered]
    rows = rows[np.lexsort((-np.nan_to_num(rows["peak_ma"], nan=-1), rows["time_s"]))]
    return rows[np.diff(rows["time_s"], prepend=-np.inf) > 0]


def _positions(rows: Rows, mains_hz: int) -> tuple[Seconds, NDArray[np.bool_]]:
    """Times in waveforms, and which are whole numbers."""
    position = rows["time_s"] * (mains_hz / CYCLES)
    on_clock = np.abs(position - position.round()) < _ON_THE_CLOCK
    return np.where(on_clock, position.round(), position), on_clock


def as_waveforms(rows: Rows, mains_hz: int) -> WaveformMeasurement:
    position, _ = _positions(rows, mains_hz)
    time_s = ((position - position[0]) * CYCLES / mains_hz).round(9)
    columns = (rows[name].copy() for name in ("quality", *WAVEFORM_PARAMETERS))
    return WaveformMeasurement(time_s, *columns)


def as_log(rows: Rows, is_rms: bool) -> LogMeasurement:
    time_s = (rows["time_s"] - rows["time_s"][0]).round(6)
    return measure_log(time_s, rows["peak_ma"].astype(np.float64), is_rms)


def humidity_at(time_s: Seconds, known_s: Seconds, known_pct: Floats) -> Floats:
    """The drier of the readings on either side, since overstating humidity understates ESDD.

    `known_s` is in order. NaN where there is no reading within an hour.
    """
    known_s = np.concatenate([[-np.inf], known_s, [np.inf]])
    known_pct = np.concatenate([[np.nan], known_pct, [np.nan]]).astype(np.float32)
    before = np.searchsorted(known_s, time_s, "right") - 1
    after = np.searchsorted(known_s, time_s, "left")
    sides = (
        np.where(np.abs(known_s[side] - time_s) <= HUMIDITY_REACH_S, known_pct[side], np.nan)
        for side in (before, after)
    )
    return np.asarray(np.fmin(*sides), np.float32)
