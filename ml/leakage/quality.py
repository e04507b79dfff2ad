"""Whether a waveform holds mains current, and whether it was clipped.

Each is judged from its own samples alone. The thresholds are ours.
"""

import numpy as np
from numpy.typing import NDArray

from ml.leakage.parameters import CYCLES, WAVEFORM_SAMPLES
from ml.measurements.series import Floats

Mask = NDArray[np.bool_]

MIN_MAINS_MA = 0.001
"""An energised string's capacitance alone passes many times this."""
MIN_ARC_MA = 1.0

_PLAIN_MAINS_SHARE = 0.5
_MAINS_OVER_NEIGHBOURS = 20
_ARC_OVER_NOISE = 10
_NEAR_RAIL_STEPS = 4.5
_RAIL_BAND = 0.025
_MIN_RAIL_SHARE = 0.012
_BENEATH_RAIL = 0.12

# Cycles per waveform: the mains, then neighbours far enough off for drift not to reach them.
_TONES = np.array([CYCLES, 4, 5, 6, 7, 8, 12, 13, 14, 15, 16, 17, 18])
_PHASORS = np.exp(2j * np.pi * np.outer(np.arange(WAVEFORM_SAMPLES) / WAVEFORM_SAMPLES, _TONES))
_TONE_BASIS = (_PHASORS * 2 / WAVEFORM_SAMPLES).astype(np.complex64).view(np.float32)
_MAINS_BASIS = np.ascontiguousarray(_TONE_BASIS[:, :2].T)


def find_current(waveforms_ma: Floats) -> tuple[Mask, Mask]:
    """Which waveforms hold the mains frequency, and which others hold an arc.

    They have 1,000 samples and no DC offset.
    """
    mains_squared = (waveforms_ma @ _MAINS_BASIS[0]) ** 2 + (waveforms_ma @ _MAINS_BASIS[1]) ** 2
    power = np.vecdot(waveforms_ma, waveforms_ma) / WAVEFORM_SAMPLES
    strong = mains_squared >= MIN_MAINS_MA**2
    mains = strong & (mains_squared / 2 > _PLAIN_MAINS_SHARE * power)
    arcs = np.zeros_like(mains)
    if (doubtful := ~mains & (power >= MIN_MAINS_MA**2 / 2)).any():
        tone, arcs[doubtful] = _look_closer(waveforms_ma[doubtful])
        mains[doubtful] = tone & strong[doubtful]
    return mains, arcs


def _look_closer(waveforms_ma: Floats) -> tuple[Mask, Mask]:
    """Arcs spread power over the spectrum as noise does, so cut them down and look beneath."""
    ordered = np.sort(waveforms_ma, axis=1)
    low, middle, high = (ordered[:, WAVEFORM_SAMPLES * n // 4] for n in (1, 2, 3))
    spread = np.maximum((high - low) / 2, _smallest_step(ordered))
    limit = 2 * spread[:, None]
    tones = (np.clip(waveforms_ma - middle[:, None], -limit, limit) @ _TONE_BASIS) ** 2
    tone = tones[:, :2].mean(axis=1) > _MAINS_OVER_NEIGHBOURS * tones[:, 2:].mean(axis=1)
    peak_ma = np.maximum(ordered[:, -1] - middle, middle - ordered[:, 0])
    return tone, (peak_ma >= MIN_ARC_MA) & (peak_ma > _ARC_OVER_NOISE * spread)


def find_clipping(rows: Floats, lowest: Floats, highest: Floats) -> Mask:
    """Which rows of ten cycles, as sampled, pile up at their highest or lowest value."""
    return _clipped_exactly(rows, lowest, highest) | _clipped_under_noise(rows, lowest, highest)


def _clipped_under_noise(rows: Floats, lowest: Floats, highest: Floats) -> Mask:
    """An amplifier clips before the converter adds its noise, so no two samples need be equal.

    Both ends must then hold a pile with next to nothing beneath it. Even a crest that harmonics
    have flattened has a fifth as many samples again in the band below.
    """
    band = _RAIL_BAND * (highest - lowest)
    least = _MIN_RAIL_SHARE * rows.shape[1]

    def piled(values: Floats, rail: Floats, band: Floats) -> Mask:
        at_rail = _count(values >= (rail - band)[:, None])
        beneath = _count(values >= (rail - 4 * band)[:, None]) - at_rail
        return np.asarray((at_rail >= max(least, 12)) & (beneath <= _BENEATH_RAIL * at_rail))

    clipped = piled(rows, highest, band) & (band > 0)
    if clipped.any():
        suspects, band = rows[clipped], band[clipped]
        resolved = 2 * _smallest_step(np.sort(suspects, axis=1)) < band
        clipped[clipped] = resolved & piled(-suspects, -lowest[clipped], band)
    return clipped


def _clipped_exactly(rows: Floats, lowest: Floats, highest: Floats) -> Mask:
    """A coarsely quantised crest is flat too, but as many samples lie a few steps below it."""
    at_top, at_bottom = _count(rows == highest[:, None]), _count(rows == lowest[:, None])
    clipped = np.zeros(len(rows), np.bool_)
    suspects = np.flatnonzero((np.maximum(at_top, at_bottom) >= 3) & (highest > lowest))
    if not suspects.size:
        return clipped
    rows, at_top, at_bottom = rows[suspects], at_top[suspects], at_bottom[suspects]
    highest, lowest = highest[suspects], lowest[suspects]
    ordered = np.sort(rows, axis=1)
    near = _NEAR_RAIL_STEPS * _smallest_step(ordered)
    width = rows.shape[1]
    square = (at_top + at_bottom > 0.8 * width) & (np.minimum(at_top, at_bottom) > 0.3 * width)
    clipped[suspects] = square
    for sign, rail, at_rail in ((1, highest, at_top), (-1, -lowest, at_bottom)):
        edge = (rail - near)[:, None]
        beside = _count(rows >= edge if sign > 0 else rows <= -edge) - at_rail
        piled = (at_rail >= 3) & (at_rail > 3 * beside) & (highest - lowest > 2 * near)
        if piled.any():
            clipped[suspects[piled]] |= _is_rail(sign * rows[piled], ordered[piled])
    return clipped


def _is_rail(rows: Floats, ordered: Floats) -> Mask:
    """A noiseless wave repeats its highest value too: in every cycle, and never for long."""
    top = rows.max(axis=1)
    at_top = rows == top[:, None]
    flat = (at_top[:, :-2] & at_top[:, 1:-1] & at_top[:, 2:]).any(axis=1)
    cycle = rows.shape[1] // CYCLES
    crests = rows[:, : cycle * CYCLES].reshape(len(rows), CYCLES, cycle).max(axis=2)
    uneven = top - crests.min(axis=1) > 0.1 * (ordered[:, -1] - ordered[:, 0])
    noisy = _count(ordered[:, 1:] != ordered[:, :-1]) > 2.5 * cycle
    return np.asarray(flat | (uneven & noisy))


def _smallest_step(ordered: Floats) -> Floats:
    """Between any two values of each sorted row: the converter's step, if there was one."""
    steps = ordered[:, 1:] - ordered[:, :-1]
    # Positive floats sort as their bits do, and taking one away sends a zero to the far end.
    bits = np.abs(steps, out=steps).view(np.uint32)
    bits -= np.uint32(1)
    return np.asarray(bits.min(axis=1) + np.uint32(1)).view(np.float32)


def _count(mask: Mask) -> NDArray[np.int32]:
    """Per row; several times faster than summing the booleans."""
    return np.asarray(np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int32))
