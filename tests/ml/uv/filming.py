"""Small clips drawn by hand, and their measurement."""

from functools import cache

import cv2
import numpy as np

from ml.reading.options import ReadingOptions
from ml.uv.encoding import write_video
from ml.uv.measuring import measure_video

SIZE = (400, 320)
WHITE = (255, 255, 255)


def measure(path, **options):
    return measure_video(path, ReadingOptions(**options))


def error(measured, true_px):
    return np.abs(measured.measurement.spot_area_px - true_px).sum() / true_px.sum()


@cache
def _grain(noise):
    grain = np.random.default_rng(0).normal(0, noise, (SIZE[1] + 99, SIZE[0], 1))
    return grain.round().astype(np.int8).repeat(3, axis=2)


def film(path, pictures, noise=3):
    rows = np.random.default_rng(0).integers(99, size=len(pictures))
    noisy = (
        cv2.add(picture, _grain(noise)[row : row + SIZE[1]], dtype=cv2.CV_8U)
        for picture, row in zip(pictures, rows, strict=True)
    )
    write_video(path, ((n / 25, picture) for n, picture in enumerate(noisy)), SIZE, 25)


def with_spot(picture, radius, centre=(200, 160), colour=WHITE):
    return cv2.circle(picture.copy(), centre, int(radius), colour, -1)
