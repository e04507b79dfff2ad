"""The deposit model's answer for one string: each source of evidence, as a track through time.

All trusted evidence, the string's own, its tower's and its zone's, makes one track. Each reading
that trusted evidence has not answered makes another.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from ml.forecast.deposit import Day, DepositTrack, WashHistory
from ml.forecast.intervals import Interval, LogEstimate, Z
from ml.forecast.readings import DailyReading
from ml.forecast.rules import Rules
from ml.forecast.strings import StringCase
from ml.forecast.towers import TowerFit
from ml.forecast.zones import NO_ZONE, BuildUp, PooledBuildUp, ZonePool

MOST_PULL_SD = 0.25
"""Clean neighbours lower what was read on a string or a tower by at most this many deviations."""
COVERING_SD = 1.0
"""A string that nobody has read is put at most this many deviations under a dirty neighbour."""
SURGE_VARIANCE = 0.5**2
"""After a storm was seen in the zone, on each tower that has not been read since."""


class EvidenceBasis(StrEnum):
    OWN = "own"
    TOWER = "tower"
    ZONE = "zone"


@dataclass(frozen=True, slots=True, eq=False)
class TowerCase:
    strings: Sequence[StringCase]
    fit: TowerFit | None
    zone: ZonePool = NO_ZONE
    taken_down: Sequence[StringCase] = ()
    """Replaced insulators. They speak for the tower, and are not judged."""

    @property
    def witnesses(self) -> list[StringCase]:
        return [*self.strings, *self.taken_down]


class EvidenceSource(NamedTuple):
    track: DepositTrack
    basis: EvidenceBasis
    trusted: bool
    day: Day
    references: int = 0
    """How many strings on the tower, or towers in the zone."""


class StringSources(NamedTuple):
    joint: EvidenceSource | None
    """All the trusted evidence together."""
    alone: Sequence[EvidenceSource]
    """Single readings, the string's own or its mates', which are acted on at their upper end."""
    zone_estimate: EvidenceSource | None
    """The zone's untrusted results, where there is no trusted evidence. They set no date."""

    @property
    def acting(self) -> list[EvidenceSource]:
        return [self.joint, *self.alone] if self.joint else list(self.alone)

    @property
    def shown(self) -> list[EvidenceSource]:
        """A neighbour's untrusted result is shown only for want of the string's own."""
        if not (acting := self.acting):
            return [self.zone_estimate] if self.zone_estimate else []
        if any(each.basis is EvidenceBasis.OWN for each in acting):
            return [each for each in acting if each.trusted or each.basis is EvidenceBasis.OWN]
        return acting

    def at(self, day: Day) -> Interval | None:
        """The worst that any of the shown sources makes of a day."""
        found = [each.track.at(day) for each in self.shown]
        return Interval(*map(max, zip(*found, strict=True))) if found else None


def sources_of(case: StringCase, tower: TowerCase, rules: Rules, now: Day) -> StringSources:
    own, history, zone = case.evidence, case.history, tower.zone
    joint = None
    if tower.fit:
        joint = _from_tower(case, tower, tower.fit, rules)
    elif zone.trusted:
        joint = _from_zone(zone.trusted, True, history, rules)
    if joint and zone.surge_on and (not tower.fit or tower.fit.day < int(zone.surge_on)):
        joint = _after_surge(joint, zone.surge_on)

    alone = [
        EvidenceSource(seen.track(history), EvidenceBasis.OWN, seen.trusted, seen.day)
        for seen in own.unanswered
    ]
    if not (own.estimate and rules.is_fresh(own.estimate.day, now)):
        alone += [
            _from_mate(seen, mate.history, history, rules)
            for mate in tower.witnesses
            if mate.evidence is not own
            for seen in mate.evidence.unanswered
        ]
    if joint or not zone.untrusted:
        return StringSources(joint, alone, None)
    return StringSources(None, alone, _from_zone(zone.untrusted, False, history, rules))


def worst_case(case: StringCase, sources: StringSources, zone: ZonePool, now: Day) -> float | None:
    """The highest upper end today. Only trusted evidence can lower it."""
    highs = [each.track.dry(now).high for each in sources.acting]
    if sources.zone_estimate and zone.untrusted_high:
        share = case.history.share(now)
        highs.append(zone.untrusted_high * share.mid * math.exp(Z * share.sd))
    return max(highs, default=None)


def _from_tower(case: StringCase, tower: TowerCase, fit: TowerFit, rules: Rules) -> EvidenceSource:
    own, history, pooled = case.evidence.estimate, case.history, tower.zone.trusted
    share = history.share(fit.day)
    level, usual, low_reach = fit.read.get(case.evidence, fit.unread)
    if not own:
        younger = max(share.spell_sd - fit.spell_sd, 0)  # It was washed later than those read.
        level = LogEstimate(level.ln, level.variance + share.sd**2 + younger**2)
    if pooled and pooled.references > 1:
        level, usual = (_pulled(each, fit, pooled, rules) for each in (level, usual))

    is_own = own and fit.day <= own.day + rules.fresh_days
    source = (EvidenceBasis.TOWER, fit.day, len(fit.read) - bool(own))
    if own and is_own:
        source = (EvidenceBasis.OWN, own.day, 0)
    # The least that it can be put at, whatever the neighbours say, and the evidence for that.
    floors = [(level.ln, source)]
    if own:
        expected = own.on(fit.day, history)
        least = expected.ln - MOST_PULL_SD * math.sqrt(expected.variance) - math.log(share.mid)
        floors.append((least, (EvidenceBasis.OWN, own.day, 0)))
    else:
        dirtiest = max(each.level.ln for each in fit.read.values())
        floors.append((dirtiest - COVERING_SD * math.sqrt(level.variance), source))
    if pooled and pooled.mean.day > fit.day + rules.fresh_days:
        floors.append((pooled.mean.ln, (EvidenceBasis.ZONE, pooled.mean.day, pooled.references)))
    ln, (basis, day, references) = max(floors, key=lambda floor: floor[0])
    # A string that stands above its usual course is taken to stay somewhat above it.
    usual = LogEstimate(max(usual.ln, ln - share.spell_sd), usual.variance)
    level = LogEstimate(ln, level.variance)
    track = DepositTrack(fit.day, level, usual, fit.rain_gain, history, low_reach)
    return EvidenceSource(track, basis, True, day, references)


def _pulled(found: LogEstimate, fit: TowerFit, pooled: PooledBuildUp, rules: Rules) -> LogEstimate:
    """Towards the zone's mean, by as much as the tower's own readings leave in doubt."""
    doubt = min(found.variance, fit.usual.variance)
    pull = doubt / (fit.usual.variance + rules.tower_variance)
    ln = found.ln + pull * (pooled.mean.ln - found.ln)
    return LogEstimate(
        max(ln, found.ln - MOST_PULL_SD * math.sqrt(found.variance)),
        min(found.variance - pull * doubt + pull**2 * pooled.mean.variance, found.variance),
    )


def _from_zone(
    pooled: PooledBuildUp, trusted: bool, history: WashHistory, rules: Rules
) -> EvidenceSource:
    mean = pooled.mean
    variance = mean.variance + rules.tower_variance
    ln = max(mean.ln, pooled.dirtiest_ln - COVERING_SD * math.sqrt(variance))
    track = _inferred(mean._replace(ln=ln, variance=variance), history, rules)
    return EvidenceSource(track, EvidenceBasis.ZONE, trusted, mean.day, pooled.references)


def _from_mate(
    seen: DailyReading, its_history: WashHistory, history: WashHistory, rules: Rules
) -> EvidenceSource:
    its = seen.track(its_history)
    track = _inferred(BuildUp(its.day, *its.usual, its.rain_gain), history, rules)
    return EvidenceSource(track, EvidenceBasis.TOWER, seen.trusted, seen.day, 1)


def _inferred(place: BuildUp, history: WashHistory, rules: Rules) -> DepositTrack:
    """The build-up of its tower, under this string's own washes."""
    usual = LogEstimate(place.ln, place.variance + rules.string_variance)
    share = history.share(place.day)
    level = LogEstimate(place.ln, usual.variance + share.spell_sd**2 + share.sd**2)
    return DepositTrack(place.day, level, usual, place.rain_gain, history)


def _after_surge(joint: EvidenceSource, surge_on: Day) -> EvidenceSource:
    track = joint.track
    if track.history.washed_since(surge_on):
        return joint
    level = LogEstimate(track.level.ln, track.level.variance + SURGE_VARIANCE)
    return joint._replace(track=replace(track, level=level))
