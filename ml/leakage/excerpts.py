"""A short stretch of a recording's own samples, for a person to look at."""

import math
from pathlib import Path

import numpy as np

from ml.errors import InputError
from ml.leakage.measuring import Blocks, samples_ma
from ml.leakage.option_resolution import resolve_options
from ml.leakage.readers.opening import open_source
from ml.leakage.waveforms import MAX_CURRENT_MA
from ml.reading.contents import Excerpt, Progress
from ml.reading.options import ReadingOptions, SignalKind

MAX_POINTS = 20_000


def read_excerpt(path: Path, options: ReadingOptions, progress: Progress) -> Excerpt:
    """The options' span. Where it has too many samples, each few give their lowest and highest."""
    with open_source(path, options) as source:
        reading = None if source.measurement else resolve_options(source, options)
        if not (reading and reading.kind is SignalKind.WAVEFORM and (rates := reading.rates)):
            raise InputError("This file holds no waveform, only values worked out from one.")
        first, pieces = samples_ma(Blocks(source, reading, progress), reading, rates, options)
        values = np.concatenate([np.empty(0), *pieces])
    values[np.abs(values) > MAX_CURRENT_MA] = np.nan
    start_s, rates = float(rates.time_s(first)), rates.since(first)
    step_s = 1 / rates.fastest_hz
    if rates.changes and values.size:
        time_s = rates.time_s(np.arange(values.size))
        step_s = max(step_s, time_s[-1] / (MAX_POINTS * 100))
        even_s = np.arange(0, time_s[-1] + step_s / 2, step_s)
        values = np.asarray(np.interp(even_s, time_s, values))
    if values.size > MAX_POINTS:
        few = math.ceil(2 * values.size / MAX_POINTS)
        starts = np.arange(0, values.size, few)
        extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        values, step_s = np.column_stack(extremes).ravel(), step_s * few / 2
    listed = [None if math.isnan(each) else float(f"{each:.5g}") for each in values.tolist()]
    return Excerpt(start_s, step_s, listed)
