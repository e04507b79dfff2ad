"""Which evidence bears on a string: its own, then its tower's, then its zone's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ml.forecast.deposit import Day, Track, Upkeep
from ml.forecast.fusion import Estimate, Lapse, Own, is_worse
from ml.forecast.neighbours import Pool, Zone, pool
from ml.forecast.rules import Rules


class Basis(StrEnum):
    OWN = "own"
    TOWER = "tower"
    ZONE = "zone"


@dataclass(frozen=True, slots=True)
class Ground:
    track: Track
    basis: Basis
    trusted: bool
    references: int = 0
    covered_on: Day | None = None
    """For a zone, whose evidence is only as fresh as that of its third most recent tower."""

    @property
    def day(self) -> Day:
        return self.covered_on or self.track.day


@dataclass(frozen=True, slots=True)
class Grounds:
    acting: Sequence[Ground] = ()
    """Each can make the string due."""
    fallback: Ground | None = None
    """The zone's fresh evidence, where nearer trusted evidence has gone stale."""
    hearsay: Ground | None = None
    """The zone's provisional results."""
    fresh: Ground | None = None
    """The nearest trusted evidence that is recent enough to postpone a wash."""
    lapse: Lapse | None = None
    lapse_basis: Basis = Basis.OWN

    @property
    def shown(self) -> Sequence[Ground]:
        """A neighbour's provisional result is shown only for want of the string's own."""
        if not self.acting:
            return [self.hearsay] if self.hearsay else []
        if any(each.basis is Basis.OWN for each in self.acting):
            return [each for each in self.acting if each.trusted or each.basis is Basis.OWN]
        return self.acting


def grounds_of(
    own: Own, mates: Sequence[Own], zone: Zone, upkeep: Upkeep, rules: Rules, now: Day
) -> Grounds:
    """Trusted evidence is sought outwards until some of it is fresh."""
    tower = pool((mate.climate for mate in mates), rules.tower_spread_pct)
    trusted = [_own_ground(own.fused, tower or zone.trusted, upkeep)] if own.fused else []

    def is_fresh(ground: Ground) -> bool:
        return int(now) <= int(ground.day) + rules.fresh_days

    def inferred(references: Pool, basis: Basis, trust: bool) -> Ground:
        return Ground(references.track(upkeep), basis, trust, references.count)

    stands_alone = any(map(is_fresh, trusted))
    if tower and not stands_alone:
        trusted.append(inferred(tower, Basis.TOWER, True))
    fallback, fresh = None, next(filter(is_fresh, trusted), None)
    if zone.trusted and not fresh:
        from_zone = inferred(zone.trusted, Basis.ZONE, True)
        is_recent = is_fresh(from_zone)
        if zone.covered_on and is_fresh(covered := replace(from_zone, covered_on=zone.covered_on)):
            fresh = covered
        if trusted:
            fallback = from_zone if is_recent else None
        else:
            trusted.append(from_zone)

    hints = [Ground(hint.track(upkeep), Basis.OWN, False) for hint in own.hints]
    for hint in (hint for mate in mates for hint in mate.hints if not stands_alone):
        if passed_on := pool([hint.climate], rules.tower_spread_pct):
            hints.append(inferred(passed_on, Basis.TOWER, False))
    lapse, where = _lapse(own, mates, zone, fresh, rules, now) if fresh else (None, Basis.OWN)
    return Grounds(
        [*trusted, *hints],
        fallback,
        inferred(zone.provisional, Basis.ZONE, False) if zone.provisional else None,
        fresh,
        lapse,
        where,
    )


def _own_ground(fused: Estimate, neighbours: Pool | None, upkeep: Upkeep) -> Ground:
    gross = fused.climate.gross
    settled = neighbours.informs(gross) if neighbours else gross.band
    return Ground(Track.starting(fused.day, fused.band, settled, upkeep), Basis.OWN, True)


def _lapse(
    own: Own, mates: Sequence[Own], zone: Zone, fresh: Ground, rules: Rules, now: Day
) -> tuple[Lapse | None, Basis]:
    """What stops the fresh evidence from postponing this string's wash, and where it was seen."""
    upkeep, recent = fresh.track.upkeep, now - rules.fresh_days - 1
    if own.doubt and (own.doubt.day > recent or not upkeep.washed_since(own.doubt.day)):
        return own.doubt.lapse, Basis.OWN
    inherits = fresh.basis is not Basis.OWN
    if inherits and any(is_worse(hint.band, fresh.track.at(hint.day)) for hint in own.hints):
        return Lapse.WORSE, Basis.OWN
    for mate in mates:
        if mate.doubt and (mate.hazard or mate.doubt.day > (recent if inherits else fresh.day)):
            return mate.doubt.lapse, Basis.TOWER
    if fresh.basis is Basis.ZONE and zone.doubted_on and zone.doubted_on > recent:
        return Lapse.WORSE, Basis.ZONE
    if own.unread_on and (own.unread_on > recent or not upkeep.washed_since(own.unread_on)):
        return Lapse.UNREAD, Basis.OWN
    if inherits and any(mate.unread_on and mate.unread_on > recent for mate in mates):
        return Lapse.UNREAD, Basis.TOWER
    return None, Basis.OWN
