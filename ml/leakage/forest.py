"""The leakage current paper's trained forest as plain arrays, so grading needs no scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ml.grading.grades import GRADES
from ml.leakage.features import features
from ml.measurements.series import Floats


@dataclass(frozen=True, eq=False)
class Forest:
    """Every tree's nodes, end to end. Children come after their parent; a leaf is its own child."""

    edges: NDArray[np.float64]
    roots: NDArray[np.int32]
    feature: NDArray[np.uint8]
    threshold: NDArray[np.float64]
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    rank: NDArray[np.uint8]

    def votes(self, parameters: Floats, humidity_pct: float) -> NDArray[np.float64]:
        """The share of trees that chose each grade. The paper's forest ignores humidity."""
        values = features(parameters, self.edges)
        nodes = self.roots
        while True:
            goes_left = values[self.feature[nodes]] <= self.threshold[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            if not (children > nodes).any():
                return np.bincount(self.rank[nodes], minlength=len(GRADES)) / nodes.size
            nodes = np.maximum(nodes, children)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(**arrays)
