"""What a calibration was taught, and how a model scores on it. No database here."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from app.swabs.candidates import Candidate
from app.swabs.swab_sets import SwabSet
from ml.grading.grades import Grade, grade_of


@dataclass(frozen=True)
class HeldOutEstimate:
    """A model's ESDD for a string that it had not learnt from, in mg/cm²."""

    low: float
    estimate: float
    high: float

    def covers(self, esdd_mg_cm2: float) -> bool:
        return self.low <= esdd_mg_cm2 <= self.high

    def is_two_grades_below(self, esdd_mg_cm2: float) -> bool:
        return grade_of(esdd_mg_cm2).rank - grade_of(self.estimate).rank >= 2


@dataclass(frozen=True)
class TrainingSample:
    """A recording and its swab, as they stood when the model was trained."""

    recording_id: int
    string_id: int
    string: str
    swab_ids: tuple[int, ...]
    measured_mg_cm2: float
    measurement_key: str
    humidity_pct: float | None
    distance_m: float | None
    new: HeldOutEstimate | None = None
    """By this model, in cross-validation. None if training left the recording out."""
    left_out_because: str | None = None
    present: HeldOutEstimate | None = None
    """By the model that was in use. None if that gave no grade."""

    @property
    def grade(self) -> Grade:
        return grade_of(self.measured_mg_cm2)

    def still_true(self, swab_set: SwabSet, candidate: Candidate) -> bool:
        return (
            set(self.swab_ids) <= set(swab_set.swab_ids)
            and self.measurement_key == candidate.measurement_key
            and self.humidity_pct == candidate.humidity_pct
            and self.distance_m == candidate.circumstances.distance_m
        )


_STORED = TypeAdapter(list[TrainingSample])


def to_json(lessons: list[TrainingSample]) -> list[dict[str, Any]]:
    return list(_STORED.dump_python(lessons, mode="json"))


def from_json(stored: list[dict[str, Any]]) -> list[TrainingSample]:
    return _STORED.validate_python(stored)


@dataclass(frozen=True)
class Score:
    accuracy: float
    """The share of recordings given the swab's grade. No grade counts as wrong."""
    two_grades_too_low: int
    interval_coverage: float | None
    rms_ln_error: float | None
    """Each string counts once."""
    no_grade: int


def score(estimated: Sequence[tuple[TrainingSample, HeldOutEstimate | None]]) -> Score:
    given = [(sample, estimate) for sample, estimate in estimated if estimate]
    if not given:
        return Score(0.0, 0, None, None, len(estimated))
    per_string = Counter(sample.string_id for sample, _ in given)
    squares = sum(
        math.log(estimate.estimate / sample.measured_mg_cm2) ** 2 / per_string[sample.string_id]
        for sample, estimate in given
    )
    right = sum(grade_of(estimate.estimate) is sample.grade for sample, estimate in given)
    covered = sum(estimate.covers(sample.measured_mg_cm2) for sample, estimate in given)
    return Score(
        accuracy=right / len(estimated),
        two_grades_too_low=sum(g.is_two_grades_below(each.measured_mg_cm2) for each, g in given),
        interval_coverage=covered / len(given),
        rms_ln_error=math.sqrt(squares / len(per_string)),
        no_grade=len(estimated) - len(given),
    )
