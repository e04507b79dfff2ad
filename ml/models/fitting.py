"""Fitting the regression, to swabs or to grades alone.

It is least squares with signs constrained and mild priors. The priors count for more as the labels
get noisier, so a dozen rough swabs give straight lines and sixty good ones may bend them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr

from ml.models.model import HUMIDITY_SLOPE, HUMIDITY_TOLERANCE_PCT
from ml.models.regression import Array, Curve, Regression, rising_basis

FLOOR_SHARE = 0.02
# The mean reading is a fair index on any instrument. Other statistics must earn their weight.
MEAN_WEIGHT_SD = 1.0
WEIGHT_SD = 0.2
ACTIVITY_BEND_SD = 0.35
HUMIDITY_BEND_SD = 0.75
BACKSTOP_MARGIN = 0.15
NOISE_PRIOR = 0.1
BENDS = np.array([[1.0, -1.0, 0.0], [0.0, 1.0, -1.0]])


@dataclass(frozen=True, eq=False)
class Labels:
    """In ln ESDD. A swab has equal ends; a grade is known only to lie between them."""

    low: Array
    high: Array
    centre: Array
    weight: Array
    """Adds up to 1 for each string: ten recordings of one string are not ten swabs."""

    def __getitem__(self, rows: object) -> Self:
        columns = (self.low, self.high, self.centre, self.weight)
        return type(self)(*(column[np.asarray(rows)] for column in columns))

    @property
    def banded(self) -> np.typing.NDArray[np.bool_]:
        return self.high > self.low


def fit_regression(statistics: Array, humidity_pct: Array, labels: Labels) -> Regression:
    """First weigh the statistics into one index, then let the index bend."""
    floors = np.array([_floor(column) for column in statistics.T])
    logs = np.log(statistics + floors)
    spreads = np.maximum(logs.std(axis=0), 0.05)
    driest = float(humidity_pct.min()) - HUMIDITY_TOLERANCE_PCT
    wettest = float(humidity_pct.max()) + HUMIDITY_TOLERANCE_PCT
    dryness = -rising_basis(humidity_pct, driest, wettest)
    usual_fall = HUMIDITY_SLOPE * (wettest - driest)

    shrinkage = np.diag(1 / np.array([MEAN_WEIGHT_SD, *[WEIGHT_SD] * (spreads.size - 1)]))
    weights = _solve(logs / spreads, shrinkage, dryness, usual_fall, labels)[0] / spreads
    index = logs @ weights
    low = float(index.min())
    high = max(float(index.max()), low + 1e-6)
    stiffness = BENDS / (ACTIVITY_BEND_SD * max(high - low, 0.1) / 3)
    basis = rising_basis(index, low, high)
    rises, falls, intercept = _solve(basis, stiffness, dryness, usual_fall, labels)
    if not weights.any():
        rises = np.zeros(3)
    slope = float(index.std() / spreads[0])
    return Regression(
        tuple(floors.tolist()),
        tuple(weights.tolist()),
        (slope, float(np.min(index - slope * logs[:, 0])) - BACKSTOP_MARGIN),
        Curve(low, high, tuple(rises.tolist())),
        Curve(driest, wettest, tuple(falls.tolist())),
        intercept,
    )


def _floor(values: Array) -> float:
    """Small beside the quieter recordings, whatever the instrument's scale."""
    positive = np.sort(values[values > 0])
    if not positive.size:
        return 1.0
    return float(positive[positive.size // 4] * (FLOOR_SHARE if values.all() else 10 * FLOOR_SHARE))


def _solve(
    activity: Array, activity_prior: Array, dryness: Array, usual_fall: float, labels: Labels
) -> tuple[Array, Array, float]:
    """Coefficients for activity and for humidity, none negative, and the intercept."""
    count = activity.shape[1]
    prior = np.zeros((len(activity_prior) + 3, count + 3))
    prior[:-3, :count] = activity_prior
    prior[-3:-1, count:] = BENDS / (HUMIDITY_BEND_SD * usual_fall / 3)
    # Where humidity never varied, this row alone sets its slope.
    prior[-1, count:] = 1 / usual_fall
    prior_target = np.eye(len(prior))[-1]

    design = np.hstack([activity, dryness])
    strings, root = labels.weight.sum(), np.sqrt(labels.weight)
    centre = labels.weight @ design / strings
    weighted = (design - centre) * root[:, None]
    target, unknown, noise = labels.centre, np.zeros_like(root), 2 * NOISE_PRIOR
    for _ in range(25 if labels.banded.any() else 3):
        mean = float(labels.weight @ target / strings)
        coefficients, _ = nnls(
            np.vstack([weighted, noise * prior]),
            np.concatenate([(target - mean) * root, noise * prior_target]),
            maxiter=1000,
        )
        fitted = mean + (design - centre) @ coefficients
        if labels.banded.any():
            target, unknown = _expected_within_bands(labels, fitted, noise)
        squares = labels.weight @ ((target - fitted) ** 2 + unknown)
        noise = float(np.sqrt((squares + NOISE_PRIOR**2) / max(strings - 3, 1)))
    return coefficients[:count], coefficients[count:], mean - float(centre @ coefficients)


def _expected_within_bands(labels: Labels, fitted: Array, noise: float) -> tuple[Array, Array]:
    """The mean and variance of each true value, given its band: the E step of EM."""
    near = np.clip(fitted, labels.low - 5 * noise, labels.high + 5 * noise)
    a, b = (labels.low - near) / noise, (labels.high - near) / noise
    mass = np.maximum(ndtr(b) - ndtr(a), 1e-12) * np.sqrt(2 * np.pi)
    at_a, at_b = np.exp(-a * a / 2) / mass, np.exp(-b * b / 2) / mass
    variance = noise**2 * (1 + a * at_a - b * at_b - (at_a - at_b) ** 2)
    return (
        np.where(labels.banded, near + noise * (at_a - at_b), labels.centre),
        np.where(labels.banded, variance.clip(min=0), 0),
    )
