"""Evidence as the forecast takes it, and where it disagrees with itself."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ml.assessment import Hazard
from ml.forecast.bands import Band
from ml.forecast.deposit import Day, Upkeep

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
    hazard: Hazard | None = None


@dataclass(frozen=True, slots=True)
class Sitting:
    """One instrument's readings of a string on one day. They count once, as the dirtiest."""

    day: Day
    last_day: Day
    instrument: str
    trusted: bool
    band: Band
    upper_bound_only: bool

    @property
    def variance(self) -> float:
        return UPPER_BOUND_VARIANCE if self.upper_bound_only else self.band.variance


def sittings_of(readings: Iterable[Reading], upkeep: Upkeep) -> list[Sitting]:
    """In time order, whatever order the readings came in. A wash splits a day in two."""
    found: dict[tuple[int, int, str, bool], Sitting] = {}
    for reading in readings:
        if (band := reading.band) is None:
            continue
        day, bound = reading.day, reading.upper_bound_only
        key = (int(day), len(upkeep.washed_between(0, day)), reading.instrument, reading.trusted)
        if (same := found.get(key)) is None:
            found[key] = Sitting(day, day, reading.instrument, reading.trusted, band, bound)
        else:
            found[key] = replace(
                same,
                day=min(day, same.day),
                last_day=max(day, same.last_day),
                band=band.worse(same.band),
                upper_bound_only=bound and same.upper_bound_only,
            )
    return sorted(found.values(), key=lambda each: (each.day, each.instrument, each.trusted))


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
