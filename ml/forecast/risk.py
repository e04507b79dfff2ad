"""The price of risk: how likely to be over its limit a string may be before it is washed.

Washing a day earlier costs more, in washes a year, on a string that dirties fast, and a slow string
that passes its limit stays over it for months. So the chance that is accepted falls as the days
since the last wash grow. Those days say how fast the string dirties without depending on any
reading, so a dirtier reading cannot earn a string a higher chance.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.forecast.deposit import LEFT_BY_A_WASH, DepositTrack, Stretch
from ml.forecast.intervals import Z
from ml.forecast.rules import Rules

Floats = NDArray[np.float64]

CHANCE_RANGE = (0.005, 1 / 3)
USUAL_CHANCE, USUAL_CYCLE_DAYS, CYCLE_EXPONENT = 0.23, 100, 0.25
"""At a price of 1. The chance goes as the days to the minus this exponent."""
UNKNOWN_CYCLE_DAYS = 365
HORIZON_DAYS = 4096
WITHSTAND_DEVIATIONS, FLASHOVER_SCATTER = 2.5, 0.08
"""A string withstands a voltage this many deviations, of this share each, under its U50."""

_DEVIATIONS = np.linspace(5, -5, 1001)
_CHANCES = np.array([NormalDist().cdf(-each) for each in _DEVIATIONS])


def accepted_chance(days_since_wash: ArrayLike, rules: Rules) -> Floats:
    chance = USUAL_CHANCE * (USUAL_CYCLE_DAYS / np.maximum(days_since_wash, 1)) ** CYCLE_EXPONENT
    chance = chance / rules.risk_price
    capped: Floats = np.minimum(np.maximum(chance, CHANCE_RANGE[0]), CHANCE_RANGE[1])
    return capped


def deviations(chance: ArrayLike) -> Floats:
    """How many standard deviations under its limit a string is, at this chance of being over."""
    return np.asarray(np.interp(np.asarray(chance, float), _CHANCES, _DEVIATIONS))


def margin(days_since_wash: float, rules: Rules) -> float:
    """The `deviations` at the `accepted_chance`, for one string."""
    return _margins(rules)[min(max(int(days_since_wash), 0), HORIZON_DAYS - 1)]


@lru_cache(maxsize=8)
def _margins(rules: Rules) -> list[float]:
    return list(deviations(accepted_chance(np.arange(HORIZON_DAYS), rules)).tolist())


def washes_for_a_day_over(days_since_wash: float, rules: Rules) -> float:
    """The price that the accepted chance implies: waiting a day saves a day's share of a wash."""
    days = max(days_since_wash, 1)
    chance = USUAL_CHANCE * math.pow(USUAL_CYCLE_DAYS / days, CYCLE_EXPONENT) / rules.risk_price
    return 1 / (chance * days)


class LimitDays(NamedTuple):
    """The first days since the last wash on which a track is too near its limit. None for never."""

    upper_end: float | None
    """The upper end of its interval is at the limit."""
    priced: float | None
    """The chance of being over is the one that the price of risk accepts."""
    latest: float | None
    """The chance of being over is one in three."""


def limit_days(
    tracks: Sequence[DepositTrack], limits_mg_cm2: Sequence[float], rules: Rules
) -> list[LimitDays]:
    if not tracks:
        return []
    ahead, limits = Stretch(*np.array([t.ahead for t in tracks]).T), np.array(limits_mg_cm2)
    washed = np.array([t.history.last_wash or t.day - UNKNOWN_CYCLE_DAYS for t in tracks])
    margins = np.full((3, len(tracks)), Z)
    margins[2] = deviations(CHANCE_RANGE[1])

    def is_too_near(days: Floats) -> NDArray[np.bool_]:
        esdd, variance = ahead.after(days, np.exp(-days / rules.settle_days))
        margins[1] = deviations(accepted_chance(ahead.start + days[1] - washed, rules))
        return np.asarray(esdd * np.exp(margins * np.sqrt(variance)) >= limits)

    # Whole days, so that a wash falls due on the last day that begins under the bound.
    first = np.floor(ahead.start)
    days = _first_day(lambda days: is_too_near(days + 1 + first - ahead.start), margins.shape)
    found = (first + days).T.tolist()
    return [LimitDays(*(day if day < math.inf else None for day in each)) for each in found]


def _first_day(holds: Callable[[Floats], NDArray[np.bool_]], shape: tuple[int, ...]) -> Floats:
    """By bisection, the fewest whole days until something holds; infinite past the horizon."""
    days, step = np.zeros(shape), HORIZON_DAYS // 2
    while step:
        days += step * ~holds(days + step - 1)
        step //= 2
    return np.where(holds(np.zeros(shape)), 0, np.where(days < HORIZON_DAYS - 1, days, np.inf))


def wash_cycle_days(
    equilibrium: ArrayLike, variance: ArrayLike, limit_mg_cm2: ArrayLike, rules: Rules
) -> Floats:
    """The days between washes that a string settles into at the rules' price of risk.

    `variance` is that of ln ESDD when the wash is decided. Infinite where it never falls due.
    """
    equilibrium, variance, limit = np.broadcast_arrays(equilibrium, variance, limit_mg_cm2)

    def is_too_near(days: Floats) -> NDArray[np.bool_]:
        reach = deviations(accepted_chance(days, rules)) * np.sqrt(variance)
        peak = _cycle_share(days + 1, days + 1, rules)
        return np.asarray(equilibrium * peak * np.exp(reach) >= limit)

    return np.maximum(_first_day(is_too_near, limit.shape), rules.rewash_days)


class CycleRisk(NamedTuple):
    """Means over a washing cycle."""

    over_limit: Floats
    """The share of the time that the string is over its limit."""
    flashover: Floats
    """Of `flashover_chance`."""


def cycle_risk(
    equilibrium: ArrayLike,
    variance: ArrayLike,
    limit_mg_cm2: ArrayLike,
    cycle_days: ArrayLike,
    rules: Rules,
    steps: int = 12,
) -> CycleRisk:
    """For a string that is washed every `cycle_days`, by a plan or by a calendar."""
    ln_equilibrium, sd, days = np.broadcast_arrays(
        np.log(np.divide(equilibrium, limit_mg_cm2)),
        np.sqrt(variance),
        np.minimum(cycle_days, HORIZON_DAYS),
    )
    over, flashover = np.zeros(days.shape), np.zeros(days.shape)
    for step in range(steps):
        ln = ln_equilibrium + np.log(_cycle_share(days * (step + 0.5) / steps, days, rules))
        chance = np.interp(ln / sd, -_DEVIATIONS, _CHANCES)
        over += chance
        # Only the part of the distribution that is past the limit has any risk.
        for part in (np.arange(steps) + 0.5) / steps:
            esdd = np.exp(ln + deviations(chance * part) * sd)
            flashover += chance * flashover_chance(esdd, 1.0, rules) / steps
    return CycleRisk(over / steps, flashover / steps)


def _cycle_share(days: Floats, cycle_days: Floats, rules: Rules) -> Floats:
    """The share of equilibrium, some days after a wash, of a string that is washed regularly."""
    left, fading = LEFT_BY_A_WASH.mid, np.exp(-cycle_days / rules.settle_days)
    residue = left * (1 - fading) / (1 - left * fading)
    return np.asarray(1 - (1 - residue) * np.exp(-days / rules.settle_days))


def flashover_chance(esdd_mg_cm2: ArrayLike, limit_mg_cm2: ArrayLike, rules: Rules) -> Floats:
    """One string's chance of flashing over in one wetting, by a truncated Weibull curve.

    The limit is taken as the ESDD that the string just withstands, so the chance is zero up to it.
    The constants are uncertain: use it to compare two policies, never to count flashovers.
    """
    n, reach = WITHSTAND_DEVIATIONS, WITHSTAND_DEVIATIONS * FLASHOVER_SCATTER
    stress = (1 - reach) * np.divide(esdd_mg_cm2, limit_mg_cm2) ** rules.flashover_exponent
    bracket = np.maximum(1 + (stress - 1) / reach, 0)
    return np.asarray(-np.expm1(-math.log(2) * bracket ** (1.38 / math.log(n / (n - 1)))))
