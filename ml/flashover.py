"""Finding where a live current went dead, and whether a flashover tripped it.

Every test is a ratio, since logs come in any unit. A flashover's own arc is often too brief to be
logged, so the sign is a raised current that collapses at once, not a surge.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.measurement import Floats, Seconds

LOOKBACK_ROWS = 16
MIN_LIVE_ROWS = 5
COLLAPSE_RATIO = 4.0
"""A collapse falls this far below the least of the rows before it."""
DEEP_RATIO = 8.0
"""Asked instead of a fall to a level that the live circuit has also shown."""
RAISED_RATIO = 1.5
ARCING_RATIO = 2.5
SURGE_RATIO = 4.0
MIN_DEAD_ROWS = 3
MAX_RECLOSES = 5
MAX_FALLS = 200
MAX_UNSEEN_S = 60.0


@dataclass(frozen=True, eq=False)
class Outages:
    dead: NDArray[np.bool_]
    """The rows taken while the circuit was off."""
    flashover_s: float | None
    """When a raised current first collapsed."""
    ends_dead: bool


def find_outages(time_s: Seconds, current: Floats, *, zero_when_dead: bool) -> Outages:
    """From rows without gaps.

    `zero_when_dead` says that rows without mains current are already set to zero, as waveforms
    allow. In a log, a dead channel may read noise instead.
    """
    stretches = _dead_stretches(current, zero_when_dead)
    dead = np.zeros(current.size, np.bool_)
    for start, end in stretches:
        dead[start:end] = True
    # Read backwards, a circuit being energised is a collapse that lasts to the end.
    for start, end in _dead_stretches(current[::-1], zero_when_dead)[-1:]:
        if end == current.size:
            dead[: end - start] = True
    live = ~dead & (current > 0)
    trips = (start for start, end in stretches if _is_trip(time_s, current, live, start, end))
    first = next(trips, None)
    ends_dead = any(end == current.size and end - start > 1 for start, end in stretches)
    return Outages(dead, None if first is None else float(time_s[first] - time_s[0]), ends_dead)


def _dead_stretches(current: Floats, zero_when_dead: bool) -> list[tuple[int, int]]:
    falls = _falls(current)
    lasting = [(start, end) for start, end in falls if end - start >= MIN_DEAD_ROWS]
    if len(lasting) > MAX_RECLOSES:
        # No breaker recloses this often: the current is intermittent by nature.
        longest = max(end - start for start, end in lasting[:-1])
        falls = [(start, end) for start, end in lasting[-1:] if end - start > 3 * longest]
    elif len(falls) > MAX_RECLOSES:
        falls = lasting
    live = current > 0
    for start, end in falls:
        live[start:end] = False
    if not falls or not live.any():
        return []
    floor = float(np.quantile(current[live], 0.01))

    def is_dead(start: int, end: int) -> bool:
        level = float(np.median(current[start:end]))
        if zero_when_dead or end - start < MIN_DEAD_ROWS:
            return level * DEEP_RATIO <= floor
        before = float(np.median(current[max(0, start - LOOKBACK_ROWS) : start]))
        stays_down = end == current.size or _surged(current[:start])
        return level * 2 <= floor or (stays_down and level * DEEP_RATIO <= before)

    return [fall for fall in falls if is_dead(*fall)]


def _falls(current: Floats) -> list[tuple[int, int]]:
    """Each stretch that starts abruptly, far below the rows before it, until it recovers."""
    positive = current > 0
    least = current[positive]
    if least.size < MIN_LIVE_ROWS:
        return []
    width = 1
    while width < LOOKBACK_ROWS:
        least[width:] = np.minimum(least[width:], least[:-width])
        width *= 2
    # The row just before is left out: it may straddle the trip.
    earlier: NDArray[np.intp] = np.cumsum(positive) - positive
    reference = least[np.maximum(earlier - 2, 0)]
    low = (current * COLLAPSE_RATIO <= reference) & (earlier >= MIN_LIVE_ROWS)
    # One stray reading on a dead channel is not a recovery.
    sustained = np.minimum(current, np.append(current[1:], current[-1]))
    falls: list[tuple[int, int]] = []
    for start in (np.flatnonzero(low[1:] & ~low[:-1]) + 1)[-MAX_FALLS:].tolist():
        if not falls or start >= falls[-1][1]:
            recovered = sustained[start:] * 2 > reference[start]
            falls.append((start, start + int(recovered.argmax()) if recovered.any() else low.size))
    return falls


def _surged(before: Floats) -> bool:
    return bool(before[-3:].max() >= SURGE_RATIO * np.median(before[-4 * LOOKBACK_ROWS :]))


def _is_trip(
    time_s: Seconds, current: Floats, live: NDArray[np.bool_], start: int, end: int
) -> bool:
    before = current[:start][live[:start]]
    if before.size < MIN_LIVE_ROWS:
        return False
    if _surged(before):
        return True
    steps_s = np.diff(time_s[max(0, start - LOOKBACK_ROWS) : start + 1])
    fell_unseen = steps_s[-1] > max(MAX_UNSEEN_S, 5 * np.median(steps_s))
    # A zero or two with no surge is more likely the logger's slip than a breaker's work.
    slip = end - start < (2 if end == current.size else MIN_DEAD_ROWS)
    if fell_unseen or slip:
        return False
    quiet = np.quantile(before, 0.05)
    raised = np.median(before[-LOOKBACK_ROWS:]) >= RAISED_RATIO * quiet
    arcing = np.quantile(before[-4 * LOOKBACK_ROWS :], 0.95) >= ARCING_RATIO * quiet
    return bool(raised or arcing)
