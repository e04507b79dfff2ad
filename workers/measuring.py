"""The child process's part of grading a recording."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from app.assessments import stored_models
from app.assessments.stored_models import DamagedModelError, StoredModel
from app.core.storage import Storage, put_bytes
from app.recordings import measurements
from ml.errors import MissingOptionsError
from ml.grading.assessment import Assessment, Capture
from ml.grading.grader import assess
from ml.leakage.hazards import Episode, Thresholds, scan
from ml.measurements.series import Measurement, MeasurementKind, duration_s
from ml.reading import files
from ml.reading.contents import FileContents, Progress
from ml.reading.options import ReadingOptions

THUMBNAIL_AT_S = 1


@dataclass(frozen=True)
class GradingTask:
    original_key: str
    options: dict[str, str]
    measurement_key: str | None
    """A stored measurement that was made with these options."""
    capture: Capture
    models: dict[MeasurementKind, StoredModel]
    """Its setup's. Any other kind of measurement is graded by its starter."""
    thresholds: Thresholds
    wants_thumbnail: bool


@dataclass(frozen=True)
class NewMeasurement:
    kind: MeasurementKind
    storage_key: str
    read_as: dict[str, Any]
    duration_s: float


@dataclass(frozen=True)
class Graded:
    assessment: Assessment
    episodes: list[Episode]
    measurement: NewMeasurement | None
    model: StoredModel | None
    refusal: str | None = None
    """Its setup's model is damaged. The assessment is then the starter's, good only for alarms."""
    thumbnail_key: str | None = None


@dataclass(frozen=True)
class Question:
    message: str
    options: tuple[str, ...]
    contents: FileContents


def measure_and_grade(task: GradingTask, storage: Storage, progress: Progress) -> Graded | Question:
    if task.measurement_key:
        return _grade(task, storage, measurements.load(storage, task.measurement_key), None)
    options = ReadingOptions.parse(task.options)
    with storage.local_copy(task.original_key) as path:
        try:
            measured = files.measure(path, options, progress)
        except MissingOptionsError as missing:
            return Question(missing.message, missing.options, files.inspect(path, options))
        is_video = task.wants_thumbnail and measured.overlay
        thumbnail_key = (
            _thumbnail(storage, path, options, measured.measurement) if is_video else None
        )
    rows = measured.measurement
    read_as = {name: value for name, value in vars(measured).items() if value is not rows}
    new = NewMeasurement(rows.kind, measurements.store(storage, rows), read_as, duration_s(rows))
    return replace(_grade(task, storage, rows, new), thumbnail_key=thumbnail_key)


def _thumbnail(storage: Storage, path: Path, options: ReadingOptions, rows: Measurement) -> str:
    from ml.uv.preview import thumbnail

    jpeg = thumbnail(path, (options.start_s or 0) + min(THUMBNAIL_AT_S, duration_s(rows) / 2))
    put_bytes(storage, key := f"thumbnails/{hashlib.sha256(jpeg).hexdigest()}", jpeg)
    return key


def _grade(
    task: GradingTask, storage: Storage, rows: Measurement, new: NewMeasurement | None
) -> Graded:
    model = task.models.get(rows.kind)
    episodes = scan(rows, task.capture.humidity_pct, task.thresholds)
    try:
        return Graded(
            stored_models.assess(storage, rows, task.capture, model), episodes, new, model
        )
    except DamagedModelError as error:
        return Graded(assess(rows, task.capture), episodes, new, None, str(error))
