"""The UV paper's trained networks as plain arrays, so that grading needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ml.grading.grades import GRADES
from ml.measurements.series import Floats

SAE_WIDTHS = (100, 50, 50, 100)
DBN_WIDTHS = (100, 80, 60, 40)
LAYERS = len(SAE_WIDTHS) + len(DBN_WIDTHS) - 1


@dataclass(frozen=True, eq=False)
class DenseNetwork:
    """Sigmoid layers under a softmax over the five grades. Weights are (outputs, inputs)."""

    range_px: Floats
    """The least and greatest area in the training set, which scale to 0 and 1."""
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def logits(self, samples_px: Floats) -> Floats:
        signal = scaled(samples_px, self.range_px)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            # The sigmoid, in a form that cannot overflow.
            signal = (1 + np.tanh((signal @ weight.T + bias) / 2)) / 2
        return signal @ self.weights[-1].T + self.biases[-1]


def scaled(samples_px: Floats, range_px: Floats) -> Floats:
    low, high = range_px
    shares: Floats = np.clip((samples_px - low) / max(high - low, 1e-6), 0, 1)
    return shares


@dataclass(frozen=True, eq=False)
class SaeDbn:
    """A network for each humidity that had enough data; the nearest one answers."""

    humidities_pct: tuple[float, ...]
    networks: tuple[DenseNetwork, ...]

    def votes(self, samples_px: Floats, humidity_pct: float) -> NDArray[np.float64]:
        """The share of the four-second samples that went to each grade."""
        nearest = int(np.abs(np.subtract(self.humidities_pct, humidity_pct)).argmin())
        chosen = self.networks[nearest].logits(samples_px).argmax(axis=1)
        return np.asarray(np.bincount(chosen, minlength=len(GRADES)) / chosen.size)

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {"humidities_pct": np.array(self.humidities_pct)}
        for at, network in enumerate(self.networks):
            arrays[f"{at}.range_px"] = network.range_px
            for layer in range(LAYERS):
                arrays[f"{at}.weight.{layer}"] = network.weights[layer]
                arrays[f"{at}.bias.{layer}"] = network.biases[layer]
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        humidities_pct = tuple(arrays["humidities_pct"].tolist())
        networks = (
            DenseNetwork(
                arrays[f"{at}.range_px"],
                tuple(arrays[f"{at}.weight.{layer}"] for layer in range(LAYERS)),
                tuple(arrays[f"{at}.bias.{layer}"] for layer in range(LAYERS)),
            )
            for at in range(len(humidities_pct))
        )
        return cls(humidities_pct, tuple(networks))
