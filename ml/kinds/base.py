"""What each kind of measurement has to say for itself. A default is the plain case."""

import math
from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ml.grading.assessment import Capture, Refusal
from ml.grading.grades import Grade
from ml.leakage.flashover import Outages
from ml.measurements.series import Flags, Floats, Measurement, series

MIN_ROWS = 10

Mask = NDArray[np.bool_]
Rows = TypeVar("Rows", bound=Measurement)


class InstrumentKind(StrEnum):
    CAMERA = "camera"
    CURRENT_SENSOR = "current_sensor"


class KindRules(ABC, Generic[Rows]):
    instrument: ClassVar[InstrumentKind]
    evidence_source: ClassVar[str]
    """Its name among a string's evidence."""
    needs_viewpoint: ClassVar[bool] = False
    """It is trusted only from a known distance, with the discs' undersides in view."""
    vouches_for_flight: ClassVar[bool] = False
    """Activity in it shows that its flight's instrument worked."""
    has_samples: ClassVar[bool] = False
    """Its original holds a waveform that can be shown."""

    least_s: ClassVar[float]
    full_grade_s: ClassVar[float] = 0
    longest_row_s: ClassVar[float] = math.inf
    """A row speaks for no more than this, however far off the next one is."""
    most_humidity_pct: ClassVar[float] = 100
    may_freeze: ClassVar[bool] = True
    """Equal readings in a row suggest a fault."""
    may_blank_peaks: ClassVar[bool] = False
    """Its instrument may leave a blank for a reading that is over its range."""
    saturation: ClassVar[tuple[str, str]]
    """In words, the fault and its remedy."""
    signal: ClassVar[str]
    """In words, what a working instrument shows."""

    @abstractmethod
    def with_columns(self, rows: Rows, keep: Mask, columns: dict[str, Floats]) -> Rows:
        """Only the rows to keep, with these values, which are named as `series` names them."""

    def flag(self, rows: Rows, quality: Flags, unflagged: Mask) -> None:
        """Add to `quality` what the values show: another tool may have flagged nothing."""

    def outages(self, rows: Rows, quality: Flags) -> Outages:
        return Outages(np.zeros(quality.size, np.bool_))

    def normalised(self, rows: Rows, capture: Capture) -> Rows:
        """As a model expects them."""
        return rows

    def overloaded(self, rows: Rows, saturated: Mask) -> Mask:
        """The saturated rows that activity saturated."""
        return saturated

    def frozen(self, rows: Rows, capture: Capture) -> Rows | None:
        """Rows that show activity, but were left out because the instrument froze."""
        return None

    def is_stuck(self, rows: Rows) -> bool:
        values = leading(rows)
        return bool(values.min() == values.max())

    def shows_nothing(self, rows: Rows) -> bool:
        return False

    def at_most(self, rows: Rows) -> Rows | None:
        """The rows as they would be if all that could be activity were, where that is more."""
        return None

    def doubt(self, rows: Rows) -> str | None:
        """In words, if those two readings differ widely."""
        return None

    @abstractmethod
    def refuse_quiet(
        self, capture: Capture, *, calibrated: bool, quiet: bool, faint: bool
    ) -> Refusal | None:
        """Quiet means something only if the instrument is shown to work."""

    @abstractmethod
    def is_dry_discharge(self, rows: Rows, looks_like: Grade) -> bool:
        """`looks_like` is the grade that this much activity would get in humid air."""

    def statistics(self, columns: dict[str, Floats]) -> dict[str, float]:
        """For the regression, beyond those that every kind has."""
        return {}

    def paper_input(self, rows: Rows) -> Floats:
        raise NotImplementedError("No paper has a model of this kind of measurement.")


def leading(rows: Measurement) -> Floats:
    return np.abs(next(iter(series(rows).values())))


def finite(rows: Measurement) -> Mask:
    found: Mask = np.logical_and.reduce([np.isfinite(v) for v in series(rows).values()])
    return found


def longest_run(mask: Mask) -> int:
    breaks = np.flatnonzero(np.concatenate([[True], ~mask, [True]]))
    return int(np.diff(breaks).max()) - 1


def mean(values: Floats) -> float:
    return float(values.mean(dtype=np.float64))


def typical(values: Floats) -> float:
    """The power mean of order ¼: as steady under bursts as a geometric mean, but allows zeros."""
    return mean(np.sqrt(np.sqrt(values))) ** 4
