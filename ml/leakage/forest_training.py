"""Growing the leakage current paper's random forest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from ml.leakage.features import features, histogram_edges
from ml.leakage.forest import Forest
from ml.measurements.series import Floats

TREES = 200
FEATURES_PER_SPLIT = 6
TERMINAL_NODE_SIZE = 3


def grow(
    table: Floats, ranks: NDArray[np.intp], seed: int, trees: int = TREES
) -> RandomForestClassifier:
    # As in Breiman's code, a node of the terminal size is not split. Forbidding smaller leaves
    # instead would leave a dozen strings with hardly a split.
    return RandomForestClassifier(
        trees,
        criterion="gini",
        max_features=FEATURES_PER_SPLIT,
        min_samples_split=TERMINAL_NODE_SIZE + 1,
        random_state=seed,
    ).fit(table, ranks)


def train_forest(recordings: Sequence[Floats], ranks: NDArray[np.intp], seed: int) -> Forest:
    edges = histogram_edges(recordings)
    table = np.stack([features(recording, edges) for recording in recordings])
    return export(grow(table, ranks, seed), edges)


def export(classifier: RandomForestClassifier, edges: NDArray[np.float64]) -> Forest:
    trees = [estimator.tree_ for estimator in classifier.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> NDArray[np.float64]:
        return np.concatenate([getattr(tree, name) for tree in trees])

    def children(name: str) -> NDArray[np.int32]:
        local = joined(name)
        linked = np.where(local < 0, np.arange(local.size), local + np.repeat(roots, sizes))
        return linked.astype(np.int32)

    return Forest(
        edges=edges,
        roots=roots.astype(np.int32),
        feature=joined("feature").clip(min=0).astype(np.uint8),
        threshold=joined("threshold"),
        left=children("children_left"),
        right=children("children_right"),
        rank=classifier.classes_[joined("value")[:, 0].argmax(axis=1)].astype(np.uint8),
    )
