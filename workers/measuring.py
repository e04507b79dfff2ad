"""The child process's part of grading a recording."""

from dataclasses import dataclass
from typing import Any

from app.core.storage import Storage
from app.recordings import measurements
from ml import files
from ml.assessment import Assessment, Capture
from ml.contents import FileContents, Progress
from ml.errors import MissingOptionsError
from ml.grading import assess
from ml.measurement import MeasurementKind, duration_s
from ml.options import ReadingOptions


@dataclass(frozen=True)
class GradingTask:
    original_key: str
    options: dict[str, str]
    measurement_key: str | None
    """A stored measurement that was made with these options."""
    capture: Capture


@dataclass(frozen=True)
class NewMeasurement:
    kind: MeasurementKind
    storage_key: str
    read_as: dict[str, Any]
    duration_s: float


@dataclass(frozen=True)
class Graded:
    assessment: Assessment
    measurement: NewMeasurement | None


@dataclass(frozen=True)
class Question:
    message: str
    options: tuple[str, ...]
    contents: FileContents


def measure_and_grade(task: GradingTask, storage: Storage, progress: Progress) -> Graded | Question:
    if task.measurement_key:
        return Graded(assess(measurements.load(storage, task.measurement_key), task.capture), None)
    options = ReadingOptions.parse(task.options)
    with storage.local_copy(task.original_key) as path:
        try:
            measured = files.measure(path, options, progress)
        except MissingOptionsError as missing:
            return Question(missing.message, missing.options, files.inspect(path, options))
    rows = measured.measurement
    read_as = {name: value for name, value in vars(measured).items() if value is not rows}
    new = NewMeasurement(rows.kind, measurements.store(storage, rows), read_as, duration_s(rows))
    return Graded(assess(rows, task.capture), new)
