"""The part of a finished measurement that lies between a start and an end."""

import math
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from ml.errors import InputError
from ml.measurements.series import Measurement
from ml.reading.options import ReadingOptions

AnyMeasurement = TypeVar("AnyMeasurement", bound=Measurement)


def rows_in_span(measurement: AnyMeasurement, options: ReadingOptions) -> AnyMeasurement:
    time_s = measurement.time_s
    if not time_s.size or (options.start_s is None and options.end_s is None):
        return measurement
    if (options.start_s or 0) > time_s[-1]:
        raise nothing_in_span(float(time_s[-1]))
    inside = (time_s >= (options.start_s or 0)) & (time_s < (options.end_s or math.inf))
    columns = {field.name: getattr(measurement, field.name) for field in fields(measurement)}
    kept: dict[str, Any] = {
        name: rows[inside] for name, rows in columns.items() if isinstance(rows, np.ndarray)
    }
    return replace(measurement, **kept)


def nothing_in_span(last_s: float) -> InputError:
    return InputError(f"The recording ends at {last_s:g} s. Give a start before that.")
