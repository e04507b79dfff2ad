"""Uncertain quantities, which are all taken to be log-normal."""

import math
from typing import NamedTuple, Self

Z = 1.645
"""Standard deviations from the middle of a 90% interval to its end."""
LEAST_SD = 0.05


class Band(NamedTuple):
    """An estimate inside its 90% interval."""

    low: float
    mid: float
    high: float

    @property
    def variance(self) -> float:
        """Of the logarithm, going by the upper side, which is the side that is acted on."""
        return max(math.log(self.high / self.mid) / Z, LEAST_SD) ** 2

    def worse(self, other: "Band") -> "Band":
        return Band(*map(max, self, other))

    def chance_over(self, limit: float) -> float:
        return 0.5 * math.erfc(math.log(limit / self.mid) / math.sqrt(2 * self.variance))


class Guess(NamedTuple):
    """A logarithm and its variance."""

    ln: float
    variance: float

    @property
    def band(self) -> Band:
        mid, spread = math.exp(self.ln), math.exp(Z * math.sqrt(self.variance))
        return Band(mid / spread, mid, mid * spread)

    @property
    def high(self) -> float:
        return math.exp(self.ln + Z * math.sqrt(self.variance))

    def widened(self, variance: float) -> Self:
        return type(self)(self.ln, self.variance + variance)

    def fused(self, other: Self) -> Self:
        """Two independent guesses at one quantity, weighted by certainty."""
        weight = self.variance / (self.variance + other.variance)
        return type(self)(self.ln + weight * (other.ln - self.ln), weight * other.variance)
