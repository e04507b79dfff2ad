"""Measurements as the bytes that a site keeps: safetensors, with a format version."""

import numpy as np
from safetensors.numpy import load, save

from ml.errors import InputError
from ml.measurements.series import (
    LogMeasurement,
    Measurement,
    UvMeasurement,
    WaveformMeasurement,
    series,
)

FORMAT_VERSION = 2
"""Version 1 has no upper spot area."""


def to_bytes(measurement: Measurement) -> bytes:
    arrays = {
        "format_version": np.array([FORMAT_VERSION]),
        "time_s": measurement.time_s,
        "quality": measurement.quality,
        **series(measurement),
    }
    if measurement.frame_px:
        arrays["frame_px"] = np.array([*measurement.frame_px.values()])
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def from_bytes(data: bytes) -> Measurement:
    arrays = load(data)
    if arrays.pop("format_version")[0] > FORMAT_VERSION:
        raise InputError("A newer Creepage stored this measurement. Upgrade to open it.")
    if "frame_px" in arrays:
        width_px, height_px = arrays.pop("frame_px").tolist()
        return UvMeasurement(**arrays, frame_width_px=width_px, frame_height_px=height_px)
    if "d6_ma" in arrays:
        return WaveformMeasurement(**arrays)
    is_rms = "rms_ma" in arrays
    current_ma = arrays["rms_ma" if is_rms else "peak_ma"]
    return LogMeasurement(arrays["time_s"], arrays["quality"], current_ma, is_rms)
