"""Alarms on live current that need no trained model. Every rule and default is ours.

`watch` is pure and causal: it sees a string's memory and new readings, and nothing later. Currents
are peak values, at most one a second.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from ml.leakage.flashover import COLLAPSE_RATIO, RAISED_RATIO, RECENT_ROWS, find_outages
from ml.measurements.series import Floats, Seconds

PERIOD_S = 600.0
"""Pulses are counted, and burstiness is measured, over this long."""
HOLD_SHARE = 0.7
"""A sign that has tripped holds down to this share of its threshold."""
MIN_PERIOD_READINGS = 30
MIN_PAST_PERIODS = 6
PAST_PERIODS = 1008  # A week.
MIN_BURSTINESS = 0.25
CONFIRMING_READINGS = 5
KEPT_S, KEPT_READINGS = PERIOD_S + 120, 128
STEP_READINGS = 300

Mask = NDArray[np.bool_]


class Sign(StrEnum):
    FLASHOVER = "flashover"
    HIGH_CURRENT = "high_current"
    PULSES = "pulses"
    BURSTINESS = "burstiness"
    DRY_DISCHARGE = "dry_discharge"


@dataclass(frozen=True)
class Thresholds:
    limit_ma: float = 100
    pulse_low_ma: float = 10
    pulse_low_count: int = 50
    pulse_middle_ma: float = 25
    pulse_middle_count: int = 20
    pulse_high_ma: float = 50
    pulse_high_count: int = 5
    burstiness_ratio: float = 3
    discharge_ma: float = 5
    """Below this, nothing counts as discharge."""
    dry_pct: float = 60
    dry_pulse_count: int = 10
    calm_minutes: int = 120

    @property
    def pulse_levels(self) -> tuple[tuple[float, int], ...]:
        return (
            (self.pulse_low_ma, self.pulse_low_count),
            (self.pulse_middle_ma, self.pulse_middle_count),
            (self.pulse_high_ma, self.pulse_high_count),
        )


READING = np.dtype([("time_s", "<f8"), ("peak_ma", "<f4"), ("dry", "?")])
Readings = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class Memory:
    """All that is kept of a string's past: about 17 kB at most."""

    recent: Readings = field(default_factory=lambda: np.empty(0, READING))
    past: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))
    """Each period's median current and burstiness."""
    period_from_s: float = -np.inf
    held_s: dict[Sign, float] = field(default_factory=dict)
    """The signs that stand, and when each was last seen."""

    def to_bytes(self) -> bytes:
        times_s = [self.period_from_s, *(self.held_s.get(sign, np.nan) for sign in Sign)]
        recent = np.frombuffer(self.recent.tobytes(), np.uint8)
        return save({"recent": recent, "past": self.past, "times_s": np.array(times_s)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Memory":
        arrays = load(data)
        period_from_s, *times_s = arrays["times_s"].tolist()
        held_s = {sign: at for sign, at in zip(Sign, times_s, strict=False) if not np.isnan(at)}
        return cls(arrays["recent"].view(READING), arrays["past"], period_from_s, held_s)


@dataclass(frozen=True)
class Change:
    sign: Sign
    time_s: float
    finding: str | None
    """What was seen; None when the sign has gone."""


@dataclass(frozen=True)
class _Sighting:
    sign: Sign
    held_s: float
    trip: Change | None = None


def readings(time_s: Seconds, peak_ma: Floats, dry: Mask | bool = False) -> Readings:
    """The highest in each second, in order. Missing values are left out."""
    found = np.empty(len(time_s), READING)
    found["time_s"], found["peak_ma"], found["dry"] = np.floor(time_s), peak_ma, dry
    return _one_a_second(found[np.isfinite(peak_ma)])


def _one_a_second(found: Readings) -> Readings:
    found = found.take(np.lexsort((-found["peak_ma"], found["time_s"])))
    return found.compress(np.diff(found["time_s"], prepend=-np.inf) > 0)


def watch(memory: Memory, new: Readings, limits: Thresholds) -> tuple[Memory, list[Change]]:
    """Readings that come late or twice take their place among the recent ones."""
    changes: list[Change] = []
    for first in range(0, len(new), STEP_READINGS):
        memory = _step(memory, new[first : first + STEP_READINGS], limits, changes)
    return memory, changes


def _step(memory: Memory, new: Readings, limits: Thresholds, changes: list[Change]) -> Memory:
    recent = _one_a_second(np.concatenate([memory.recent, new]))
    time_s, peak_ma = recent["time_s"].copy(), recent["peak_ma"].copy()
    now_s, calm_s = float(time_s[-1]), limits.calm_minutes * 60
    # Only what the new readings could have changed is judged again.
    fresh = (time_s >= new["time_s"][0]) & (time_s <= new["time_s"][-1] + PERIOD_S)
    sightings = [
        *_high_current(time_s, peak_ma, fresh, limits),
        *_pulses(time_s, peak_ma, fresh, limits),
        *_dry_discharge(time_s, peak_ma, recent["dry"], fresh, limits),
    ]
    memory = _close_periods(memory, time_s, peak_ma, limits, sightings)
    held_s = dict(memory.held_s)
    for seen in sorted(sightings, key=lambda seen: seen.trip.time_s if seen.trip else np.inf):
        if seen.trip and seen.sign not in held_s:
            changes.append(seen.trip)
        if seen.trip or seen.sign in held_s:
            held_s[seen.sign] = max(seen.held_s, held_s.get(seen.sign, -np.inf))
    fell = _flashover(time_s, peak_ma, memory, limits)
    # The same collapse stays in view for a while, and may seem to move as it does.
    if fell and abs(fell.time_s - held_s.get(Sign.FLASHOVER, -np.inf)) > KEPT_S:
        changes.append(fell)
        held_s[Sign.FLASHOVER] = fell.time_s
    for sign, seen_s in list(held_s.items()):
        if sign is not Sign.FLASHOVER and now_s - seen_s >= calm_s:
            changes.append(Change(sign, now_s, None))
            del held_s[sign]
    kept = max(KEPT_READINGS, int(np.count_nonzero(time_s > now_s - KEPT_S)))
    return replace(memory, recent=recent[-kept:], held_s=held_s)


def _sighting(
    sign: Sign, time_s: Seconds, values: Floats, threshold: float, finding: str
) -> Iterator[_Sighting]:
    """`finding` takes the first value that reaches the threshold."""
    if (holding := np.flatnonzero(values >= HOLD_SHARE * threshold)).size:
        over = np.flatnonzero(values >= threshold)[:1].tolist()
        trips = (Change(sign, float(time_s[at]), finding.format(values[at])) for at in over)
        yield _Sighting(sign, float(time_s[holding[-1]]), next(trips, None))


def _high_current(
    time_s: Seconds, peak_ma: Floats, fresh: Mask, limits: Thresholds
) -> Iterator[_Sighting]:
    finding = f"The current reached {{:.0f}} mA peak; the limit is {limits.limit_ma:g} mA."
    return _sighting(Sign.HIGH_CURRENT, time_s[fresh], peak_ma[fresh], limits.limit_ma, finding)


def pulse_starts(peak_ma: Floats, level_ma: float) -> Mask:
    """A pulse reaches the level from well below it, so a steady current is none."""
    high = peak_ma >= level_ma
    decided = np.flatnonzero(high | (peak_ma < HOLD_SHARE * level_ma))
    starts = np.zeros(len(peak_ma), np.bool_)
    starts[decided[1:]] = high[decided[1:]] & ~high[decided[:-1]]
    return starts


def _counts(time_s: Seconds, marked: Mask) -> Floats:
    """In the period that ends at each reading."""
    total = np.concatenate([[0], np.cumsum(marked)])
    counts = total[1:] - total[np.searchsorted(time_s, time_s - PERIOD_S, "right")]
    return np.asarray(counts, np.float32)


def _pulses(
    time_s: Seconds, peak_ma: Floats, fresh: Mask, limits: Thresholds
) -> Iterator[_Sighting]:
    for level_ma, count in limits.pulse_levels:
        if peak_ma.max() >= level_ma:
            counts = _counts(time_s, pulse_starts(peak_ma, level_ma))
            finding = f"{{:.0f}} pulses passed {level_ma:g} mA in 10 minutes."
            yield from _sighting(Sign.PULSES, time_s[fresh], counts[fresh], count, finding)


def _dry_discharge(
    time_s: Seconds, peak_ma: Floats, dry: Mask, fresh: Mask, limits: Thresholds
) -> Iterator[_Sighting]:
    if dry.any():
        counts = _counts(time_s, pulse_starts(peak_ma, limits.discharge_ma) & dry)[fresh]
        finding = f"{{:.0f}} pulses passed {limits.discharge_ma:g} mA in 10 minutes of dry air."
        needed = limits.dry_pulse_count
        yield from _sighting(Sign.DRY_DISCHARGE, time_s[fresh], counts, needed, finding)


def _close_periods(
    memory: Memory, time_s: Seconds, peak_ma: Floats, limits: Thresholds, seen: list[_Sighting]
) -> Memory:
    past, from_s = memory.past, max(memory.period_from_s, float(time_s[0]))
    while True:
        first = int(np.searchsorted(time_s, from_s))
        end = max(int(np.searchsorted(time_s, from_s + PERIOD_S)), first + MIN_PERIOD_READINGS)
        if end >= len(time_s):
            return replace(memory, past=past, period_from_s=from_s)
        usual_ma, burst_ma = np.quantile(peak_ma[first:end], [0.5, 0.95])
        from_s = float(time_s[end])
        if usual_ma <= 0:
            continue
        burstiness = _burst_height_ma(time_s[first:end], peak_ma[first:end]) / usual_ma
        if len(past) >= MIN_PAST_PERIODS and burst_ma >= limits.discharge_ma:
            normal = float(np.median(past[:, 1]))
            threshold = max(MIN_BURSTINESS, limits.burstiness_ratio * normal)
            finding = f"Bursts stand {{:.0%}} above the steady current; {normal:.0%} is usual here."
            at_s, value = time_s[end : end + 1], np.array([burstiness])
            seen += _sighting(Sign.BURSTINESS, at_s, value, threshold, finding)
        past = np.vstack([past, np.array([usual_ma, burstiness], np.float32)])[-PAST_PERIODS:]


def _burst_height_ma(time_s: Seconds, peak_ma: Floats) -> float:
    """From the median to the 95th percentile, about the trend: a smooth wetting is no burst."""
    centred_s = time_s - time_s.mean()
    level = peak_ma - centred_s * (centred_s @ peak_ma) / (centred_s @ centred_s)
    return float(np.quantile(level, 0.95) - np.median(level))


def _flashover(
    time_s: Seconds, peak_ma: Floats, memory: Memory, limits: Thresholds
) -> Change | None:
    """A raised current that collapses. Raised is against the last minutes, or the last week."""
    if peak_ma.max() < max(limits.discharge_ma, COLLAPSE_RATIO * peak_ma.min()):
        return None
    outages = find_outages(time_s, peak_ma, zero_when_dead=False)
    if outages.flashover_s is not None:
        at = int(np.searchsorted(time_s, time_s[0] + outages.flashover_s))
    elif outages.cut_off:
        at = int(np.flatnonzero(~outages.dead)[-1]) + 1
    else:
        return None
    before_ma = peak_ma[max(0, at - RECENT_ROWS) : at]
    if len(time_s) - at < CONFIRMING_READINGS or before_ma.max() < limits.discharge_ma:
        return None
    if outages.flashover_s is None:
        quiet_ma = np.quantile(memory.past[:, 0], 0.05) if len(memory.past) else np.inf
        active = memory.held_s.keys() - {Sign.FLASHOVER}
        if not active and np.median(before_ma) < RAISED_RATIO * quiet_ma:
            return None
    finding = f"A current of up to {before_ma.max():.0f} mA peak collapsed, as in a flashover."
    return Change(Sign.FLASHOVER, float(time_s[at]), finding)
