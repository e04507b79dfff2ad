"""Training a model from labelled recordings, and scoring it on strings that it has not seen."""

import hashlib
import math
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from ml.errors import InputError
from ml.grading.grades import GRADES, grade_of
from ml.models.calibration import held_out_error, interval_sds, shortcomings
from ml.models.card import Card, Prediction, confusion_matrix
from ml.models.examples import Example
from ml.models.fitting import fit_regression
from ml.models.methods import PAPER_METHODS, TrainingMethod, check
from ml.models.model import (
    Z_90,
    Estimate,
    Model,
    ModelSpread,
    PaperModel,
    paper_input,
    pull,
    voted_rank,
    within_voted_band,
)
from ml.models.regression import Array
from ml.models.training_set import TrainingSet, prepare
from ml.reading.contents import Progress, no_progress

__all__ = ["Example", "TrainingMethod", "train", "train_on"]

REGRESSION_FOLDS = 20
PAPER_FOLDS = 3
PAPER_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5)


def train(
    examples: Sequence[Example],
    method: TrainingMethod = TrainingMethod.DEFAULT,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Model:
    """A model for one kind of recording. Its card says whether it is calibrated, and if not why."""
    data = prepare(examples)
    papers = PAPER_METHODS.get(data.kind, ())
    check(method, data.kind)
    paper_method = next(iter(papers), None) if method is TrainingMethod.DEFAULT else method
    return train_on(data, method, paper_method, seed, progress)


def train_on(
    data: TrainingSet,
    method: TrainingMethod,
    paper_method: TrainingMethod | None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Model:
    """With no `paper_method`, the regression alone."""
    labels = data.labels
    regression = fit_regression(data.statistics, data.humidity_pct, labels)
    predicted = _held_out_regression(data)
    centres = data.grade_centres()
    paper, votes, weight = None, None, 0.0
    if paper_method:
        paper, votes = _paper_model(data, paper_method, seed, progress)
        if method is TrainingMethod.DEFAULT:
            towards = pull(predicted, votes, centres)
            weight = _paper_weight(predicted, towards, data)
            predicted = predicted + weight * towards
        else:
            weight, predicted = 1.0, within_voted_band(predicted, votes)

    error = held_out_error(predicted, labels)
    below, above = interval_sds(predicted, labels, error)
    first, second = (regression.index(half) for half in data.halves)
    sampling = math.sqrt(np.mean((first - second) ** 2)) / 2
    predictions = _predictions(data, [Estimate(at, below, above) for at in predicted.tolist()])
    pairs = [(item.measured_grade, item.predicted_grade) for item in predictions]
    grades = tuple(GRADES[rank] for rank in np.unique(data.ranks))
    lacks = shortcomings(data.strings, len(grades), error, labels)
    version = hashlib.sha256(f"{data.fingerprint} {seed} {regression}".encode()).hexdigest()[:8]
    card = Card(
        name=f"{data.kind}-{method}-{version}",
        kind=data.kind,
        method=method,
        starter=False,
        calibrated=not lacks,
        lacks=lacks,
        fingerprint=data.fingerprint,
        seed=seed,
        strings=data.strings,
        grades=grades,
        rms_ln_error=error.rms,
        rms_ln_error_bound=error.bound,
        accuracy=sum(true is given for true, given in pairs) / len(pairs),
        confusion=confusion_matrix(pairs),
        predictions=predictions,
        humidity_range_pct=_extent(data.humidity_pct),
        activity_name=data.activity_name,
        activity_range=_extent(data.statistics[:, 0]),
        paper_method=paper_method,
        paper_weight=weight,
        paper_accuracy=None if votes is None else float(np.mean(voted_rank(votes) == data.ranks)),
        left_out=data.left_out,
    )
    progress(1.0)
    spread = ModelSpread(below, above, sampling, float(np.median(data.usable_s)))
    return Model(card, regression, spread, paper, centres)


def _held_out_regression(data: TrainingSet) -> Array:
    predicted = np.empty(data.ranks.size)
    for held in data.folds(REGRESSION_FOLDS):
        fit = fit_regression(data.statistics[~held], data.humidity_pct[~held], data.labels[~held])
        predicted[held] = fit.ln_esdd(fit.index(data.statistics[held]), data.humidity_pct[held])
    return predicted


def _paper_model(
    data: TrainingSet, method: TrainingMethod, seed: int, progress: Progress
) -> tuple[PaperModel, Array]:
    """The paper's classifier trained on everything, and each example's held-out votes."""
    inputs = [paper_input(rows) for rows in data.rows]

    def fit(used: NDArray[np.bool_]) -> PaperModel:
        chosen = [inputs[at] for at in np.flatnonzero(used)]
        return fit_paper_model(method, chosen, data.ranks[used], data.humidity_pct[used], seed)

    votes = np.empty((len(inputs), len(GRADES)))
    for done, held in enumerate(data.folds(PAPER_FOLDS), 1):
        classifier = fit(~held)
        for at in np.flatnonzero(held):
            votes[at] = classifier.votes(inputs[at], data.humidity_pct[at])
        progress(done / (PAPER_FOLDS + 1))
    return fit(np.ones(len(inputs), np.bool_)), votes


def fit_paper_model(
    method: TrainingMethod,
    inputs: Sequence[NDArray[np.float32]],
    ranks: NDArray[np.intp],
    humidity_pct: Array,
    seed: int,
) -> PaperModel:
    # Imported here because each library takes a second to load, and torch is optional.
    if method is TrainingMethod.RANDOM_FOREST:
        from ml.leakage.forest_training import train_forest

        return train_forest(inputs, ranks, seed)
    require_torch()
    from ml.uv.sae_dbn_training import train_sae_dbn

    return train_sae_dbn(
        inputs, ranks, humidity_pct, sparse=method is TrainingMethod.SAE_DBN, seed=seed
    )


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(
            "Training on UV video needs PyTorch, which is not installed. Start Creepage with "
            "./run, or run `pip install '.[all]'` in its folder. Grading works without it."
        )


def _paper_weight(predicted: Array, towards: Array, data: TrainingSet) -> float:
    """The weight that cuts the held-out error most, if it does so by more than luck would."""
    labels = data.labels

    def squares(weight: float) -> Array:
        blended = predicted + weight * towards
        misses = blended - np.clip(blended, labels.low, labels.high)
        return np.bincount(data.string_of, labels.weight * misses**2).astype(np.float64)

    best = min(PAPER_WEIGHTS, key=lambda weight: squares(weight).sum())
    gains = squares(0.0) - squares(best)
    return best if gains.mean() > Z_90 * gains.std(ddof=1) / math.sqrt(gains.size) else 0.0


def _predictions(data: TrainingSet, estimates: Sequence[Estimate]) -> tuple[Prediction, ...]:
    predictions = (
        Prediction(
            example=place,
            string=example.string,
            measured_grade=example.true_grade,
            measured_mg_cm2=None if example.esdd_mg_cm2 is None else float(example.esdd_mg_cm2),
            predicted_grade=grade_of(estimate.esdd_mg_cm2),
            predicted_mg_cm2=estimate.esdd_mg_cm2,
            low_mg_cm2=estimate.low_mg_cm2,
            high_mg_cm2=estimate.high_mg_cm2,
        )
        for place, example, estimate in zip(data.places, data.examples, estimates, strict=True)
    )
    return tuple(sorted(predictions, key=lambda prediction: prediction.example))


def _extent(values: Array) -> tuple[float, float]:
    return float(values.min()), float(values.max())
