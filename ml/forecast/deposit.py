"""How a deposit builds up, and what rain and washes take off it.

It closes on a settled level S at a pace set by `settle_days`: dE/dt = (S − E) / τ. Rain lowers the
estimate and the lower end. It never touches the upper end, since it may have missed the tower.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ml.forecast.bands import Band
from ml.forecast.rules import Rules

Day = float

LEFT_BY_A_WASH = Band(0.15, 0.3, 0.5)
"""A jet wash removes 50 to 85% of a hard deposit."""
HEADROOM = 1.25
"""However settled a deposit looks, its upper end is left this much room to grow."""
MOST_RAIN_MM = 100.0
"""More in a day cleans no further: the undersides are sheltered."""
HORIZON_DAYS = 3650


class Rain:
    """One station's cleaning rain, summed so that any span costs one step."""

    def __init__(self, rules: Rules, daily_mm: Mapping[int, float] | None = None) -> None:
        self.settle_days = rules.settle_days
        self._days: list[Day] = []
        self._after: list[tuple[float, float]] = []
        for day, fall_mm in sorted((daily_mm or {}).items()):
            self.add(rules, day, fall_mm)

    def add(self, rules: Rules, day: int, fall_mm: float) -> None:
        """Days come in order. A day's rain counts at its end, so that day's readings stand."""
        if (cleaning_mm := min(fall_mm, MOST_RAIN_MM) - rules.rain_threshold_mm) > 0:
            kept = (1 - rules.rain_cleaning_pct / 100) ** (cleaning_mm / 10)
            loss, share = self._state(day + 1)
            self._days.append(day + 1)
            self._after.append((loss - math.log(kept), share * kept))

    def _state(self, day: Day) -> tuple[float, float]:
        """The rain's summed loss, and an unwashed deposit as a share of its settled level."""
        if not (count := bisect_right(self._days, day)):
            return 0.0, 1.0
        loss, share = self._after[count - 1]
        return loss, 1 - (1 - share) * math.exp((self._days[count - 1] - day) / self.settle_days)

    def unwashed_share(self, day: Day) -> float:
        return self._state(day)[1]

    def grown(self, esdd: float, settled: float, start: Day, end: Day) -> float:
        (loss, share), (end_loss, end_share) = self._state(start), self._state(end)
        fading = math.exp((start - end) / self.settle_days + loss - end_loss)
        return settled * end_share + (esdd - settled * share) * fading


@dataclass(frozen=True, slots=True)
class Upkeep:
    """What has cleaned one string."""

    washes: Sequence[Day]
    """In order."""
    rain: Rain

    def washed_between(self, start: Day, end: Day) -> Sequence[Day]:
        """A reading at the very time of a wash is taken to follow it, and so stands."""
        return self.washes[bisect_right(self.washes, start) : bisect_right(self.washes, end)]

    def washed_since(self, day: Day) -> bool:
        return bool(self.washes) and self.washes[-1] > day

    def dry(self, esdd: float, settled: float, left: float, start: Day, end: Day) -> float:
        """Carried forward as if no rain fell. Each wash leaves the share `left`."""
        settle_days = self.rain.settle_days
        for wash in self.washed_between(start, end):
            esdd = left * (settled + (esdd - settled) * math.exp((start - wash) / settle_days))
            start = wash
        return settled + (esdd - settled) * math.exp((start - end) / settle_days)

    def wet(self, esdd: float, settled: float, left: float, start: Day, end: Day) -> float:
        for wash in self.washed_between(start, end):
            esdd, start = left * self.rain.grown(esdd, settled, start, wash), wash
        return self.rain.grown(esdd, settled, start, end)

    def dry_share(self, day: Day) -> Band:
        """How far towards its settled level the washes have let the deposit get."""
        if not self.washes or day < self.washes[0]:
            return UNKNOWN_SHARE
        first = self.washes[0]
        ends = zip(UNKNOWN_SHARE, LEFT_BY_A_WASH, strict=True)
        return Band(*(self.dry(share * left, 1, left, first, day) for share, left in ends))

    def wet_share(self, day: Day) -> float:
        if not self.washes or day < self.washes[0]:
            return UNKNOWN_SHARE.mid * self.rain.unwashed_share(day)
        first, left = self.washes[0], LEFT_BY_A_WASH.mid
        return self.wet(
            UNKNOWN_SHARE.mid * self.rain.unwashed_share(first) * left, 1, left, first, day
        )


UNKNOWN_SHARE = Band(0.4, 0.65, 1.0)
"""Before its first wash on record, a string may have been anywhere in a washing cycle."""


@dataclass(frozen=True, slots=True)
class Track:
    """A band on one day, and the levels that its three parts head for."""

    day: Day
    band: Band
    settled: Band
    upkeep: Upkeep

    @classmethod
    def starting(cls, day: Day, band: Band, settled: Band, upkeep: Upkeep) -> Self:
        """Between washes the upper end only rises and the lower only falls, so the band widens."""
        high = max(settled.high, HEADROOM * band.high)
        heading = Band(min(settled.low, band.low), min(max(settled.mid, band.mid), high), high)
        return cls(day, band, heading, upkeep)

    def high_at(self, day: Day) -> float:
        start, left = self.day, LEFT_BY_A_WASH.high
        return self.upkeep.dry(self.band.high, self.settled.high, left, start, max(day, start))

    def at(self, day: Day) -> Band:
        start, end, wet = self.day, max(day, self.day), self.upkeep.wet
        high = self.high_at(end)
        mid = min(wet(self.band.mid, self.settled.mid, LEFT_BY_A_WASH.mid, start, end), high)
        low = min(wet(self.band.low, self.settled.low, LEFT_BY_A_WASH.low, start, end), mid)
        return Band(low, mid, high)

    def reaches(self, limit: float) -> Day | None:
        """When the upper end first stands at the limit, since the last wash."""
        start = max([self.day, *self.upkeep.washes[-1:]])
        high, settled = self.high_at(start), self.settled.high
        if high >= limit:
            return start
        if settled <= limit:
            return None
        days = self.upkeep.rain.settle_days * math.log((settled - high) / (settled - limit))
        return start + days if days < HORIZON_DAYS else None
