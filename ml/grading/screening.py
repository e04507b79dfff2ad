"""Whether a recording can be graded at all, and from which rows. No signal is not "clean"."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ml.errors import InputError
from ml.grading.assessment import Capture, Reason, Refusal
from ml.kinds import RULES
from ml.kinds.base import MIN_ROWS, finite, leading, longest_run
from ml.leakage.flashover import Outages
from ml.measurements.series import (
    Flags,
    Measurement,
    Quality,
    row_interval_s,
    series,
)

MIN_HUMIDITY_PCT = 75.0
DISTANCE_RATIOS = (0.01, 100.0)
MAX_SATURATED_SHARE = 0.01
MAX_OBSCURED_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Screened:
    rows: Measurement
    """The usable rows. Areas are as at 720×576 and the standard distance."""
    usable_s: float
    refusal: Refusal | None
    doubts: tuple[str, ...]
    """Why a grade from these rows is at best provisional."""
    overloaded: bool
    """Activity went beyond the instrument's range."""
    cut_off: bool
    """A current that looked steady stopped at once, and for good."""
    frozen: Measurement | None
    """Frames that show discharge but were left out as one repeated picture."""

    @property
    def stuck(self) -> bool:
        """A frozen picture or a jammed sensor, or activity that pins it at one level."""
        return self.rows.time_s.size >= MIN_ROWS and RULES[self.rows.kind].is_stuck(self.rows)

    @property
    def shows_no_discharge(self) -> bool:
        return RULES[self.rows.kind].shows_nothing(self.rows)


def screen(measurement: Measurement, capture: Capture) -> Screened:
    """A flashover wins, then the conditions, since they explain the faults, then the faults."""
    _check(capture)
    rules, quality = RULES[measurement.kind], _quality(measurement)
    outages = rules.outages(measurement, quality)
    quality[outages.dead] = Quality.NO_SIGNAL
    beyond = quality == Quality.SATURATED
    live_rows = max(1, int(np.count_nonzero(beyond | (quality == Quality.OK))))
    saturated_share = int(beyond.sum()) / live_rows
    saturated = saturated_share > MAX_SATURATED_SHARE
    rows = _usable_rows(measurement, quality, lift=not saturated)
    rows = rules.normalised(rows, capture)
    overloaded = int(rules.overloaded(measurement, beyond).sum()) > MAX_SATURATED_SHARE * live_rows
    usable_s = rows.time_s.size * row_interval_s(measurement)
    refusal = (
        (None if outages.flashover_s is None else flashover(outages.flashover_s))
        or _wrong_conditions(measurement, capture)
        or (_saturated(measurement, saturated_share) if saturated else None)
        or _faults(measurement, quality, rows, outages)
    )
    doubts = _doubts(measurement, quality, usable_s, saturated_share)
    frozen = rules.frozen(measurement, capture)
    return Screened(rows, usable_s, refusal, doubts, overloaded, outages.cut_off, frozen)


def flashover(after_s: float | None = None) -> Refusal:
    when = "" if after_s is None else f" {_spoken(after_s)} into the recording"
    return Refusal(
        Reason.FLASHOVER,
        f"A raised current collapsed{when}, as when a string flashes over and the circuit trips. "
        "Check the protection records and inspect the string now.",
    )


def _check(capture: Capture) -> None:
    if capture.humidity_pct is not None and not 0 <= capture.humidity_pct <= 100:
        raise InputError(f"A humidity of {capture.humidity_pct:g}% is impossible. Give 0 to 100.")
    if not DISTANCE_RATIOS[0] <= capture.distance_ratio <= DISTANCE_RATIOS[1]:
        raise InputError("The distance must be within 100 times the setup's standard distance.")
    if not 0 <= capture.humidity_sd_pct < math.inf:
        raise InputError("The humidity's uncertainty must be zero or more.")


def _quality(measurement: Measurement) -> Flags:
    """The flags, with what the values themselves show: another tool may have flagged nothing."""
    quality = measurement.quality.copy()
    unflagged = (quality == Quality.OK) | (quality == Quality.TRUNCATED)
    quality[unflagged] = Quality.OK
    quality[unflagged & ~finite(measurement)] = Quality.GAP
    RULES[measurement.kind].flag(measurement, quality, unflagged)
    return quality


def _usable_rows(measurement: Measurement, quality: Flags, *, lift: bool) -> Measurement:
    """Doubtful rows may raise the result but never lower it.

    Saturated rows are the worst rows, so they stay; `lift` raises them to the clean rows' greatest
    values. Obscured rows stay if they are above the clean rows' mean.
    """
    clean, known = quality == Quality.OK, finite(measurement)
    saturated = quality == Quality.SATURATED
    keep = clean | (saturated & known)
    columns = {name: np.abs(values) for name, values in series(measurement).items()}
    if clean.any():
        main = leading(measurement)
        keep |= (quality == Quality.OBSCURED) & known & (main > main[clean].mean())
    if lift and saturated.any():
        keep |= saturated
        for values in columns.values():
            values[saturated] = np.fmax(values[saturated], values[clean].max())
    flagged = replace(measurement, quality=quality)
    kept: Measurement = RULES[measurement.kind].with_columns(flagged, keep, columns)
    return kept


def _wrong_conditions(measurement: Measurement, capture: Capture) -> Refusal | None:
    humidity_pct = capture.humidity_pct
    if capture.energised is False:
        return Refusal(
            Reason.NOT_ENERGISED,
            "The circuit was not energised, so even a dirty string would be quiet. "
            "Record again with the circuit live.",
        )
    if humidity_pct is None:
        return Refusal(
            Reason.HUMIDITY_MISSING,
            "No humidity was given, and the same string is quiet in dry air and active in damp. "
            "Enter the relative humidity at the time of the recording.",
        )
    if humidity_pct < MIN_HUMIDITY_PCT:
        return Refusal(
            Reason.TOO_DRY,
            f"At {humidity_pct:g}% humidity the deposit is too dry to conduct, so a dirty string "
            f"looks clean. Record again at {MIN_HUMIDITY_PCT:g}% or more, such as at dawn.",
        )
    if humidity_pct > RULES[measurement.kind].most_humidity_pct:
        return Refusal(
            Reason.TOO_WET,
            f"At {humidity_pct:g}% humidity discharge floods a UV picture. "
            "Film again at 75 to 90%, or record the leakage current.",
        )
    return None


def _saturated(measurement: Measurement, share: float) -> Refusal:
    fault, remedy = RULES[measurement.kind].saturation
    return Refusal(
        Reason.SATURATED,
        f"{fault} for {share:.0%} of the recording, so the worst of the activity is unknown. "
        f"Treat the string as suspect, and {remedy}.",
    )


def _faults(
    measurement: Measurement, quality: Flags, rows: Measurement, outages: Outages
) -> Refusal | None:
    rules = RULES[measurement.kind]
    needed_s, row_s = rules.least_s, min(row_interval_s(measurement), rules.longest_row_s)
    needed_rows = max(MIN_ROWS, round(needed_s / row_s)) if row_s > 0 else math.inf
    usable_rows = rows.time_s.size
    present = max(1, int(np.count_nonzero(quality != Quality.GAP)))
    obscured_share = np.count_nonzero(quality == Quality.OBSCURED) / present
    silent = quality == Quality.NO_SIGNAL

    if (measurement.quality == Quality.TRUNCATED).any():
        return Refusal(
            Reason.TRUNCATED,
            "The file was cut short, and the lost part may hold the worst activity. "
            "Copy it from the instrument again.",
        )
    if obscured_share > MAX_OBSCURED_SHARE:
        return Refusal(
            Reason.OBSCURED,
            f"Discharge cannot be told from the background in {obscured_share:.0%} of the frames. "
            "Set the camera to a coloured overlay, or film against a darker background.",
        )
    if outages.ends_dead:
        return Refusal(
            Reason.NOT_ENERGISED,
            "The current stops before the recording ends: the circuit tripped or was switched off, "
            "or the sensor failed. Find out which, then grade the part before it stops.",
        )
    # Hours of noise hold a few rows that pass for a signal, but never many in a row.
    scattered = silent.sum() > present / 2 and longest_run(~silent) < needed_rows
    stuck = usable_rows >= needed_rows and rules.is_stuck(rows)
    if stuck or (scattered and quality.size >= needed_rows):
        return Refusal(
            Reason.NO_SIGNAL,
            f"The recording shows no {rules.signal}. That does not mean a clean string. "
            "Check the instrument and that the circuit is live, and record again.",
        )
    if usable_rows < needed_rows <= quality.size and present < quality.size / 2:
        return Refusal(
            Reason.TOO_SHORT,
            f"Only {_spoken(usable_rows * row_s)} is usable, since the rest has missing or bad "
            "readings. Check the instrument, and export or record it again.",
        )
    if usable_rows < needed_rows:
        return Refusal(
            Reason.TOO_SHORT,
            f"Only {_spoken(usable_rows * row_s)} is usable, and discharge comes and goes. Record "
            f"at least {needed_s:g} s, with {MIN_ROWS} readings or more"
            + (
                f"; {_spoken(rules.full_grade_s)} is needed for a full grade."
                if rules.full_grade_s
                else "."
            ),
        )
    blank = quality == Quality.GAP
    blanks = np.count_nonzero(blank[1:] & ~blank[:-1])
    if rules.may_blank_peaks and blanks > max(2, MAX_SATURATED_SHARE * present):
        return Refusal(
            Reason.OBSCURED,
            f"The log is blank in {blanks} places, and a logger may blank what is over its range, "
            "so the worst readings may be lost. Check its range and wiring, and record again.",
        )
    return None


def _doubts(
    measurement: Measurement, quality: Flags, usable_s: float, saturated_share: float
) -> tuple[str, ...]:
    rules, doubts = RULES[measurement.kind], []
    if usable_s < rules.full_grade_s - 1:
        needed = _spoken(rules.full_grade_s)
        doubts.append(f"It holds {_spoken(usable_s)} of current; a full grade needs {needed}.")
    if saturated_share > MAX_SATURATED_SHARE / 10:
        doubts.append("A few readings were beyond the instrument's range, so it may be worse.")
    # A logger that blanks what is over its range loses exactly the worst readings.
    lost = np.isin(quality, (Quality.GAP, Quality.OBSCURED, Quality.NO_SIGNAL))
    if np.count_nonzero(lost[1:] & ~lost[:-1]) > max(2, 0.02 * quality.size):
        doubts.append("Readings are missing throughout, and they may have been the highest.")
    values = leading(measurement)
    repeats = (values[1:] == values[:-1]) & (values[1:] > 0)
    if rules.may_freeze and 2 * longest_run(repeats) > values.size:
        doubts.append("The reading stands still for most of it, as when an instrument freezes.")
    return tuple(doubts)


def _spoken(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
