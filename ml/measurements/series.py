"""A recording reduced to a small series. Grading, training and charts read nothing else."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Seconds = NDArray[np.float64]
Flags = NDArray[np.uint8]


class MeasurementKind(StrEnum):
    """A model grades one kind."""

    UV = "uv"
    WAVEFORM = "waveform"
    PEAK_LOG = "peak_log"
    RMS_LOG = "rms_log"

    @property
    def label(self) -> str:
        return {
            "uv": "UV video",
            "waveform": "current waveforms",
            "peak_log": "peak logs",
            "rms_log": "RMS logs",
        }[self]


class Quality(IntEnum):
    """One row's flag. The numbers are stored; files carry the lower-case names."""

    OK = 0
    GAP = 1  # No usable data; the values are NaN.
    SATURATED = 2  # Clipped current, or a burnt-out picture; the values are lower bounds.
    OBSCURED = 3  # Discharge cannot be told from the background.
    NO_SIGNAL = 4  # No mains current in the waveform, or no picture in the frame.
    TRUNCATED = 5  # On the last row of a file that was cut short.


@dataclass(frozen=True, eq=False)
class UvMeasurement:
    """A row per frame, in the video's own pixels."""

    kind: ClassVar[MeasurementKind] = MeasurementKind.UV
    time_s: Seconds
    quality: Flags
    spot_area_px: Floats
    frame_width_px: int
    frame_height_px: int
    upper_spot_area_px: Floats | None = None
    """The most that could be discharge. None if the source gives only one count."""

    @property
    def columns(self) -> dict[str, Floats]:
        upper = {} if self.upper_spot_area_px is None else {UPPER_AREA: self.upper_spot_area_px}
        return {"spot_area_px": self.spot_area_px, **upper}

    @property
    def frame_px(self) -> dict[str, int]:
        return {"frame_width_px": self.frame_width_px, "frame_height_px": self.frame_height_px}


@dataclass(frozen=True, eq=False)
class WaveformMeasurement:
    """A row per ten mains cycles; `time_s` is when each starts."""

    kind: ClassVar[MeasurementKind] = MeasurementKind.WAVEFORM
    frame_px: ClassVar[dict[str, int]] = {}
    time_s: Seconds
    quality: Flags
    peak_ma: Floats
    mean_ma: Floats
    d5_ma: Floats
    d6_ma: Floats
    distortion_ratio_pct: Floats

    @property
    def columns(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in WAVEFORM_PARAMETERS}


@dataclass(frozen=True, eq=False)
class LogMeasurement:
    """A row per logged peak or RMS value."""

    frame_px: ClassVar[dict[str, int]] = {}
    time_s: Seconds
    quality: Flags
    current_ma: Floats
    is_rms: bool

    @property
    def kind(self) -> MeasurementKind:
        return MeasurementKind.RMS_LOG if self.is_rms else MeasurementKind.PEAK_LOG

    @property
    def columns(self) -> dict[str, Floats]:
        return {"rms_ma" if self.is_rms else "peak_ma": self.current_ma}


Measurement = UvMeasurement | WaveformMeasurement | LogMeasurement


def row_interval_s(measurement: Measurement) -> float:
    """The usual time from one row to the next; zero with under two rows."""
    steps = np.diff(measurement.time_s)
    return float(np.median(steps)) if steps.size else 0.0


def duration_s(measurement: Measurement) -> float:
    time_s = measurement.time_s
    return float(time_s[-1] - time_s[0]) + row_interval_s(measurement) if time_s.size else 0.0


def series(measurement: Measurement) -> dict[str, Floats]:
    """The measured columns by their names in files, the leading one first."""
    return measurement.columns


UPPER_AREA = "upper_spot_area_px"
WAVEFORM_PARAMETERS = ("peak_ma", "mean_ma", "d5_ma", "d6_ma", "distortion_ratio_pct")
