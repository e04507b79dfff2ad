"""Spot areas in the UV paper's terms: 720×576 pixels, 25 frames a second, 100 frames a sample."""

from dataclasses import replace

import numpy as np

from ml.measurements.series import Floats, UvMeasurement, row_interval_s

FRAME_WIDTH_PX, FRAME_HEIGHT_PX = 720, 576
FRAME_RATE_HZ = 25
SAMPLE_FRAMES = 100
MAX_SAMPLES = 256


def normalised(clip: UvMeasurement, distance_ratio: float) -> UvMeasurement:
    """The areas that a 720×576 camera would have seen from the setup's standard distance."""
    resolution = FRAME_WIDTH_PX * FRAME_HEIGHT_PX / (clip.frame_width_px * clip.frame_height_px)
    scale, upper_px = np.float32(resolution * distance_ratio**2), clip.upper_spot_area_px
    return replace(
        clip,
        spot_area_px=clip.spot_area_px * scale,
        upper_spot_area_px=None if upper_px is None else upper_px * scale,
        frame_width_px=FRAME_WIDTH_PX,
        frame_height_px=FRAME_HEIGHT_PX,
    )


def samples_px(clip: UvMeasurement) -> Floats:
    """A row for each four seconds, up to 256 spread over the clip. Gaps are closed up.

    Other frame rates give their nearest frame: averaging frames would smooth away the flicker.
    """
    interval_s = row_interval_s(clip)
    steps_s = np.diff(clip.time_s, prepend=clip.time_s[0])
    time_s = np.cumsum(np.where(steps_s > 3 * interval_s, interval_s, steps_s))
    count = max(1, round((time_s[-1] + interval_s) * FRAME_RATE_HZ) // SAMPLE_FRAMES)
    starts = np.linspace(0, count - 1, min(count, MAX_SAMPLES)).round() * SAMPLE_FRAMES
    wanted_s = (starts[:, None] + np.arange(SAMPLE_FRAMES)) / FRAME_RATE_HZ
    return np.asarray(clip.spot_area_px[np.searchsorted((time_s[:-1] + time_s[1:]) / 2, wanted_s)])
