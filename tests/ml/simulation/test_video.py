import av
import numpy as np
import pytest

from ml.errors import InputError
from ml.simulation.video import write_clip

SIZE = (320, 240)
BARE = {"text": False, "counting_frame": False, "specks_per_frame": 0, "size": SIZE}


def greys(path):
    with av.open(path) as container:
        return np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_the_returned_areas_are_those_asked_for_and_those_in_the_file(tmp_path, name, codec):
    asked_px, black = [0, 60, 500, 4000, 20_000], np.zeros((9, 9, 3), np.uint8)
    drawn_px = write_clip(tmp_path / name, asked_px, seed=1, background=black, codec=codec, **BARE)
    assert drawn_px == pytest.approx(asked_px, rel=0.05)
    assert (greys(tmp_path / name) > 128).sum(axis=(1, 2)) == pytest.approx(drawn_px, rel=0.02)


def test_a_seed_fixes_the_clip(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_clip(tmp_path / f"{name}.mp4", [200] * 4, seed=seed, size=SIZE)
    a, b, c = (greys(tmp_path / f"{name}.mp4") for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_a_steady_core_is_lit_in_every_frame(tmp_path):
    write_clip(tmp_path / "a.mp4", [200, 900] * 10, seed=1, steady_core=True, sway=0, **BARE)
    assert (greys(tmp_path / "a.mp4").min(axis=0) > 230).sum() > 20


def test_a_background_that_is_no_picture_is_refused(tmp_path):
    (tmp_path / "photo.jpg").write_text("not a picture")
    with pytest.raises(InputError, match="background"):
        write_clip(tmp_path / "a.mp4", [1], seed=1, background=tmp_path / "photo.jpg")
