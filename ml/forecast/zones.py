"""A zone's estimate, pooled from what its towers pass on.

Towers meet only here, so a zone of any size costs one pass over its towers.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import DRIFT_PER_DAY, SPELL_SD, Day, WashHistory
from ml.forecast.intervals import LogEstimate
from ml.forecast.readings import REPEATING_SHARE, EsddReading
from ml.forecast.rules import Rules
from ml.forecast.strings import StringCase, weigh
from ml.forecast.towers import TowerFit, fit_tower

MEMORY_DAYS = 730
"""A reference this much older than the latest no longer speaks for its neighbours."""
LEAST_TOWERS = 3
"""A zone postpones nothing on the word of fewer."""
COVERED_SHARE = 0.9
"""A tower that nobody has read may be as dirty as this share of the references, or all of a few."""


class BuildUp(NamedTuple):
    """A place's equilibrium ESDD as a logarithm, as known on `day`."""

    day: Day
    ln: float
    variance: float
    rain_gain: float


class ZoneReference(NamedTuple):
    """What one tower, or one monitoring station, passes on to its zone."""

    trusted: BuildUp | None = None
    untrusted: BuildUp | None = None
    doubted_on: Day | None = None
    surge_on: Day | None = None
    nsdd_mg_cm2: float | None = None
    is_tower: bool = True


def tower_reference(
    strings: Sequence[StringCase], fit: TowerFit | None, nsdd_mg_cm2: float | None = None
) -> ZoneReference | None:
    tracks = [
        (seen.trusted, seen.track(case.history))
        for case in strings
        for seen in case.evidence.unanswered
    ]
    trusted = None
    if fit:
        ln = max([fit.usual.ln, *(track.usual.ln for is_trusted, track in tracks if is_trusted)])
        trusted = BuildUp(fit.day, ln, fit.usual.variance, fit.rain_gain)
    untrusted = [
        BuildUp(t.day, *t.usual, t.rain_gain) for is_trusted, t in tracks if not is_trusted
    ]
    reference = ZoneReference(
        trusted,
        max(untrusted, key=_high, default=None),
        _highest(case.evidence.sign and case.evidence.sign.day for case in strings),
        _highest(case.evidence.surge_on for case in strings),
        nsdd_mg_cm2,
    )
    return None if reference == ZoneReference() else reference


def station_reference(
    readings: Sequence[EsddReading], history: WashHistory, rules: Rules, now: Day
) -> ZoneReference | None:
    """For readings that speak only for a zone, such as a pilot string's. They inform its build-up,
    but do not count among the towers that a postponement needs."""
    pilot = [StringCase(weigh(readings, history, rules, now), history, math.inf, WashCalendar())]
    reference = tower_reference(pilot, fit_tower(pilot, rules))
    return reference and reference._replace(is_tower=False)


class PooledBuildUp(NamedTuple):
    mean: BuildUp
    references: int
    dirtiest_ln: float


@dataclass(frozen=True, slots=True)
class ZonePool:
    trusted: PooledBuildUp | None = None
    untrusted: PooledBuildUp | None = None
    """Only shown, and ranked by: strings with nothing nearer stay on the calendar."""
    untrusted_high: float | None = None
    """The highest equilibrium ESDD that any untrusted reading allows an unread string."""
    covered_on: Day | None = None
    """The latest day since which `LEAST_TOWERS` towers all have trusted evidence.

    A smaller zone never has one, and needs none: once all its towers have evidence, each goes by
    its own."""
    doubted_on: Day | None = None
    surge_on: Day | None = None
    nsdd_mg_cm2: float | None = None
    """The highest of its references'."""

    def doubted(self, day: Day) -> "ZonePool":
        return replace(self, doubted_on=max(day, self.doubted_on or day))


NO_ZONE = ZonePool()


def pool(references: Collection[ZoneReference], rules: Rules) -> ZonePool:
    days = sorted(each.trusted.day for each in references if each.trusted and each.is_tower)
    untrusted = [each.untrusted for each in references if each.untrusted]
    apart = rules.tower_variance + rules.string_variance + SPELL_SD[1] ** 2
    return ZonePool(
        _pooled([each.trusted for each in references if each.trusted], rules),
        _pooled(untrusted, rules),
        _highest(_high(each, apart) for each in untrusted),
        days[-LEAST_TOWERS] if len(days) >= LEAST_TOWERS else None,
        _highest(each.doubted_on for each in references),
        _highest(each.surge_on for each in references),
        _highest(each.nsdd_mg_cm2 for each in references),
    )


def _pooled(found: Sequence[BuildUp], rules: Rules) -> PooledBuildUp | None:
    if not found:
        return None
    day = max(each.day for each in found)
    found = sorted(each for each in found if each.day >= day - MEMORY_DAYS)
    weights = [
        1 / (each.variance + rules.tower_variance + DRIFT_PER_DAY * (day - each.day))
        for each in found
    ]
    total, lns = sum(weights), [each.ln for each in found]
    mean = BuildUp(
        day,
        math.fsum(weight * ln for weight, ln in zip(weights, lns, strict=True)) / total,
        max(1 / total, REPEATING_SHARE * min(each.variance for each in found)),
        math.fsum(w * each.rain_gain for w, each in zip(weights, found, strict=True)) / total,
    )
    covered = min(math.ceil(COVERED_SHARE * (len(found) + 1)), len(found))
    return PooledBuildUp(mean, len(found), sorted(lns)[covered - 1])


def _high(build_up: BuildUp, more_variance: float = 0.0) -> float:
    return LogEstimate(build_up.ln, build_up.variance + more_variance).high


def _highest(values: Iterable[float | None]) -> float | None:
    return max(filter(None, values), default=None)
