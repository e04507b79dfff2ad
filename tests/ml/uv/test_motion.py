import cv2
import numpy as np
import pytest

from ml.uv.motion import parallax

SHIFTS_PX = [(1, 0), (-1, 0), (0, 1), (0, -1)]
POSES = [np.column_stack([np.eye(2), shift]) for shift in SHIFTS_PX]


@pytest.fixture
def scenery():
    coarse = np.random.default_rng(0).integers(40, 200, (18, 22), np.uint8)
    return cv2.resize(coarse, (180, 144), interpolation=cv2.INTER_CUBIC)


def test_far_scenery_that_lags_behind_the_rest_is_found(scenery):
    views = [np.roll(scenery, shift, axis=(1, 0)) for shift in SHIFTS_PX]
    for view in views:
        view[:50] = scenery[:50]
    moved_px = parallax(views, POSES, scenery)
    assert moved_px[:2] == pytest.approx(2, abs=0.3)
    assert moved_px[4:].max() < 0.3


def test_a_flickering_spot_is_not_parallax(scenery):
    views = [
        cv2.circle(np.roll(scenery, shift, axis=(1, 0)), (90, 72), radius, 255, -1)
        for shift, radius in zip(SHIFTS_PX, (22, 27, 24, 29), strict=True)
    ]
    assert parallax(views, POSES, cv2.circle(scenery, (90, 72), 25, 255, -1)).max() < 0.5
