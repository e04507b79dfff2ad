import cv2
import numpy as np
import pytest

from ml.simulation.scenes import drawn_scene
from tests.ml.uv.filming import SIZE, WHITE


@pytest.fixture(scope="session")
def plain_scenery():
    return drawn_scene(SIZE, np.random.default_rng(0)).picture


@pytest.fixture(scope="session")
def scenery(plain_scenery):
    """A string, with what a threshold takes for discharge: a white wall, glints, a red roof."""
    picture = plain_scenery.copy()
    cv2.rectangle(picture, (345, 250), (390, 300), WHITE, -1)
    cv2.rectangle(picture, (80, 240), (130, 270), (30, 30, 220), -1)
    cv2.rectangle(picture, (150, 280), (300, 320), (30, 190, 40), -1)
    for glint in np.random.default_rng(1).integers(20, 300, (12, 2)):
        cv2.circle(picture, glint.tolist(), 2, WHITE, -1)
    return picture


@pytest.fixture
def path(tmp_path):
    return tmp_path / "clip.mp4"
