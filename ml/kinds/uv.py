"""Spot areas in UV video."""

from dataclasses import replace

import numpy as np

from ml.grading.assessment import Capture, Reason, Refusal
from ml.grading.grades import Grade
from ml.kinds.base import MIN_ROWS, InstrumentKind, KindRules, Mask, leading, mean
from ml.measurements.series import UPPER_AREA, Flags, Floats, Quality, UvMeasurement, series
from ml.uv import samples

BURNT_OUT_FRAME_SHARE = 0.5
NO_DISCHARGE_PX = 0.1
WIDE_RATIO, WIDE_PX = 1.3, 3.0
"""The upper count differs widely if it is over so many times the count, and so many pixels."""
QUIET_CLIP = Refusal(
    Reason.NO_SIGNAL,
    "The clip shows next to no discharge. A clean string looks like that, but so do a dead circuit "
    "and a camera that is not counting. Check both, and film again or swab the string.",
)


class UvRules(KindRules[UvMeasurement]):
    instrument = InstrumentKind.CAMERA
    evidence_source = "uv"
    needs_viewpoint = vouches_for_flight = True
    least_s = 4.0
    most_humidity_pct = 92.0
    """The UV paper's 90%, with its tolerance of 2."""
    saturation = "The picture is burnt out", "film again with a setup of lower gain"
    signal = "live picture"

    def with_columns(
        self, rows: UvMeasurement, keep: Mask, columns: dict[str, Floats]
    ) -> UvMeasurement:
        kept = {name: values[keep] for name, values in columns.items()}
        return replace(
            rows,
            time_s=rows.time_s[keep],
            quality=rows.quality[keep],
            spot_area_px=kept["spot_area_px"],
            upper_spot_area_px=kept.get(UPPER_AREA),
        )

    def flag(self, rows: UvMeasurement, quality: Flags, unflagged: Mask) -> None:
        frame_px = rows.frame_width_px * rows.frame_height_px
        burnt_out = rows.spot_area_px >= BURNT_OUT_FRAME_SHARE * frame_px
        quality[unflagged & burnt_out & (quality == Quality.OK)] = Quality.SATURATED

    def normalised(self, rows: UvMeasurement, capture: Capture) -> UvMeasurement:
        return samples.normalised(rows, capture.distance_ratio)

    def overloaded(self, rows: UvMeasurement, saturated: Mask) -> Mask:
        """A burnt-out sky saturates the picture too, but none of it is counted as discharge."""
        return saturated & (leading(rows) > 0)

    def frozen(self, rows: UvMeasurement, capture: Capture) -> UvMeasurement | None:
        area_px = rows.spot_area_px
        lit = (rows.quality == Quality.NO_SIGNAL) & np.isfinite(area_px) & (area_px > 0)
        if lit.sum() < MIN_ROWS:
            return None
        return self.normalised(self.with_columns(rows, lit, series(rows)), capture)

    def is_stuck(self, rows: UvMeasurement) -> bool:
        """An empty picture is for the model to judge."""
        return super().is_stuck(rows) and bool(leading(rows)[0] > 0)

    def shows_nothing(self, rows: UvMeasurement) -> bool:
        return bool(rows.spot_area_px.mean() < NO_DISCHARGE_PX)

    def at_most(self, rows: UvMeasurement) -> UvMeasurement | None:
        upper_px = rows.upper_spot_area_px
        if upper_px is None or not (upper_px > rows.spot_area_px).any():
            return None
        return replace(rows, spot_area_px=np.fmax(upper_px, rows.spot_area_px))

    def doubt(self, rows: UvMeasurement) -> str | None:
        upper = self.at_most(rows)
        if not upper or mean(upper.spot_area_px) <= WIDE_RATIO * mean(rows.spot_area_px) + WIDE_PX:
            return None
        return (
            "Much that could be discharge was not counted. The clip's preview marks it: draw a "
            "region clear of it if it is scenery, or film again with an opaque, coloured overlay."
        )

    def refuse_quiet(
        self, capture: Capture, *, calibrated: bool, quiet: bool, faint: bool
    ) -> Refusal | None:
        shown_to_work = calibrated and capture.discharge_seen_on_flight
        return QUIET_CLIP if quiet and not shown_to_work else None

    def is_dry_discharge(self, rows: UvMeasurement, looks_like: Grade) -> bool:
        """Sound hardware shows a camera nothing when dry."""
        return looks_like is not Grade.ZERO

    def paper_input(self, rows: UvMeasurement) -> Floats:
        return samples.samples_px(rows)
