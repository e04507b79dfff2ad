"""Uncertain quantities, which are all taken to be log-normal."""

import math
from typing import NamedTuple

Z = 1.645
"""Standard deviations from the middle of a 90% interval to its end."""
LEAST_SD = 0.05


class Interval(NamedTuple):
    """An estimate inside its 90% interval."""

    low: float
    mid: float
    high: float

    @property
    def variance(self) -> float:
        """Of the logarithm, going by the upper side, which is the side that is acted on."""
        return max(math.log(self.high / self.mid) / Z, LEAST_SD) ** 2


class LogEstimate(NamedTuple):
    """A logarithm and its variance."""

    ln: float
    variance: float

    @property
    def high(self) -> float:
        return math.exp(self.ln + Z * math.sqrt(self.variance))

    @property
    def interval(self) -> Interval:
        mid, high = math.exp(self.ln), self.high
        return Interval(mid * mid / high, mid, high)

    def chance_over(self, limit: float) -> float:
        return 0.5 * math.erfc((math.log(limit) - self.ln) / math.sqrt(2 * self.variance))
