"""Evidence as the forecast takes it, and where it disagrees with itself."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ml.forecast.bands import Band
from ml.forecast.deposit import Day, Upkeep
from ml.grading.assessment import HazardKind

CONFLICT_DAYS = 30
"""Readings further apart than this may differ upwards by any amount: a storm can do that."""
UPPER_BOUND_VARIANCE = 0.3**2


@dataclass(frozen=True, slots=True)
class Reading:
    """A recording or a swab. An inconclusive recording has no band."""

    day: Day
    instrument: str
    trusted: bool = False
    band: Band | None = None
    upper_bound_only: bool = False
    saturated: bool = False
    hazard: HazardKind | None = None
    unread: bool = False
    """It has no current result. Any band is what it seemed to show."""


@dataclass(frozen=True, slots=True)
class Sitting:
    """One instrument's readings of a string on one day. They count once, as the dirtiest."""

    day: Day
    last_day: Day
    instrument: str
    trusted: bool
    band: Band
    variance: float


def sittings_of(readings: Iterable[Reading], upkeep: Upkeep) -> list[Sitting]:
    """In time order, whatever order the readings came in. A wash splits a day in two."""
    groups = defaultdict(list)
    for each in readings:
        if each.band:
            washes = len(upkeep.washed_between(0, each.day))
            groups[int(each.day), washes, each.instrument, each.trusted].append(each)
    found = map(_sitting, groups.values())
    return sorted(found, key=lambda each: (each.day, each.instrument, each.trusted))


def _sitting(readings: Sequence[Reading]) -> Sitting:
    """As wide as the widest of them, so that its weight does not depend on which is dirtiest."""
    bands, days = [each.band for each in readings if each.band], [each.day for each in readings]
    low, mid, _ = map(max, zip(*bands, strict=True))
    band = Band(low, mid, max(each.high * (mid / each.mid) for each in bands))
    bounded = any(each.upper_bound_only for each in readings)
    variance = max(band.variance, UPPER_BOUND_VARIANCE * bounded)
    return Sitting(
        min(days), max(days), readings[0].instrument, readings[0].trusted, band, variance
    )


@dataclass(frozen=True, slots=True)
class Conflict:
    worse: Sitting
    cleaner: Sitting


def conflicts(sittings: Sequence[Sitting], upkeep: Upkeep) -> list[Conflict]:
    """Pairs since the last wash whose intervals cannot both hold the truth.

    A sitting has had its say once trusted evidence follows it by `CONFLICT_DAYS`: one sitting
    does that to an untrusted one, and it takes two days' to outweigh a trusted one.
    """
    trusted_days = sorted({int(each.day) for each in sittings if each.trusted})
    latest, before = ([0, 0, *trusted_days][at] for at in (-1, -2))
    current = [
        each
        for each in sittings
        if not upkeep.washed_since(each.day)
        and (each.day >= latest - CONFLICT_DAYS or (each.trusted and each.day >= before))
    ]
    found = []
    for count, later in enumerate(current):
        for earlier in current[:count]:
            days = later.day - earlier.day
            if later.band.low > earlier.band.high:
                allowed = earlier.band.high * (1 + days / CONFLICT_DAYS)
                if days <= CONFLICT_DAYS and later.band.low > allowed:
                    found.append(Conflict(later, earlier))
            elif earlier.band.low > later.band.high:
                # Salt does not leave by itself, and a station's rain is no proof that it did.
                least = earlier.band.low * math.exp(-days / upkeep.rain.settle_days)
                if least > later.band.high:
                    found.append(Conflict(earlier, later))
    return found
