"""What reference strings say about the others on their tower or in their zone."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ml.forecast.bands import Band, Guess, Z
from ml.forecast.deposit import Day, Track, Upkeep
from ml.forecast.fusion import SHARED_VARIANCE, Climate, Own

MEMORY_DAYS = 730
"""A reference this much older than the latest no longer speaks for its neighbours."""
LEAST_TOWERS = 3
"""A zone postpones nothing on the word of fewer."""
COVERED_SHARE = 0.9
"""A pool's upper end is at least that of this share of its references, and of all of a few."""


class Reference(NamedTuple):
    """What one string passes on."""

    trusted: Climate | None
    provisional: Climate | None
    doubted_on: Day | None
    nsdd_mg_cm2: float | None = None


def reference_of(own: Own, nsdd_mg_cm2: float | None = None) -> Reference | None:
    provisional = max((hint.climate for hint in own.hints), key=lambda c: c.net.high, default=None)
    doubted_on = own.doubt.day if own.doubt else None
    reference = Reference(own.climate, provisional, doubted_on, nsdd_mg_cm2)
    return reference if any(reference) else None


@dataclass(frozen=True, slots=True)
class Pool:
    """Several references as they bear on a string that is not one of them."""

    day: Day
    count: int
    net: Band
    gross: Band

    def track(self, upkeep: Upkeep) -> Track:
        """The pool's climate, under this string's own washes."""
        share, (low, mid, high) = upkeep.dry_share(self.day), self.net
        down, up = (
            math.exp(math.hypot(math.log(ours), math.log(washes)))
            for ours, washes in (
                (mid / low, share.mid / share.low),
                (high / mid, share.high / share.mid),
            )
        )
        mid *= share.mid
        return Track.starting(self.day, Band(mid / down, mid, mid * up), self.gross, upkeep)

    def informs(self, own: Guess) -> Band:
        """A string's settled level from its own history and its neighbours'.

        Clean neighbours narrow it, but cannot bring its upper end down to its own estimate.
        """
        fused = own.fused(Guess(math.log(self.gross.mid), max(own.variance, NEIGHBOUR_VARIANCE)))
        return fused.band._replace(high=max(fused.high, math.exp(own.ln + math.sqrt(own.variance))))


NEIGHBOUR_VARIANCE = 0.5**2
"""Neighbours are one more opinion on a string that has a history of its own, never a strong one."""


def pool(climates: Iterable[Climate | None], spread_pct: float) -> Pool | None:
    """`spread_pct` is how far neighbours are expected to differ."""
    known = sorted(filter(None, climates))
    if not known:
        return None
    day, variance = known[-1].day, (spread_pct / 100) ** 2
    aged = [each.aged(day) for each in known if each.day >= day - MEMORY_DAYS]
    net, gross = [each.net for each in aged], [each.gross for each in aged]
    return Pool(day, len(aged), _pooled(net, variance), _pooled(gross, variance))


def _pooled(guesses: Sequence[Guess], between: float) -> Band:
    weights = [1 / (each.variance + between) for each in guesses]
    total = sum(weights)
    ln = sum(weight * each.ln for weight, each in zip(weights, guesses, strict=True)) / total
    least = min(each.variance for each in guesses)
    variance = between + max(1 / total - between / len(guesses), SHARED_VARIANCE * least)
    reach = Z * math.sqrt(variance)
    # References that differ by more than was expected widen the band.
    ends = [each.band for each in guesses]
    at = math.ceil(COVERED_SHARE * (len(guesses) + 1)) - 1
    at = min(at, len(guesses) - 1)
    low = sorted((band.low for band in ends), reverse=True)[at]
    high = sorted(band.high for band in ends)[at]
    return Band(min(math.exp(ln - reach), low), math.exp(ln), max(math.exp(ln + reach), high))


@dataclass(frozen=True, slots=True)
class Zone:
    trusted: Pool | None = None
    provisional: Pool | None = None
    """Only shown, and ranked by: strings with nothing nearer stay on the calendar."""
    doubted_on: Day | None = None
    covered_on: Day | None = None
    """The latest day since which `LEAST_TOWERS` towers all have trusted evidence.

    A smaller zone never has one, and needs none: once all its towers have evidence, each goes by
    its own."""
    nsdd_mg_cm2: float | None = None
    """The highest of its references'."""

    def doubted(self, day: Day) -> "Zone":
        return replace(self, doubted_on=max(day, self.doubted_on or day))


def zone_of(towers: Collection[Sequence[Reference]], spread_pct: float) -> Zone:
    """From each tower's references."""
    references = [each for tower in towers for each in tower]
    dated = ([each.trusted.day for each in tower if each.trusted] for tower in towers)
    latest = sorted(max(days) for days in dated if days)
    return Zone(
        pool((each.trusted for each in references), spread_pct),
        pool((each.provisional for each in references), spread_pct),
        max(filter(None, (each.doubted_on for each in references)), default=None),
        latest[-LEAST_TOWERS] if len(latest) >= LEAST_TOWERS else None,
        max(filter(None, (each.nsdd_mg_cm2 for each in references)), default=None),
    )
