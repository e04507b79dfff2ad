"""The default method's regression: ln ESDD rises with activity and falls with humidity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    """A rising cubic from `low` to `high`, which goes on as a straight line beyond them."""

    low: float
    high: float
    rises: tuple[float, ...]
    """The three steps between its Bézier control points. None is negative."""

    @property
    def slope(self) -> float:
        return sum(self.rises) / (self.high - self.low)

    def __call__(self, values: Array) -> Array:
        beyond = values - np.clip(values, self.low, self.high)
        return rising_basis(values, self.low, self.high) @ self.rises + self.slope * beyond


def rising_basis(values: Array, low: float, high: float) -> Array:
    """Three curves that each rise from 0 to 1. Equal amounts of them make a straight line."""
    t = np.clip((values - low) / (high - low), 0, 1)
    return np.stack([1 - (1 - t) ** 3, t * t * (3 - 2 * t), t**3], axis=-1)


@dataclass(frozen=True)
class Regression:
    floors: tuple[float, ...]
    """Added to each statistic before its logarithm is taken, since some can be zero."""
    weights: tuple[float, ...]
    backstop: tuple[float, ...]
    """Slope and intercept of a line in the log of the mean reading, below every training example.

    The index never falls under it. The weights may favour a quantile that rare, heavy bursts do
    not move, and those must not pass for quiet.
    """
    activity: Curve
    humidity: Curve
    intercept: float

    def index(self, statistics: Array) -> Array:
        """Activity as one number. A step of 1 is about a step of 1 in ln ESDD."""
        logs = np.log(statistics + self.floors)
        slope, intercept = self.backstop
        index: Array = np.maximum(logs @ np.array(self.weights), slope * logs[..., 0] + intercept)
        return index

    def ln_esdd(self, index: Array, humidity_pct: Array) -> Array:
        return self.intercept + self.activity(index) - self.humidity(humidity_pct)
