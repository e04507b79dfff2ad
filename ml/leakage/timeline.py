"""Timestamps turned into a sample rate, and into an evenly spaced stream with its gaps kept."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ml.errors import InputError
from ml.leakage.rates import MAX_RATES, RateSchedule
from ml.leakage.readers.source import SampleBlock, Values
from ml.leakage.units import SECONDS_PER_UNIT
from ml.measurements.series import Seconds

MAX_MISSING_SAMPLES = 1_000_000_000
_NOTHING = np.full(256_000, np.nan, np.float32)
_NEIGHBOURS = 15
_RATE_CHANGE = 0.15
_LEAST_AT_A_RATE = 20
"""Samples. A few odd steps are gaps or rounding."""


def is_time(time_s: Seconds) -> NDArray[np.bool_]:
    """Not missing, and not so large that it can only be a damaged cell."""
    return np.abs(time_s) < 1e12


def usual_step_s(time_s: Seconds) -> float | None:
    """The mean step, gaps left out. None if time stands still."""
    rows, steps_s = _steps(time_s)
    return float(steps_s.sum() / rows.sum()) if rows.size else None


def regular_rate_hz(time_s: Seconds) -> float | None:
    """None if the times are irregular. Gaps, and times rounded when written, are allowed for."""
    rows, steps_s = _steps(time_s)
    if not rows.size:
        return None
    step_s = steps_s.sum() / rows.sum()
    errors = steps_s / step_s - rows
    steady = np.mean(np.abs(errors) <= 0.1 * rows) >= 0.9
    # Rounding and jitter spoil single steps, but their errors do not add up.
    bounded = rows.size >= 50 and np.std(np.cumsum(errors)) < np.median(rows) * 0.75
    if not (steady or bounded):
        return None
    return tidy_rate_hz(float(1 / step_s), tolerance=min(1 / rows.sum(), 1e-4) + 1e-5)


def changing_rates(blocks_s: Iterable[Seconds]) -> RateSchedule | None:
    """If the times run steadily at one rate and then at another, with no gap."""
    firsts, starts_s = [0], []
    seen, recent_s = 0, np.empty(0)
    for block_s in blocks_s:
        time_s = np.concatenate([recent_s, block_s])
        steps_s = np.diff(time_s)
        if not (steps_s > 0).all():
            return None
        jumps = np.flatnonzero(np.abs(np.diff(steps_s)) > _RATE_CHANGE * steps_s[1:]) + 1
        if len(firsts) + len(jumps) > MAX_RATES:
            return None
        firsts += (jumps + seen - len(recent_s)).tolist()
        starts_s += time_s[jumps if seen else [0, *jumps]].tolist()
        seen, recent_s = seen + len(block_s), time_s[-2:]
    counts = np.diff([*firsts, seen - 1])
    if len(firsts) < 2 or counts.min() < _LEAST_AT_A_RATE:
        return None
    rates_hz = counts / np.diff([*starts_s, recent_s[-1]])
    tidy = (tidy_rate_hz(rate_hz, 1e-4) for rate_hz in rates_hz.tolist())
    return RateSchedule.of(zip(tidy, firsts, strict=True))


def tidy_rate_hz(rate_hz: float, tolerance: float = 1e-6) -> float:
    """4999.9998 is 5000, from a step that was rounded."""
    rounded = float(f"{rate_hz:.3g}")
    return rounded if abs(rounded - rate_hz) <= tolerance * rate_hz else rate_hz


def _steps(time_s: Seconds) -> tuple[NDArray[np.intp], Seconds]:
    """The rows and the seconds from each new timestamp to the next, where no gap lies between."""
    time_s = time_s[is_time(time_s)]
    if time_s.size > 1 and np.mean(np.diff(time_s) < 0) > np.mean(np.diff(time_s) > 0):
        time_s = time_s[::-1]
    changes = np.flatnonzero(np.diff(time_s, prepend=np.nan) != 0)
    if len(changes) > 2 and changes[2] - changes[1] > 1:
        changes = changes[1:]  # The first of a coarse clock's ticks is only partly there.
    rows, steps_s = np.diff(changes), np.diff(time_s[changes])
    rows, steps_s = rows[steps_s > 0], steps_s[steps_s > 0]
    if not rows.size:
        return rows, steps_s
    middle_s, longest_s = np.quantile(steps_s, [0.5, 0.99], method="lower")
    # In a short log a few double steps are missed readings; in a long stream, many are rounding.
    usual_s = min(longest_s, 2.2 * middle_s) if rows.size >= 200 else middle_s
    unbroken = steps_s <= 1.4 * usual_s
    if np.mean(unbroken) < 0.8:
        return rows, steps_s
    return rows[unbroken], steps_s[unbroken]


def evenly_spaced(blocks: Iterable[SampleBlock], rate_hz: float) -> Iterator[Values]:
    """The samples, with NaN for each that the timestamps show to be missing.

    Where time steps back, the sample after the step is made NaN, since it joins two stretches.
    """
    last_s: float | None = None
    missing_in_all = 0
    for block in blocks:
        values, stamps = block.values, block.stamps
        if stamps is None:
            yield values
            continue
        since_s = stamps.first_s - 1 / rate_hz if last_s is None else last_s
        if abs((stamps.last_s - since_s) * rate_hz - len(values)) < 0.5:
            last_s = stamps.last_s
            yield values
            continue
        time_s = stamps.every_s()
        if not (timed := is_time(time_s)).any():
            continue
        time_s, values = time_s[timed], values[timed].astype(np.float32)
        _refuse_a_faster_rate(time_s, rate_hz)
        time_s = np.concatenate([[time_s[0] - 1 / rate_hz if last_s is None else last_s], time_s])
        last_s = float(time_s[-1])
        values[np.diff(time_s) * rate_hz < -1.5] = np.nan
        done = 0
        for position, missing in _gaps(time_s * rate_hz):
            if (missing_in_all := missing_in_all + missing) > MAX_MISSING_SAMPLES:
                raise InputError(
                    "The time column jumps too far ahead for this to be one recording. "
                    "Save each stretch as a file of its own, or give a start and an end."
                )
            yield values[done:position]
            done = position
            for filled in range(0, missing, len(_NOTHING)):
                yield _NOTHING[: missing - filled]
        yield values[done:]


def _refuse_a_faster_rate(time_s: Seconds, rate_hz: float) -> None:
    """The first block settles the rate. Slower samples become gaps, but faster ones cannot."""
    ticks = np.diff(time_s) * rate_hz
    surplus = len(ticks) - np.minimum(ticks, 2).sum()
    if (ticks > 0).all() and surplus > max(0.01 * len(ticks), 1000):
        raise InputError(
            "The sample rate rises part of the way through this recording. "
            "Save each stretch as a file of its own."
        )


def _gaps(ticks: Seconds) -> list[tuple[int, int]]:
    """After which rows samples are missing, and how many. Times are in sample steps.

    A jump is no gap if it only ends a run of equal, rounded times, or if it does not last.
    """
    changes = np.flatnonzero(np.diff(ticks, prepend=np.nan) != 0)
    repeats = np.diff(changes, append=len(ticks))
    jumps = np.flatnonzero(np.diff(ticks[changes]) > 1.5 * np.maximum(repeats[:-1], repeats[1:]))
    lag = ticks[changes] - changes
    around = sliding_window_view(np.pad(lag, _NEIGHBOURS, mode="edge"), _NEIGHBOURS)
    lasting = np.median(around[jumps + 1 + _NEIGHBOURS], axis=1) - np.median(around[jumps + 1], 1)
    missing = np.rint(np.minimum(lag[jumps + 1] - lag[jumps], lasting + 0.5))
    real = (lasting > 0.7) & (missing >= 1)
    rows = changes[jumps[real] + 1] - 1
    return [(int(row), int(count)) for row, count in zip(rows, missing[real], strict=True)]


def looks_like_time(values: Seconds) -> bool:
    """For a first column with no name: it rises in even steps, as no current does for long."""
    if len(values) < 3 or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if len(values) >= 20 and (steps > 0).all():
        return True
    rises = (steps >= 0).all() and np.count_nonzero(steps) >= min(len(steps), 20)
    return bool(rises) and regular_rate_hz(values) is not None


def seconds_per_count(unit: str | None, first: float) -> float:
    """A time with no unit is in seconds, unless it can only be a Unix time in a smaller one."""
    if unit in SECONDS_PER_UNIT:
        return SECONDS_PER_UNIT[unit]
    return next((scale for scale in (1e-9, 1e-6, 1e-3) if first * scale > 5e8), 1.0)
