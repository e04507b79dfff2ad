"""Whether missing readings were lost by chance, or blanked for being over the logger's range.

One blank cannot tell, so a whole recording's are judged together. The rules are ours.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ml.leakage.parameters import CYCLES
from ml.leakage.quality import Mask
from ml.measurements.series import Floats

Phasors = NDArray[np.complex128]

LEAST_BLANKS = 3
_LEAST_LOCKED_ROWS = 10
_LOCKED = 0.7
_LOUD = 2.0
_ABRUPT_TOP = (0.02, 0.2)
"""The shares of a log's readings whose spans are compared."""
_ABRUPT_RATIO = 0.35


def briefly_blank(rows: Floats) -> Mask:
    """Which waveforms have blanks, but never for half a cycle: a current is zero that often."""
    blank = np.isnan(rows)
    places = np.arange(rows.shape[1])
    longest = (places - np.maximum.accumulate(np.where(blank, -1, places), axis=1)).max(axis=1)
    return np.asarray((longest > 0) & (longest < rows.shape[1] / CYCLES / 2))


def blank_phases(rows: Floats) -> Phasors:
    """Where in the half cycle each waveform's blanks gather, against its own mains current."""
    turns = np.exp(2j * np.pi * CYCLES * np.arange(rows.shape[1]) / rows.shape[1])
    mains = np.nan_to_num(rows - np.nanmean(rows, axis=1, keepdims=True)) @ turns
    return np.asarray(np.exp(1j * np.angle((np.isnan(rows) @ turns**2) * mains.conj() ** 2)))


def waveforms_lost_their_peaks(phases: Phasors, known_peaks_ma: Floats, whole_ma: Floats) -> bool:
    """The blanks keep step with the mains, or fall in waveforms that top the whole ones."""
    locked = phases.size >= _LEAST_LOCKED_ROWS and abs(phases.mean()) > _LOCKED
    return bool(locked) or _stand_out(known_peaks_ma, whole_ma)


def log_lost_its_peaks(current_ma: Floats) -> bool:
    """The blanks lie beside the highest readings, or are many and the readings stop short."""
    blank = np.isnan(current_ma)
    edges = np.flatnonzero(np.diff(blank, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    if starts.size < LEAST_BLANKS or blank.all():
        return False
    sides = np.pad(current_ma, 1, constant_values=np.nan)
    pairs = np.fmax(current_ma[1:], current_ma[:-1])[~(blank[1:] | blank[:-1])]
    if _stand_out(np.fmax(sides[starts], sides[ends + 1]), pairs):
        return True
    return starts.size > _ABRUPT_TOP[0] * blank.size and _stops_short(current_ma[~blank])


def _stand_out(values: Floats, others: Floats) -> bool:
    """By Fisher's method. Each surprise averages 1 if the two are alike."""
    if values.size < LEAST_BLANKS or not others.size:
        return False
    as_high = others.size - np.searchsorted(np.sort(others), values)
    surprise = float(np.log((others.size + 1) / (as_high + 1)).mean())
    return surprise > max(_LOUD, 1 + 5 / math.sqrt(values.size))


def _stops_short(current_ma: Floats) -> bool:
    """Discharge has a long tail, so its top 2% span about as much as the next 18%, or more."""
    if current_ma.size < 10 / _ABRUPT_TOP[0]:
        return False
    high, lower = np.quantile(current_ma, [1 - share for share in _ABRUPT_TOP])
    return bool(current_ma.max() - high < _ABRUPT_RATIO * (high - lower))
