"""A sample rate that changes along a recording, as a fault recorder's does after its trigger."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.measurements.series import Seconds

MAX_RATES = 999
"""As many as a COMTRADE header can list."""


@dataclass(frozen=True)
class RateSchedule:
    """Each rate holds from its first sample to the next rate's. The last holds for ever."""

    rates_hz: tuple[float, ...]
    first_samples: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, stretches: Iterable[tuple[float, int]]) -> Self:
        """From each rate with its first sample, in order. Neighbours at one rate are joined."""
        rates_hz: list[float] = []
        first_samples = []
        for rate_hz, first in stretches:
            if rates_hz[-1:] != [rate_hz]:
                rates_hz.append(rate_hz)
                first_samples.append(first)
        return cls(tuple(rates_hz), tuple(first_samples))

    @property
    def changes(self) -> bool:
        return len(self.rates_hz) > 1

    @property
    def fastest_hz(self) -> float:
        return max(self.rates_hz)

    @cached_property
    def starts_s(self) -> Seconds:
        return np.append(0.0, np.cumsum(np.diff(self.first_samples) / self.rates_hz[:-1]))

    def time_s(self, positions: ArrayLike) -> Seconds:
        """When the samples at these positions, counted from 0, were taken."""
        at = np.searchsorted(self.first_samples[1:], positions, side="right")
        into = np.subtract(positions, np.take(self.first_samples, at))
        return np.asarray(self.starts_s[at] + into / np.take(self.rates_hz, at))

    def position(self, time_s: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `time_s`; a time between two samples gives a fraction."""
        at = np.searchsorted(self.starts_s[1:], time_s, side="right")
        into = np.subtract(time_s, self.starts_s[at]) * np.take(self.rates_hz, at)
        return np.asarray(np.take(self.first_samples, at) + into)

    def since(self, position: int) -> Self:
        """The schedule of the recording without the samples before this one."""
        at = int(np.searchsorted(self.first_samples[1:], position, side="right"))
        later = (first - position for first in self.first_samples[at + 1 :])
        return type(self)(self.rates_hz[at:], (0, *later))
