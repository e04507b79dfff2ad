"""The ways of training a model."""

from enum import StrEnum

from ml.errors import InputError
from ml.measurements.series import MeasurementKind


class TrainingMethod(StrEnum):
    DEFAULT = "default"
    SAE_DBN = "sae-dbn"
    AE_DBN = "ae-dbn"
    RANDOM_FOREST = "random-forest"

    @property
    def label(self) -> str:
        return {
            "default": "Creepage's blend",
            "sae-dbn": "SAE-DBN",
            "ae-dbn": "AE-DBN",
            "random-forest": "Random forest",
        }[self]


PAPER_METHODS = {
    MeasurementKind.UV: (TrainingMethod.SAE_DBN, TrainingMethod.AE_DBN),
    MeasurementKind.WAVEFORM: (TrainingMethod.RANDOM_FOREST,),
}


def methods_for(kind: MeasurementKind) -> tuple[TrainingMethod, ...]:
    return TrainingMethod.DEFAULT, *PAPER_METHODS.get(kind, ())


def check(method: TrainingMethod, kind: MeasurementKind) -> None:
    if method not in methods_for(kind):
        choices = " or ".join(methods_for(kind))
        raise InputError(f"The {method} method cannot learn from {kind.label}. Use {choices}.")
