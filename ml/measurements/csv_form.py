"""A measurement's columns as CSV has them. `measure` reads such a file back exactly."""

from collections.abc import Collection, Mapping
from typing import IO

import numpy as np

from ml.errors import InputError
from ml.measurements.series import (
    UPPER_AREA,
    WAVEFORM_PARAMETERS,
    Floats,
    LogMeasurement,
    Measurement,
    Quality,
    Seconds,
    UvMeasurement,
    WaveformMeasurement,
    series,
)

_FRAME = ("frame_width_px", "frame_height_px")
_UV = ("spot_area_px", *_FRAME)
_ROWS_AT_ONCE = 20_000
_QUALITY_NAMES = np.array([flag.name.lower() for flag in Quality], object)


def write_csv(measurement: Measurement, file: IO[bytes]) -> None:
    """A gap's values are left empty."""
    columns = series(measurement)
    # The upper area comes last, so that scripts find the other columns by their places.
    last = {UPPER_AREA: columns.pop(UPPER_AREA)} if UPPER_AREA in columns else {}
    names, row_format = ["time_s", *columns], "%r" + ",%.9g" * len(columns)
    names += measurement.frame_px
    row_format += "".join(f",{side_px}" for side_px in measurement.frame_px.values())
    row_format += ",%s" + ",%.9g" * len(last)
    file.write(f"{','.join([*names, 'quality', *last])}\n".encode())
    for first in range(0, len(measurement.time_s), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        before, after = ([_shortened(c[rows]) for c in part.values()] for part in (columns, last))
        quality = _QUALITY_NAMES[measurement.quality[rows]]
        cells = np.column_stack([measurement.time_s[rows], *before, quality, *after])
        text = f"{row_format}\n" * len(cells) % tuple(cells.ravel().tolist())
        file.write(text.replace(",nan", ",").encode())


def _shortened(values: Floats) -> Seconds:
    """0.054, not 0.0540000014, wherever that reads back as the same float32."""
    exact = values.astype(np.float64)
    rounded = exact.round(5)
    return np.where(rounded.astype(np.float32) == values, rounded, exact)


def value_columns(names: Collection[str]) -> tuple[str, ...]:
    """Those that make a table with these headings a measurement; none if it is not one.

    A log without `quality` is an ordinary log, whose flags have yet to be found.
    """
    if "time_s" not in names:
        return ()
    for needed in (_UV, WAVEFORM_PARAMETERS):
        present = [name for name in needed if name in names]
        if len(present) == len(needed):
            return (*needed, UPPER_AREA) if needed is _UV and UPPER_AREA in names else needed
        if telling := {"spot_area_px", "d5_ma", "d6_ma"}.intersection(present):
            lacking = " and ".join(name for name in needed if name not in names)
            raise InputError(f"This measurement has {min(telling)} but not {lacking}. Add that.")
    logged = tuple(name for name in ("peak_ma", "rms_ma") if name in names)
    return logged if len(logged) == 1 and "quality" in names else ()


def from_columns(columns: Mapping[str, Seconds]) -> Measurement:
    """From `time_s`, `quality` and the value columns, with NaN for empty cells."""
    order = np.argsort(columns["time_s"], kind="stable")
    time_s, quality = columns["time_s"][order], columns["quality"][order].astype(np.uint8)
    if (repeats := np.diff(time_s) == 0).sum() > len(time_s) / 2:
        raise InputError(
            f"Many rows share a time, such as {time_s[1:][repeats][0]:g} s. "
            "Save time_s with all its decimals."
        )
    with np.errstate(over="ignore"):
        values = {
            name: column[order].astype(np.float32)
            for name, column in columns.items()
            if name not in ("time_s", "quality", *_FRAME)
        }
    if UPPER_AREA in values:  # A blank says only that there is no second count.
        area_px = values["spot_area_px"]
        values[UPPER_AREA] = np.where(
            np.isnan(area_px), area_px, np.fmax(values[UPPER_AREA], area_px)
        )
    for name, column in values.items():
        if (column < 0).any():
            raise InputError(
                f"{name} is negative at {time_s[column < 0][0]:g} s. Correct that row."
            )
        column[np.isinf(column)] = np.nan
        quality[np.isnan(column) & (quality == Quality.OK)] = Quality.GAP
    if "spot_area_px" in values:
        width_px, height_px = (_frame_side_px(name, columns[name]) for name in _FRAME)
        return UvMeasurement(
            time_s, quality, frame_width_px=width_px, frame_height_px=height_px, **values
        )
    if "d6_ma" in values:
        return WaveformMeasurement(time_s, quality, **values)
    ((name, current_ma),) = values.items()
    return LogMeasurement(time_s, quality, current_ma, is_rms=name == "rms_ma")


def _frame_side_px(name: str, column: Seconds) -> int:
    sides = np.unique(column[~np.isnan(column)])
    if column.size and (len(sides) != 1 or not 1 <= sides[0] < 1e6):
        raise InputError(f"{name} must be the video's size in pixels, the same on every row.")
    return int(sides[0]) if column.size else 0
