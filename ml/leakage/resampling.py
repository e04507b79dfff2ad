"""Cutting a stream into waveforms, and bringing each to 100 samples a cycle."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ml.leakage.banded import BandedMatrix
from ml.leakage.parameters import WAVEFORM_SAMPLES
from ml.leakage.rates import RateSchedule
from ml.measurements.series import Floats

_ROUNDING = 1e-6
_LOBES = 10
_KAISER_BETA = 5.0
_TILE_COLUMNS = 32


class Cutter:
    """Cuts blocks into rows that start every `period` samples, which need not be whole."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._width = whole_samples(period)
        self._rows = 0
        self._pending: list[Floats] = []
        self._pending_from = 0
        self._seen = 0

    def cut(self, block: Floats) -> Floats:
        """The rows that this block completes. Later changes to the block do not reach the next."""
        self._seen += len(block)
        row_numbers = np.arange(self._rows, int(self._seen / self._period) + 2)
        starts = (row_numbers * self._period + _ROUNDING).astype(np.int64)
        count = int(np.searchsorted(starts + self._width, self._seen, side="right"))
        if not count:
            self._pending.append(block.copy())
            return np.empty((0, self._width), np.float32)
        samples = np.concatenate([*self._pending, block]) if self._pending else block
        if self._period == self._width:
            rows = samples[: count * self._width].reshape(count, self._width)
        else:
            rows = sliding_window_view(samples, self._width)[starts[:count] - self._pending_from]
        used = min(int(starts[count]), self._seen) - self._pending_from
        self._pending = [samples[used:].copy()] if used < len(samples) else []
        self._pending_from += used
        self._rows += count
        return rows


class ChangingCutter:
    """Cuts blocks whose rate changes into rows that each last `row_s`.

    A row keeps the rate that it was sampled at, since interpolating would hide clipping. Only one
    that spans a change is interpolated, to the faster rate. One sampled too slowly is all NaN.
    """

    def __init__(self, rates: RateSchedule, row_s: float, least_hz: float) -> None:
        self._rates, self._row_s, self._least_hz = rates, row_s, least_hz
        self._rows = 0
        self._pending: Floats = np.empty(0, np.float32)
        self._pending_from = 0

    def cut(self, block: Floats) -> Iterator[tuple[Floats, float]]:
        """Groups of the rows that this block completes, each with its period in samples."""
        samples, origin, rates = (
            np.concatenate([self._pending, block]),
            self._pending_from,
            self._rates,
        )
        done = int(rates.time_s(origin + len(samples)) / self._row_s + 1e-9)
        edges_s = np.arange(self._rows, done + 1) * self._row_s
        starts = (rates.position(edges_s) + _ROUNDING).astype(np.int64) - origin
        self._rows, self._pending_from = done, origin + int(starts[-1])
        self._pending = samples[starts[-1] :]
        firsts = np.searchsorted(rates.starts_s, edges_s[:-1] + 1e-9) - 1
        stops = np.searchsorted(rates.starts_s, edges_s[1:] - 1e-9)
        row = 0
        for (first, stop), group in groupby(zip(firsts.tolist(), stops.tolist(), strict=True)):
            spanned_hz, count = rates.rates_hz[first:stop], len(list(group))
            period = max(spanned_hz) * self._row_s
            width = whole_samples(period)
            if min(spanned_hz) < self._least_hz:
                shape = (count, WAVEFORM_SAMPLES)
                yield np.broadcast_to(np.float32(np.nan), shape), WAVEFORM_SAMPLES
            elif len(spanned_hz) == 1:
                yield sliding_window_view(samples, width)[starts[row : row + count]], period
            else:
                wanted = rates.position(edges_s[row] + np.arange(width) / max(spanned_hz))
                own = samples[starts[row] : starts[row + 1]]
                between = np.interp(wanted - origin - starts[row], np.arange(len(own)), own)
                yield between.astype(np.float32)[None], period
            row += count


def whole_samples(period: float) -> int:
    return math.floor(period + _ROUNDING)


def resample(rows: Floats, period: float) -> Floats:
    """Rows of ten cycles, which last `period` samples, as rows of 1,000 samples."""
    return rows if abs(period - WAVEFORM_SAMPLES) < 0.01 else _filter(period).apply(rows)


@lru_cache(maxsize=8)
def _filter(period: float) -> BandedMatrix:
    """A Kaiser-windowed sinc, cut off at the lower of the two Nyquist frequencies.

    A row is mirrored at its ends, so that no waveform depends on its neighbours.
    """
    step = period / WAVEFORM_SAMPLES
    centres = np.linspace(0, period, WAVEFORM_SAMPLES, endpoint=False)
    return BandedMatrix(
        _tile(centres[left : left + _TILE_COLUMNS], max(step, 1), whole_samples(period) - 1)
        for left in range(0, WAVEFORM_SAMPLES, _TILE_COLUMNS)
    )


def _tile(centres: NDArray[np.float64], lobe: float, last: int) -> tuple[int, NDArray[np.float64]]:
    reach = _LOBES * lobe
    taps = np.arange(math.ceil(centres[0] - reach), math.floor(centres[-1] + reach) + 1)
    lobes = (taps[:, None] - centres) / lobe
    window = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (lobes / _LOBES) ** 2, 0)))
    weights = np.where(np.abs(lobes) < _LOBES, np.sinc(lobes) * window, 0)
    mirrored = last - np.abs(last - np.abs(taps))
    top = int(mirrored.min())
    tile = np.zeros((mirrored.max() - top + 1, len(centres)))
    np.add.at(tile, mirrored - top, weights / weights.sum(axis=0))
    return top, tile
