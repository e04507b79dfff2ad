"""The UV paper's comparison of SAE-DBN with AE-DBN."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from ml.experiments import finding
from ml.grading.grades import GRADES, Grade
from ml.measurements.series import Floats
from ml.models.card import Confusion, confusion_matrix
from ml.models.methods import TrainingMethod
from ml.models.training import fit_paper_model, require_torch
from ml.simulation.spot_areas import uv_measurement
from ml.uv.sae_dbn import SaeDbn
from ml.uv.samples import FRAME_RATE_HZ, SAMPLE_FRAMES, samples_px

PAPER_ACCURACY = {
    TrainingMethod.SAE_DBN: {80.0: 0.9125, 85.0: 0.93125, 90.0: 0.925},
    TrainingMethod.AE_DBN: {80.0: 0.80625, 85.0: 0.825, 90.0: 0.83125},
}
ESDD_RANGES_MG_CM2 = ((0.03, 0.06), (0.06, 0.10), (0.10, 0.25), (0.25, 0.35))
DISCS_PER_GRADE = 5
RANKS = np.repeat(np.arange(1, 5), DISCS_PER_GRADE)
# For each disc, which makes the paper's 320 and 160.
TRAINING_SAMPLES, TEST_SAMPLES = 16, 8
HUMIDITY_TOLERANCE_PCT = 2.0

Pairs = list[tuple[Grade, Grade]]


@dataclass(frozen=True)
class NetworkScore:
    accuracy: float
    confusion: Confusion


@dataclass(frozen=True)
class NetworkTrial:
    method: TrainingMethod
    humidity_pct: float
    paper_accuracy: float
    same_strings: NetworkScore
    """The paper's protocol: later samples of the discs that it trained on."""
    new_strings: NetworkScore


@dataclass(frozen=True)
class SaeDbnExperiment:
    repeats: int
    trials: tuple[NetworkTrial, ...]
    findings: tuple[str, ...]


def run(repeats: int = 5, seed: int = 0) -> SaeDbnExperiment:
    require_torch()
    rng = np.random.default_rng(seed)
    same: dict[tuple[TrainingMethod, float], Pairs] = defaultdict(list)
    new: dict[tuple[TrainingMethod, float], Pairs] = defaultdict(list)
    for humidity_pct, repeat in product(PAPER_ACCURACY[TrainingMethod.SAE_DBN], range(repeats)):
        discs, others = _film(humidity_pct, rng), _film(humidity_pct, rng)
        training = list(discs[:, :TRAINING_SAMPLES])
        for method in PAPER_ACCURACY:
            humidities_pct = np.full(RANKS.size, humidity_pct)
            classifier = fit_paper_model(method, training, RANKS, humidities_pct, seed + repeat)
            assert isinstance(classifier, SaeDbn)
            same[method, humidity_pct] += _classify(classifier, discs)
            new[method, humidity_pct] += _classify(classifier, others)
    trials = tuple(
        NetworkTrial(method, pct, accuracy, _score(same[method, pct]), _score(new[method, pct]))
        for method, by_humidity in PAPER_ACCURACY.items()
        for pct, accuracy in by_humidity.items()
    )
    return SaeDbnExperiment(repeats, trials, _findings(trials))


def _film(humidity_pct: float, rng: np.random.Generator) -> Floats:
    """Twenty discs, by sample, by frame."""
    duration_s = (TRAINING_SAMPLES + TEST_SAMPLES) * SAMPLE_FRAMES / FRAME_RATE_HZ
    clips = (
        uv_measurement(
            rng.uniform(*ESDD_RANGES_MG_CM2[rank - 1]),
            humidity_pct + HUMIDITY_TOLERANCE_PCT * rng.uniform(-1, 1),
            duration_s,
            seed=rng,
        )
        for rank in RANKS
    )
    return np.stack([samples_px(clip) for clip in clips])


def _classify(classifier: SaeDbn, discs: Floats) -> Pairs:
    given = classifier.networks[0].logits(discs[:, TRAINING_SAMPLES:]).argmax(axis=-1)
    return [
        (GRADES[rank], GRADES[at]) for rank, row in zip(RANKS, given, strict=True) for at in row
    ]


def _score(pairs: Pairs) -> NetworkScore:
    return NetworkScore(
        sum(true is given for true, given in pairs) / len(pairs), confusion_matrix(pairs)
    )


def _findings(trials: tuple[NetworkTrial, ...]) -> tuple[str, ...]:
    sparse = [trial for trial in trials if trial.method is TrainingMethod.SAE_DBN]
    plain = [trial for trial in trials if trial.method is TrainingMethod.AE_DBN]
    accuracies = np.array([trial.same_strings.accuracy for trial in sparse])
    gain = float(accuracies.mean() - np.mean([trial.same_strings.accuracy for trial in plain]))
    counts = np.sum([trial.same_strings.confusion for trial in sparse], axis=0)
    wrong = counts.sum() - np.trace(counts)
    adjacent = (np.trace(counts, 1) + np.trace(counts, -1)) / wrong if wrong else math.nan
    return (
        finding(
            "SAE-DBN is over 90% right at each humidity",
            bool(accuracies.min() > 0.9),
            f"{accuracies.min():.1%} to {accuracies.max():.1%}",
        ),
        finding("sparsity adds about 10 points", gain > 0.05, f"{100 * gain:+.1f} points"),
        finding("errors fall in the next grade", not adjacent < 0.95, f"{adjacent:.0%} of them"),
    )
