"""A recording whose answer is known."""

from dataclasses import dataclass

from ml.errors import InputError
from ml.grading.assessment import Capture
from ml.grading.grades import Grade, grade_of
from ml.measurements.series import Measurement

MAX_ESDD_MG_CM2 = 10.0


@dataclass(frozen=True)
class Example:
    """Labelled with an ESDD or a grade. Given both, the ESDD counts."""

    measurement: Measurement
    capture: Capture
    string: str
    """Examples that share this are held out together."""
    esdd_mg_cm2: float | None = None
    grade: Grade | None = None

    def __post_init__(self) -> None:
        if self.esdd_mg_cm2 is None and self.grade is None:
            raise InputError(f"{self.string} has neither an ESDD nor a grade. Give one.")
        if self.esdd_mg_cm2 is not None and not 0 <= self.esdd_mg_cm2 <= MAX_ESDD_MG_CM2:
            raise InputError(f"{self.string}: an ESDD is from 0 to {MAX_ESDD_MG_CM2:g} mg/cm².")

    @property
    def true_grade(self) -> Grade:
        if self.esdd_mg_cm2 is not None:
            return grade_of(self.esdd_mg_cm2)
        assert self.grade is not None
        return self.grade
