"""What a model is, what it learnt from and how well it did: plain data, for pages and files."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from ml.grading.grades import GRADES, Grade
from ml.measurements.series import MeasurementKind
from ml.models.methods import TrainingMethod

MIN_STRINGS = 12
MIN_GRADES = 3
MAX_ERROR_BOUND = 0.4

Confusion = tuple[tuple[int, ...], ...]
"""Counts, with a row for each true grade and a column for each grade given, cleanest first."""


@dataclass(frozen=True)
class Prediction:
    """One example, as predicted by a model that had not seen its string."""

    example: int
    """Its place among the examples given to training, from 0."""
    string: str
    measured_grade: Grade
    measured_mg_cm2: float | None
    predicted_grade: Grade
    predicted_mg_cm2: float
    low_mg_cm2: float
    high_mg_cm2: float


@dataclass(frozen=True)
class LeftOut:
    example: int
    string: str
    reason: str
    """A `Reason`'s code, or `duplicate`."""
    message: str


@dataclass(frozen=True)
class Card:
    """Scores are cross-validated, split by string."""

    name: str
    kind: MeasurementKind
    method: TrainingMethod
    starter: bool
    calibrated: bool
    lacks: tuple[str, ...]
    fingerprint: str
    """SHA-256 of the examples that were used, in any order."""
    seed: int
    strings: int
    grades: tuple[Grade, ...]
    rms_ln_error: float
    rms_ln_error_bound: float
    accuracy: float
    confusion: Confusion
    predictions: tuple[Prediction, ...]
    humidity_range_pct: tuple[float, float]
    activity_name: str
    activity_range: tuple[float, float]
    paper_method: TrainingMethod | None
    paper_weight: float
    paper_accuracy: float | None
    left_out: tuple[LeftOut, ...]

    def as_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        def prediction(item: dict[str, Any]) -> Prediction:
            keys = ("measured_grade", "predicted_grade")
            grades: dict[str, Any] = {key: Grade(item[key]) for key in keys}
            return Prediction(**item | grades)

        typed: dict[str, Any] = {
            "kind": MeasurementKind(data["kind"]),
            "method": TrainingMethod(data["method"]),
            "paper_method": data["paper_method"] and TrainingMethod(data["paper_method"]),
            "grades": tuple(map(Grade, data["grades"])),
            "confusion": tuple(map(tuple, data["confusion"])),
            "predictions": tuple(map(prediction, data["predictions"])),
            "left_out": tuple(LeftOut(**item) for item in data["left_out"]),
            **{key: tuple(data[key]) for key in ("lacks", "humidity_range_pct", "activity_range")},
        }
        return cls(**{**data, **typed})


def confusion_matrix(true_and_given: Iterable[tuple[Grade, Grade]]) -> Confusion:
    pairs = list(true_and_given)
    return tuple(tuple(pairs.count((true, given)) for given in GRADES) for true in GRADES)
