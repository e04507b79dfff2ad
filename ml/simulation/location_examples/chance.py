"""Random choices, in few words."""

import math
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Chance:
    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def of(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: T) -> T:
        return choices[int(self.rng.random() * len(choices))]

    def between(self, low: float, high: float) -> float:
        return low + self.rng.random() * (high - low)

    def whole(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self.rng.random() * (high - low + 1))

    def size(self, low: float, high: float) -> float:
        """Even on a logarithmic scale."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def point(self, side: int) -> tuple[int, int]:
        return self.whole(0, side - 1), self.whole(0, side - 1)
