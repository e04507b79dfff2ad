import cv2
import numpy as np
import pytest
import torch

from ml.simulation.location_examples.examples import example, examples
from ml.simulation.scenes import drawn_scene
from ml.uv import locations_training
from ml.uv.summary import CHANNELS, network_input

PHOTOS = [drawn_scene((600, 480), np.random.default_rng(0)).picture]


@pytest.fixture(scope="module")
def clips():
    return examples(0, 24, PHOTOS)


def test_an_example_depends_only_on_its_seed_and_number(clips):
    assert np.array_equal(example(0, 5, PHOTOS), clips[5])
    assert not np.array_equal(example(1, 5, PHOTOS), clips[5])


def test_the_truth_lies_where_the_summary_shows_discharge(clips):
    floor, _, peak, _, _, _, most, least, lift, _ = clips.transpose(1, 0, 2, 3).astype(int)
    assert np.median((peak - floor)[(most > 200) & (least == 0)]) > 30
    assert np.median((peak - floor)[most == 0]) < 15
    assert np.median(lift[least > 200]) > 30
    assert np.median(lift[least == 0]) == 0


def test_training_learns_and_opencv_runs_the_result_at_any_size(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(locations_training, "_CROP_PX", 64)
    network = locations_training.train(clips, steps=40, seed=0)
    summaries = network_input(clips[:, :CHANNELS])
    with torch.no_grad():
        output = network(torch.from_numpy(summaries)).numpy()
    odds, most = output[:, 0], clips[:, CHANNELS]
    assert odds[most > 200].mean() > odds[most == 0].mean() + 0.5

    locations_training.save(network, tmp_path / "locations.onnx")
    saved = cv2.dnn.readNetFromONNX(str(tmp_path / "locations.onnx"))
    saved.setInput(summaries[:1])
    assert saved.forward() == pytest.approx(output[:1], abs=1e-3)
