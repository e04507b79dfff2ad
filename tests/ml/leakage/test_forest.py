import numpy as np
import pytest

from ml.leakage.features import FEATURE_NAMES, features, histogram_edges, parameters
from ml.leakage.forest import Forest
from ml.leakage.forest_training import export, grow
from ml.simulation.current import waveform_measurement


def test_the_48_features_match_a_hand_calculation():
    recording = np.tile(np.float32([1, 1, 2, 8]), (5, 1))
    edges = np.concatenate([np.arange(1, bins) + 0.5 for bins in (5, 6, 4, 6, 7)])
    found = dict(zip(FEATURE_NAMES, features(recording, edges), strict=True))
    assert len(found) == 48
    assert [found[f"d6_ma {s}"] for s in ("min", "max", "mean", "above mean")] == [1, 8, 3, 0.25]
    assert [found[f"d5_ma bin {at}"] for at in (1, 2, 3, 4)] == [0.5, 0.25, 0, 0.25]


def test_a_long_recording_has_no_more_say_in_the_edges_than_a_short_one():
    short, long = np.ones((5, 10), np.float32), np.full((5, 100_000), 9, np.float32)
    assert histogram_edges([short, long])[:4].tolist() == [1, 1, 9, 9]


def test_the_arrays_vote_exactly_as_scikit_learns_trees_do():
    rng = np.random.default_rng(0)
    ranks = rng.choice([0, 2, 4], 60)
    recordings = [
        parameters(waveform_measurement(0.05 * (rank + 1), 90, 10, seed=rng, scatter=0.4))
        for rank in ranks
    ]
    edges = histogram_edges(recordings[:40])
    table = np.stack([features(recording, edges) for recording in recordings])
    original = grow(table[:40], ranks[:40], seed=0)
    forest = Forest.from_arrays(export(original, edges).arrays())
    chosen = original.classes_[np.array([tree.predict(table) for tree in original], int)]
    for at, recording in enumerate(recordings):
        expected = np.bincount(chosen[:, at], minlength=5) / 200
        assert forest.votes(recording, 90) == pytest.approx(expected)
