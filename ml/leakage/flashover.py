"""Finding where a live current went dead, and whether a flashover tripped it.

A flashover's own arc is often too brief to be logged, so the sign is a raised current that
collapses at once, not a surge. Every test is a ratio, except for what counts as a live current.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.measurements.series import Floats, Seconds

RECENT_ROWS = 16
HISTORY_ROWS = 64
RECOVERY_ROWS = 8
MIN_LIVE_ROWS = 5
MIN_DEAD_ROWS = 3
MAX_RECLOSES = 4
ROWS_PER_RECLOSE = 100
LULL_RATIO = 3
MAX_FALLS = 200
MAX_UNSEEN_S = 60.0
COLLAPSE_RATIO = 4.0
"""A collapse falls this far below the least of the recent rows."""
DEEP_RATIO = 15.0
"""Asked of a fall that could be something else: a brief one, or one to a level seen before."""
RAISED_RATIO = 1.5
SURGE_RATIO = 3.0
LEAST_LIVE_MA = 0.1
"""An energised string passes at least this much, through its capacitance alone."""
SURELY_LIVE_MA = 0.5
"""Taken as live where the recording is too short or too level to show the usual current."""
NOISE_RATIO = 3.0
"""A dead channel's noise often falls this far below its median. A live current does not."""


@dataclass(frozen=True, eq=False)
class Outages:
    dead: NDArray[np.bool_]
    """The rows taken while the circuit was off."""
    flashover_s: float | None = None
    """When a raised current first collapsed."""
    ends_dead: bool = False
    """The current stops for good, with no sign of a flashover."""
    cut_off: bool = False
    """And it stopped at once, rather than fading."""


def find_outages(
    time_s: Seconds, current: Floats, *, zero_when_dead: bool, usual_ma: float = np.inf
) -> Outages:
    """From rows without gaps.

    `zero_when_dead` says that rows without mains current are already set to zero, as waveforms
    allow. In a log, a dead channel may read noise instead. `usual_ma` is the least live current
    that the string showed before these rows.
    """
    stretches = _dead_stretches(current, zero_when_dead, usual_ma)
    dead = np.zeros(current.size, np.bool_)
    for start, end in stretches:
        dead[start:end] = True
    # Read backwards, a circuit being energised is a collapse that lasts to the end.
    for start, end in _dead_stretches(current[::-1], zero_when_dead, np.inf)[-1:]:
        if end == current.size:
            dead[: end - start] = True
    live = ~dead & (current > 0)
    ends_dead = cut_off = False
    for start, end in stretches:
        # Rows as low as the collapse itself are other lulls, not a level that it was raised above.
        above = live[:start] & (current[:start] > 2 * np.median(current[start:end]))
        before, to_the_end = current[:start][above], end == current.size
        if before.size < MIN_LIVE_ROWS:
            continue
        # A zero or two with no surge is more likely the logger's slip than a breaker's work.
        lasts = end - start >= (2 if to_the_end else MIN_DEAD_ROWS)
        abrupt = lasts and _is_abrupt(time_s, before, start)
        if _surged(before) or (abrupt and _is_raised(before)):
            return Outages(dead, flashover_s=float(time_s[start] - time_s[0]))
        ends_dead = to_the_end and lasts
        cut_off = to_the_end and abrupt and _stops_dead(before, current[start:end])
    return Outages(dead, ends_dead=ends_dead, cut_off=cut_off)


def _dead_stretches(
    current: Floats, zero_when_dead: bool, usual_ma: float
) -> list[tuple[int, int]]:
    return [
        fall
        for fall in _falls(current)
        if _is_dead(current, *fall, zero_when_dead) and not _is_usual(current, *fall, usual_ma)
    ]


def least_live_ma(current: Floats) -> float:
    """Infinite if none of it is live."""
    return float(current.min(where=current >= LEAST_LIVE_MA, initial=np.inf))


def _is_usual(current: Floats, start: int, end: int, usual_ma: float) -> bool:
    """The current is only back at a level that this string has shown while live."""
    if start < HISTORY_ROWS and np.isinf(usual_ma):
        usual_ma = 2 * SURELY_LIVE_MA
    # The row just before is left out: it may straddle the trip.
    usual_ma = min(usual_ma, least_live_ma(current[: start - 1]))
    return _flows(current[start:end], max(LEAST_LIVE_MA, usual_ma / 2))


def _flows(current: Floats, least_ma: float) -> bool:
    low, level = np.quantile(current, [0.1, 0.5])
    return bool(level >= least_ma and low * NOISE_RATIO >= level)


def _falls(current: Floats) -> list[tuple[int, int]]:
    """Each stretch that starts abruptly, far below the rows before it, until it recovers."""
    positive = current > 0
    if np.count_nonzero(positive) < MIN_LIVE_ROWS:
        return []
    earlier: NDArray[np.intp] = np.cumsum(positive) - positive
    # The row just before is left out: it may straddle the trip.
    reference = _trailing_min(current[positive], RECENT_ROWS)[np.maximum(earlier - 2, 0)]
    low = (current * COLLAPSE_RATIO <= reference) & (earlier >= MIN_LIVE_ROWS)
    starts = np.flatnonzero(low[1:] & ~low[:-1]) + 1
    if starts.size > MAX_FALLS:
        ahead = np.minimum(starts[:, None] + np.arange(RECENT_ROWS), current.size - 1)
        starts = starts[current[ahead].mean(axis=1) * COLLAPSE_RATIO <= reference[starts]]
    sustained = _trailing_min(current[::-1], RECOVERY_ROWS)[::-1]
    falls: list[tuple[int, int]] = []
    for start in starts[-MAX_FALLS:].tolist():
        if falls and start < falls[-1][1]:
            continue
        # The arc dries the string, so the current may come back well below where it was.
        noise = 3 * np.median(current[start : start + MIN_LIVE_ROWS])
        live = np.clip(noise, reference[start] / 10, reference[start] / 2)
        recovered = sustained[start + 1 :] > live
        end = start + 1 + int(recovered.argmax()) if recovered.any() else current.size
        if np.quantile(current[start:end], 0.9, method="lower") * 2 <= reference[start]:
            falls.append((start, end))
    return falls


def _trailing_min(values: Floats, rows: int) -> Floats:
    """Over each row and those before it; `rows` is a power of two."""
    least, width = values.copy(), 1
    while width < rows:
        least[width:] = np.minimum(least[width:], least[:-width])
        width *= 2
    return least


def _is_dead(current: Floats, start: int, end: int, zero_when_dead: bool) -> bool:
    """Or is it a lull, of a kind that this current shows while live?"""
    level = float(np.median(current[start:end]))
    as_low = current <= 2 * level
    as_low[start:end] = False
    edges = np.flatnonzero(np.diff(as_low, prepend=False, append=False))
    lulls = (edges[1::2] - edges[::2])[edges[::2] > 0]
    # Even a short log shows a habit, if it has lulls that are about as long as this one.
    alike = np.count_nonzero(LULL_RATIO * lulls > end - start)
    recloses = current.size // ROWS_PER_RECLOSE
    if recloses < MAX_RECLOSES and alike > recloses and not _after_surge(current, start):
        return False
    if lulls.size > MAX_RECLOSES:
        # No breaker recloses this often. Only a silence unlike all the others counts.
        unusual = min(max(RECENT_ROWS, 5 * np.quantile(lulls, 0.9)), LULL_RATIO * lulls.max() + 1)
        if end - start < unusual or end < current.size:
            return False
    before = current[max(0, start - RECENT_ROWS) : start]
    if end - start < MIN_DEAD_ROWS or zero_when_dead:
        return bool(level * DEEP_RATIO <= before.min())
    return not edges.size or bool(level * DEEP_RATIO <= np.median(before))


def _after_surge(current: Floats, start: int) -> bool:
    before = current[max(0, start - HISTORY_ROWS) : start]
    live = before[before > 0]
    return live.size > RECENT_ROWS and _surged(live)


def _is_abrupt(time_s: Seconds, before: Floats, start: int) -> bool:
    """Neither a fade as the air dries, nor a fall that happened during a gap in the record."""
    steps_s = np.diff(time_s[max(0, start - RECENT_ROWS) : start + 1])
    fell_unseen = steps_s[-1] > max(MAX_UNSEEN_S, 5 * np.median(steps_s))
    faded = np.median(before[-RECENT_ROWS:]) * COLLAPSE_RATIO < np.median(before[-HISTORY_ROWS:])
    return not (fell_unseen or faded)


def _stops_dead(before: Floats, after: Floats) -> bool:
    """From about its usual level, not from the last count that the logger can show."""
    recent = np.median(before[-RECENT_ROWS:])
    is_deep = np.median(after) * DEEP_RATIO <= recent and not _flows(after, SURELY_LIVE_MA)
    return bool(is_deep and recent * COLLAPSE_RATIO >= np.median(before))


def _surged(before: Floats) -> bool:
    history = before[-HISTORY_ROWS:]
    settled = history[: max(history.size - RECOVERY_ROWS, history.size // 2)]
    return bool(before[-MIN_DEAD_ROWS:].max() >= SURGE_RATIO * np.quantile(settled, 0.95))


def _is_raised(before: Floats) -> bool:
    """Above its own quiet level, either steadily or in arcs."""
    quiet = np.quantile(before, 0.05)
    often, now_and_then = np.quantile(before[-HISTORY_ROWS:], [0.8, 0.95])
    arcing = often >= SURGE_RATIO * quiet or now_and_then >= 2 * SURGE_RATIO * quiet
    return bool(np.median(before[-RECENT_ROWS:]) >= RAISED_RATIO * quiet or arcing)
