import pytest

from ml.reading.options import Overlay
from ml.simulation.video import write_clip
from tests.support.flights import Flown

LEARNT = "red, learnt from its confirmed clips"


@pytest.fixture(scope="module")
def red_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("red") / "clip.mp4"
    write_clip(path, [100, 400] * 4, seed=1, overlay=Overlay.RED, size=(160, 128), text=False)
    return path.read_bytes()


def test_a_setup_learns_its_colour_from_three_confirmed_clips_until_one_is_voided(
    utility, red_clip, tmp_path
):
    setup = utility.post("/setups", name="Drone", instrument="camera")

    page = utility.admin.words
    flight = Flown(utility, setup="Drone")
    for number, name in enumerate(("T1_A", "T1_B", "T2_A")):
        flight.upload(f"{name}.mp4", red_clip + b"\0\0\0\x08free" * number)
    assert LEARNT not in page(f"/setups/{setup['id']}")
    flight.confirm()
    assert LEARNT in page(f"/setups/{setup['id']}")

    # With nothing to tell its colour by, a clip would otherwise be searched for white.
    write_clip(tmp_path / "quiet.mp4", [0] * 8, seed=1, size=(160, 128), text=False)
    flight.upload("T2_B.mp4", (tmp_path / "quiet.mp4").read_bytes())
    flight.confirm(3, "T2", "B")
    assert "Colour counted red" in page(f"/recordings/{flight.recording(3)['id']}")

    utility.post(f"/recordings/{flight.recording(0)['id']}/void", why="Another camera's")
    assert LEARNT not in page(f"/setups/{setup['id']}")
