"""One object for each kind of measurement, so that nothing else asks which kind it has."""

from typing import Any

from ml.kinds.base import InstrumentKind, KindRules
from ml.kinds.current import LogRules, WaveformRules
from ml.kinds.uv import UvRules
from ml.measurements.series import MeasurementKind

RULES: dict[MeasurementKind, KindRules[Any]] = {
    MeasurementKind.UV: UvRules(),
    MeasurementKind.WAVEFORM: WaveformRules(),
    MeasurementKind.PEAK_LOG: LogRules(),
    MeasurementKind.RMS_LOG: LogRules(),
}


def measured_by(instrument: InstrumentKind) -> list[MeasurementKind]:
    """The usual one first."""
    return [kind for kind, rules in RULES.items() if rules.instrument is instrument]
