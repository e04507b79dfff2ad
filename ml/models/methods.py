"""The ways of training a model."""

from enum import StrEnum


class Method(StrEnum):
    DEFAULT = "default"
    SAE_DBN = "sae-dbn"
    AE_DBN = "ae-dbn"
    RANDOM_FOREST = "random-forest"
