"""The leakage current paper's study of its random forest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from ml.experiments import finding
from ml.leakage.features import (
    BASIC_NAMES,
    FEATURE_NAMES,
    features,
    histogram_edges,
    parameters,
)
from ml.leakage.forest_training import grow
from ml.measurements.series import Floats
from ml.simulation.current import waveform_measurement
from ml.simulation.surface import SPECIMEN_SCATTER, specimen_factor

LEVELS_MG_CM2 = {"light": 0.06, "moderate": 0.08, "heavy": 0.12, "very heavy": 0.25}
HUMIDITY_PCT = 95.0
SETS_PER_LEVEL = 125
SET_S = 144.0
"""Five hours at each level, cut into its 125 data sets."""
TEST_SHARE = 0.3
SETS_PER_STRING = 5
TREE_COUNTS = (10, 50, 70, 100, 200, 300, 500)
FEATURE_SETS = {
    "basic": slice(len(BASIC_NAMES)),
    "histogram": slice(len(BASIC_NAMES), None),
    "all": slice(None),
}

Levels = NDArray[np.intp]


@dataclass(frozen=True)
class ForestTrial:
    protocol: str
    out_of_bag_error: dict[int, float]
    accuracy: dict[str, dict[int, float]]
    """By feature set, then by trees."""
    vote_shares: dict[str, list[float]]
    mean_decrease_in_accuracy: dict[str, float]
    mean_decrease_in_gini: dict[str, float]


@dataclass(frozen=True)
class ForestExperiment:
    trials: tuple[ForestTrial, ...]
    findings: tuple[str, ...]


def run(seed: int = 0, set_s: float = SET_S) -> ForestExperiment:
    rng = np.random.default_rng(seed)
    paper = _trial("The paper's protocol: one disc at each level", SETS_PER_LEVEL, set_s, rng)
    by_string = _trial("Split by string: 25 discs at each level", SETS_PER_STRING, set_s, rng)
    return ForestExperiment((paper, by_string), _findings(paper, by_string))


def _trial(
    protocol: str, sets_per_disc: int, set_s: float, rng: np.random.Generator
) -> ForestTrial:
    levels = np.repeat(np.arange(len(LEVELS_MG_CM2)), SETS_PER_LEVEL)
    discs_mg_cm2 = [
        esdd_mg_cm2 * specimen_factor(SPECIMEN_SCATTER, rng)
        for esdd_mg_cm2 in LEVELS_MG_CM2.values()
        for _ in range(SETS_PER_LEVEL // sets_per_disc)
    ]
    sets = [
        parameters(waveform_measurement(esdd_mg_cm2, HUMIDITY_PCT, set_s, seed=rng, scatter=0))
        for esdd_mg_cm2 in np.repeat(discs_mg_cm2, sets_per_disc).tolist()
    ]
    block = 1 if sets_per_disc == SETS_PER_LEVEL else sets_per_disc
    blocks = levels.size // block
    held = np.repeat(rng.permutation(blocks) < TEST_SHARE * blocks, block)
    edges = histogram_edges([sets[at] for at in np.flatnonzero(~held).tolist()])
    table = np.stack([features(values, edges) for values in sets])

    seed = int(rng.integers(2**31))
    forests = {
        name: grow(table[~held, columns], levels[~held], seed, TREE_COUNTS[-1])
        for name, columns in FEATURE_SETS.items()
    }
    votes = {name: _votes(forests[name], table[held, at]) for name, at in FEATURE_SETS.items()}
    forest, shares = forests["all"], votes["all"].mean(axis=0)
    unseen = np.ones((TREE_COUNTS[-1], np.count_nonzero(~held)), np.bool_)
    for tree, drawn in enumerate(forest.estimators_samples_):
        unseen[tree, drawn] = False
    out_of_bag = _accuracy(_votes(forest, table[~held]) & unseen[..., None], levels[~held])
    falls = _permutation_importance(forest, table[~held], levels[~held], unseen, rng)
    return ForestTrial(
        protocol,
        {trees: 1 - share for trees, share in out_of_bag.items()},
        {name: _accuracy(cast, levels[held]) for name, cast in votes.items()},
        {
            name: shares[levels[held] == at].mean(0).tolist()
            for at, name in enumerate(LEVELS_MG_CM2)
        },
        dict(zip(FEATURE_NAMES, falls, strict=True)),
        dict(zip(FEATURE_NAMES, forest.feature_importances_.tolist(), strict=True)),
    )


def _votes(forest: RandomForestClassifier, table: Floats) -> NDArray[np.bool_]:
    """By tree, data set and level."""
    chosen = np.array([tree.predict(table) for tree in forest.estimators_])
    return np.asarray(chosen[..., None] == np.arange(len(LEVELS_MG_CM2)))


def _accuracy(votes: NDArray[np.bool_], levels: Levels) -> dict[int, float]:
    """Trees are independent, so the first n of a forest are a forest of n."""
    tallies = {trees: votes[:trees].sum(axis=0) for trees in TREE_COUNTS}
    return {
        trees: float(np.mean((tally.argmax(axis=1) == levels)[tally.any(axis=1)]))
        for trees, tally in tallies.items()
    }


def _permutation_importance(
    forest: RandomForestClassifier,
    table: Floats,
    levels: Levels,
    unseen: NDArray[np.bool_],
    rng: np.random.Generator,
) -> list[float]:
    """Breiman's measure: each tree's loss on its out-of-bag sets when one feature is shuffled."""
    count = table.shape[1]
    falls = []
    for tree, rows in zip(forest.estimators_, unseen, strict=True):
        variants = np.tile(table[rows], (count + 1, 1, 1))
        variants[np.arange(count), :, np.arange(count)] = rng.permuted(table[rows].T, axis=1)
        given = tree.predict(variants.reshape(-1, count)).reshape(count + 1, -1)
        right = (given == levels[rows]).mean(axis=1)
        falls.append(right[-1] - right[:-1])
    return [float(fall) for fall in np.mean(falls, axis=0)]


def _findings(paper: ForestTrial, by_string: ForestTrial) -> tuple[str, ...]:
    error = max(error for trees, error in paper.out_of_bag_error.items() if trees > 70)
    same, new = paper.accuracy["all"][500], by_string.accuracy["all"][500]
    alone = max(paper.accuracy["basic"][500], paper.accuracy["histogram"][500])
    light, heaviest = paper.vote_shares["light"][0], paper.vote_shares["very heavy"][-1]
    return (
        finding("out-of-bag error is zero above 70 trees", error == 0, f"up to {error:.1%}"),
        finding(
            "all 48 features are over 98% right", same > 0.98, f"{same:.1%}; {new:.1%} on new discs"
        ),
        finding(
            "all 48 clearly beat either set alone",
            same > alone + 0.01,
            f"{same:.1%} against {alone:.1%}",
        ),
        finding(
            "the true level takes over 95% of the votes",
            min(light, heaviest) > 0.95,
            f"{light:.1%} for light and {heaviest:.1%} for very heavy",
        ),
    )
