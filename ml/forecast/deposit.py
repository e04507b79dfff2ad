"""How a deposit builds up, what rain and washes take off it, and how sure a prediction is.

It closes on an equilibrium ESDD S at a pace set by `settle_days`: dE/dt = (S − E) / τ. So a deposit
is S times a share that depends only on the string's washes, and every reading is a reading of S.
Rain lowers the estimate and the lower end. It never touches the upper end or a due date, since it
may have missed the tower.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ml.forecast.intervals import Interval, LogEstimate, Z
from ml.forecast.rules import Rules

Day = float

LEFT_BY_A_WASH = Interval(0.15, 0.3, 0.5)
"""A jet wash removes 50 to 85% of a hard deposit."""
LEFT_BY_REPLACING = 0.02
"""New insulators are clean, but an estimate needs a logarithm."""
UNKNOWN_SHARE = Interval(0.4, 0.65, 1.0)
"""Before its first wash on record, a string may have been anywhere in a washing cycle."""
WASH_VARIANCE, UNKNOWN_VARIANCE = LEFT_BY_A_WASH.variance, UNKNOWN_SHARE.variance
DRIFT_PER_DAY = 0.15**2 / 365
"""The variance that a day adds to the logarithm of anything known."""
SPELL_SD, SPELL_DAYS = (0.1, 0.28), 60
"""Wind and season move a deposit off its usual course for about this long: an old one by the first
deviation, since it has averaged many spells, and a new one by the second."""
HEADROOM = 1.25
"""However settled a deposit looks, it is left this much room to grow."""
MOST_RAIN_MM = 100.0
"""More in a day cleans no further: the undersides are sheltered."""
DRY_SPELL_DAYS, DRY_SPELL_SHARE = 30, 0.2
"""A dry spell has less than this share of the usual cleaning rain, over these days."""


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
        """The rain's summed loss, and an unwashed deposit as a share of its equilibrium."""
        if not (count := bisect_right(self._days, day)):
            return 0.0, 1.0
        loss, share = self._after[count - 1]
        return loss, 1 - (1 - share) * math.exp((self._days[count - 1] - day) / self.settle_days)

    def is_dry_spell(self, day: Day) -> bool:
        """Whether the last weeks have had far less cleaning rain than is usual here."""
        if not self._days or (record_days := day - self._days[0]) < 3 * DRY_SPELL_DAYS:
            return False
        loss = self._state(day)[0]
        lately = loss - self._state(day - DRY_SPELL_DAYS)[0]
        return lately / DRY_SPELL_DAYS < DRY_SPELL_SHARE * loss / record_days

    def unwashed_share(self, day: Day) -> float:
        return self._state(day)[1]

    def grown(self, esdd: float, equilibrium: float, start: Day, end: Day) -> float:
        (loss, share), (end_loss, end_share) = self._state(start), self._state(end)
        fading = math.exp((start - end) / self.settle_days + loss - end_loss)
        return equilibrium * end_share + (esdd - equilibrium * share) * fading


class DepositShare(NamedTuple):
    """How far towards its equilibrium the washes have let a deposit get, if no rain fell."""

    mid: float
    sd: float
    """Of its logarithm, from not knowing how well the last wash went."""
    washes: int

    @property
    def spell_sd(self) -> float:
        return max(SPELL_SD[0], SPELL_SD[1] * (1 - self.mid))


class WashHistory:
    """What has cleaned one string. Strings that were washed together can share one."""

    def __init__(self, washes: Iterable[Day], rain: Rain, replacements: Iterable[Day] = ()) -> None:
        """Each replacement is among the washes too."""
        self.replacements = sorted(replacements)
        self.washes, self.rain, self.settle_days = sorted(washes), rain, rain.settle_days
        self.last_wash = self.washes[-1] if self.washes else None
        self._left: list[float] = []
        for count, wash in enumerate(self.washes):
            self._left.append(self._left_by(wash) * self._share(wash, count).mid)

    def _left_by(self, wash: Day) -> float:
        return LEFT_BY_REPLACING if wash in self.replacements else LEFT_BY_A_WASH.mid

    def washed_between(self, start: Day, end: Day) -> list[Day]:
        """A reading at the very time of a wash is taken to follow it, and so stands."""
        return self.washes[bisect_right(self.washes, start) : bisect_right(self.washes, end)]

    def washed_since(self, day: Day) -> bool:
        return self.last_wash is not None and self.last_wash > day

    def until(self, day: Day) -> "WashHistory":
        replacements = (each for each in self.replacements if each <= day)
        return WashHistory(self.washed_between(0, day), self.rain, replacements)

    def share(self, day: Day) -> DepositShare:
        return self._share(day, bisect_right(self.washes, day))

    def _share(self, day: Day, count: int) -> DepositShare:
        if not count:
            return DepositShare(UNKNOWN_SHARE.mid, math.sqrt(UNKNOWN_VARIANCE), 0)
        fading = math.exp((self.washes[count - 1] - day) / self.settle_days)
        residue = self._left[count - 1] * fading
        mid = residue + 1 - fading
        sd = math.sqrt(WASH_VARIANCE + UNKNOWN_VARIANCE * (count == 1))
        return DepositShare(mid, sd * residue / mid, count)

    def rain_gain(self, day: Day) -> float:
        """How much higher, as a logarithm, the deposit would stand if no rain had fallen."""
        first = min([day, *self.washes[:1]])
        wet = UNKNOWN_SHARE.mid * self.rain.unwashed_share(first)
        if self.washes and first == self.washes[0]:
            wet = self.wet(wet * self._left_by(first) ** self.washes.count(first), 1, first, day)
        return max(math.log(self.share(day).mid / wet), 0)

    def carry(self, start: Day, end: Day) -> tuple[float, float]:
        """With no rain: the part of a deposit that is kept, and the share of equilibrium gained."""
        kept, gained = 1.0, 0.0
        for wash in self.washed_between(start, end):
            fading, left = math.exp((start - wash) / self.settle_days), self._left_by(wash)
            kept, gained, start = left * kept * fading, left * (1 - (1 - gained) * fading), wash
        fading = math.exp((start - end) / self.settle_days)
        return kept * fading, 1 - (1 - gained) * fading

    def share_from(self, start: Day, end: Day) -> float:
        """The share at `end` of a string that was read at `start`. It differs from `share` only
        where no wash was on record by then, since the reading fixes where the string stood."""
        kept, gained = self.carry(start, end)
        return kept * self.share(start).mid + gained

    def wet(self, esdd: float, equilibrium: float, start: Day, end: Day) -> float:
        for wash in self.washed_between(start, end):
            esdd = self._left_by(wash) * self.rain.grown(esdd, equilibrium, start, wash)
            start = wash
        return self.rain.grown(esdd, equilibrium, start, end)


class Stretch(NamedTuple):
    """A deposit's course from `start`, with no wash or rain. Each field is a number, or an array
    that holds one for each of many strings."""

    start: Any
    esdd: Any
    equilibrium: Any
    seen_share: Any
    """The share of equilibrium that was already on the string when the evidence was taken."""
    new_share: Any
    seen_variance: Any
    new_variance: Any
    wash_variance: Any
    drift: Any

    def after(self, days: Any, fading: Any) -> tuple[Any, Any]:
        """The median, and the variance of its logarithm. `fading` is exp(−days / τ)."""
        seen = self.seen_share * fading
        share = seen + 1 - (1 - self.new_share) * fading
        residue = (self.seen_share + self.new_share) * fading / share
        return (
            self.equilibrium + (self.esdd - self.equilibrium) * fading,
            self.new_variance
            + (self.seen_variance - self.new_variance) * seen / share
            + self.wash_variance * residue * residue
            + self.drift
            + DRIFT_PER_DAY * days,
        )


@dataclass(frozen=True, eq=False)
class DepositTrack:
    """What is known of one string's deposit on `day`, which predicts it on any later day."""

    day: Day
    level: LogEstimate
    """The equilibrium ESDD that the deposit of that day points to."""
    usual: LogEstimate
    """The equilibrium ESDD that it heads for in the long run, with the rain that it has had."""
    rain_gain: float
    history: WashHistory
    low_reach: float = 0.0
    """How much further the interval reaches down than up, as a logarithm."""

    @cached_property
    def share(self) -> DepositShare:
        return self.history.share(self.day)

    @cached_property
    def esdd(self) -> float:
        return math.exp(self.level.ln) * self.share.mid

    @cached_property
    def equilibrium(self) -> float:
        return max(math.exp(self.usual.ln), HEADROOM * self.esdd)

    @property
    def drought_equilibrium(self) -> float:
        return max(math.exp(self.usual.ln + self.rain_gain), self.equilibrium)

    @property
    def without_rain(self) -> "DepositTrack":
        return replace(self, rain_gain=0.0)

    @cached_property
    def ahead(self) -> Stretch:
        """From the last wash or the evidence, whichever is later."""
        return self._stretch(self.history.last_wash or self.day)

    def _stretch(self, wash: Day) -> Stretch:
        start = max(wash, self.day)
        kept, gained = self.history.carry(self.day, start)
        drought = (self.rain_gain / Z) ** 2  # The rain that it has had may not come again.
        return Stretch(
            start,
            kept * self.esdd + gained * self.equilibrium,
            self.equilibrium,
            kept * self.share.mid,
            gained,
            self.level.variance,
            max(self.usual.variance + self.share.spell_sd**2, self.level.variance) + drought,
            WASH_VARIANCE * (start > self.day),
            DRIFT_PER_DAY * (start - self.day),
        )

    def dry(self, day: Day) -> LogEstimate:
        """The ESDD, with no credit for rain since the evidence. Decisions rest on this."""
        stretch = self.ahead
        if day < stretch.start:
            stretch = self._stretch(max(self.history.washed_between(0, day), default=self.day))
        days = max(day - stretch.start, 0)
        esdd, variance = stretch.after(days, math.exp(-days / self.history.settle_days))
        return LogEstimate(math.log(esdd), variance)

    def at(self, day: Day) -> Interval:
        dry = self.dry(day)
        mid = self.history.wet(self.esdd, self.drought_equilibrium, self.day, max(day, self.day))
        mid = min(mid, math.exp(dry.ln))
        down = Z * math.sqrt(dry.variance) + self.low_reach
        return Interval(mid * math.exp(-down), mid, dry.high)
