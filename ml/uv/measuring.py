"""From a video file to the discharge area in each frame."""

from pathlib import Path

import numpy as np

from ml.contents import Measured, Progress, no_progress
from ml.errors import InputError
from ml.measurement import Quality, UvMeasurement
from ml.options import Overlay, ReadingOptions
from ml.uv.video import open_video


def measure_video(
    path: Path, options: ReadingOptions, progress: Progress = no_progress
) -> Measured:
    """The paper's count of white pixels."""
    with open_video(path) as video:
        rows = [
            (f.time_s, np.count_nonzero(p.y > p.white - 12) if (p := f.picture) else np.nan)
            for f in video.frames(options.start_s, options.end_s)
        ]
    if not rows:
        raise InputError("The video has no frame in that span. Choose an earlier start.")
    time_s, area_px = np.array(rows).T
    quality = np.where(np.isnan(area_px), Quality.GAP, Quality.OK).astype(np.uint8)
    progress(1.0)
    measurement = UvMeasurement(
        time_s, quality, area_px.astype(np.float32), video.width_px, video.height_px
    )
    return Measured(measurement, video.format, overlay=Overlay.WHITE)
