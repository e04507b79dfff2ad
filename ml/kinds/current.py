"""Leakage current, as waveforms or as a log of peak or RMS values."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from ml.grading.assessment import Capture, Reason, Refusal
from ml.grading.grades import Grade
from ml.kinds.base import (
    MIN_ROWS,
    InstrumentKind,
    KindRules,
    Mask,
    Rows,
    finite,
    leading,
    longest_run,
    mean,
    typical,
)
from ml.leakage.features import parameters
from ml.leakage.flashover import Outages, find_outages
from ml.measurements.series import Flags, Floats, LogMeasurement, Quality, WaveformMeasurement

ARCING_RATIO = 1.5
DROWNED_RATIO = 1.5
FAINT_CURRENT = Refusal(
    Reason.NO_SIGNAL,
    "The current is far below any that this model has seen on a live string. Check the unit, the "
    "sensor and that the circuit is live, and record again.",
)


class CurrentRules(KindRules[Rows]):
    instrument = InstrumentKind.CURRENT_SENSOR
    evidence_source = "current"
    least_s = 10.0
    full_grade_s = 30 * 60
    saturation = "The current is clipped", "record again on a wider range"
    signal = "mains current, only a flat line or noise"
    shows_mains: ClassVar[bool] = False
    """It tells a live circuit from a dead one, however small the current."""

    def outages(self, rows: Rows, quality: Flags) -> Outages:
        dead = np.zeros(quality.size, np.bool_)
        current = np.where(quality == Quality.NO_SIGNAL, np.float32(0), leading(rows))
        seen = np.isfinite(current) & (quality != Quality.GAP)
        outages = find_outages(rows.time_s[seen], current[seen], zero_when_dead=self.shows_mains)
        dead[seen] = outages.dead
        return replace(outages, dead=dead)

    def refuse_quiet(
        self, capture: Capture, *, calibrated: bool, quiet: bool, faint: bool
    ) -> Refusal | None:
        return FAINT_CURRENT if faint or (quiet and not self.shows_mains) else None

    def is_dry_discharge(self, rows: Rows, looks_like: Grade) -> bool:
        """Sound hardware always passes a steady current."""
        lull, burst = np.quantile(leading(rows), [0.1, 0.95])
        return looks_like.rank >= Grade.III.rank and bool(burst > ARCING_RATIO * lull)

    def statistics(self, columns: dict[str, Floats]) -> dict[str, float]:
        name, values = next(iter(columns.items()))
        return {f"p20_{name}": np.quantile(values, [0.2]).item()}


class LogRules(CurrentRules[LogMeasurement]):
    may_blank_peaks = True

    def with_columns(
        self, rows: LogMeasurement, keep: Mask, columns: dict[str, Floats]
    ) -> LogMeasurement:
        (current_ma,) = columns.values()
        return LogMeasurement(rows.time_s[keep], rows.quality[keep], current_ma[keep], rows.is_rms)


class WaveformRules(CurrentRules[WaveformMeasurement]):
    has_samples = shows_mains = True
    longest_row_s = 0.2
    may_freeze = False

    def with_columns(
        self, rows: WaveformMeasurement, keep: Mask, columns: dict[str, Floats]
    ) -> WaveformMeasurement:
        kept = {name: values[keep] for name, values in columns.items()}
        return WaveformMeasurement(rows.time_s[keep], rows.quality[keep], **kept)

    def flag(self, rows: WaveformMeasurement, quality: Flags, unflagged: Mask) -> None:
        # White noise puts as much in each band as in the mains band, for a ratio near 300%.
        hiss = (rows.distortion_ratio_pct > 180) & (rows.d6_ma < 2 * rows.mean_ma)
        flat = (rows.peak_ma <= 0) | (rows.d6_ma <= 0)
        quality[unflagged & (flat | hiss)] = Quality.NO_SIGNAL
        quality[_drowned(rows, quality)] = Quality.OK

    def is_stuck(self, rows: WaveformMeasurement) -> bool:
        """A steady sine is a real signal."""
        return False

    def statistics(self, columns: dict[str, Floats]) -> dict[str, float]:
        typicals = {f"typical_{name}": typical(columns[name]) for name in ("mean_ma", "d5_ma")}
        return super().statistics(columns) | typicals | {"mean_d6_ma": mean(columns["d6_ma"])}

    def paper_input(self, rows: WaveformMeasurement) -> Floats:
        return parameters(rows)


def _drowned(measurement: WaveformMeasurement, quality: Flags) -> Mask:
    """Rows in which discharge hides the mains. A dead circuit is never louder than a live one."""
    live, silent = quality == Quality.OK, quality == Quality.NO_SIGNAL
    if not silent.any() or (live.sum() < silent.sum() and longest_run(live) < MIN_ROWS):
        return np.zeros(silent.size, np.bool_)
    quiet_ma = np.quantile(measurement.mean_ma[live], 0.1)
    drowned: Mask = silent & finite(measurement) & (measurement.mean_ma > DROWNED_RATIO * quiet_ma)
    return drowned
