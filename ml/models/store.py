"""A model as two files: arrays in safetensors, and everything else in JSON with checksums."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors import numpy as tensors

from ml.errors import InputError
from ml.leakage.forest import Forest
from ml.measurements.series import MeasurementKind
from ml.models.card import Card
from ml.models.methods import TrainingMethod
from ml.models.model import Model, ModelSpread, PaperModel
from ml.models.regression import Curve, Regression
from ml.uv.sae_dbn import SaeDbn

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
FILE_NAMES = (DESCRIPTION, WEIGHTS)
STARTERS = Path(__file__).parent / "starters"
STARTER_KINDS = (MeasurementKind.UV, MeasurementKind.WAVEFORM)


def to_files(model: Model) -> dict[str, bytes]:
    weights = tensors.save(model.paper.arrays() if model.paper else {})
    description = {
        "format_version": FORMAT_VERSION,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "card": model.card.as_dict(),
        "regression": asdict(model.regression),
        "spread": asdict(model.spread),
        "grade_centres": model.grade_centres,
    }
    text = json.dumps(description | {"sha256": _checksum(description)}, indent=1, allow_nan=False)
    return {DESCRIPTION: f"{text}\n".encode(), WEIGHTS: weights}


def from_files(files: Mapping[str, bytes]) -> Model:
    for name in FILE_NAMES:
        if name not in files:
            raise InputError(f"The model has no {name}. Give the whole folder that training wrote.")
    try:
        description = json.loads(files[DESCRIPTION])
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"A newer Creepage wrote this model's {DESCRIPTION}. Upgrade to use it."
            )
        if description.pop("sha256") != _checksum(description):
            raise _damaged(DESCRIPTION)
        if description["weights_sha256"] != hashlib.sha256(files[WEIGHTS]).hexdigest():
            raise _damaged(WEIGHTS)
        card = Card.from_dict(description["card"])
        return Model(
            card,
            _regression(description["regression"]),
            ModelSpread(**description["spread"]),
            _paper(card, files[WEIGHTS]),
            tuple(description["grade_centres"]),
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(DESCRIPTION) from None


def save(model: Model, folder: Path) -> None:
    """Both files are written in full before either replaces an earlier model's."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in to_files(model).items():
        (folder / f"{name}.partial").write_bytes(data)
    for name in FILE_NAMES:
        (folder / f"{name}.partial").replace(folder / name)


def load(folder: Path) -> Model:
    paths = (folder / name for name in FILE_NAMES)
    return from_files({path.name: path.read_bytes() for path in paths if path.is_file()})


@cache
def starter(kind: MeasurementKind) -> Model | None:
    """The model that ships for this kind. Logs have none."""
    return load(STARTERS / kind) if kind in STARTER_KINDS else None


def _checksum(description: Mapping[str, Any]) -> str:
    """Of the content, not the bytes, so that other line endings or indentation do no harm."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def _damaged(name: str) -> InputError:
    return InputError(
        f"The model's {name} is damaged or was edited. Restore it from a copy, or train again."
    )


def _regression(data: Mapping[str, Any]) -> Regression:
    activity, humidity = (
        Curve(curve["low"], curve["high"], tuple(curve["rises"]))
        for curve in (data["activity"], data["humidity"])
    )
    floors, weights, backstop = (tuple(data[key]) for key in ("floors", "weights", "backstop"))
    return Regression(floors, weights, backstop, activity, humidity, data["intercept"])


def _paper(card: Card, weights: bytes) -> PaperModel | None:
    if card.paper_method is None:
        return None
    try:
        kind = Forest if card.paper_method is TrainingMethod.RANDOM_FOREST else SaeDbn
        return kind.from_arrays(tensors.load(weights))
    except (SafetensorError, KeyError, TypeError):
        raise _damaged(WEIGHTS) from None
