"""From held-out predictions to an error, its bound, an interval, and the verdict on a model."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from scipy.stats import chi2

from ml.models.card import MAX_ERROR_BOUND, MIN_GRADES, MIN_STRINGS
from ml.models.fitting import Labels
from ml.models.model import Z_90
from ml.models.regression import Array

MAX_SHARE_OF_GUESSING = 0.75
"""The bound must be this far below the error of ignoring the recordings, which shuffled labels
from a narrow range could otherwise pass."""
LEAST_ERROR = 0.01
ERRORS = np.geomspace(LEAST_ERROR, 5, 400)


@dataclass(frozen=True)
class Error:
    """RMS error in ln ESDD, and its 95% upper confidence bound. Each string counts once."""

    rms: float
    bound: float


def held_out_error(predicted: Array, labels: Labels) -> Error:
    strings = float(labels.weight.sum())
    if not labels.banded.any():
        rms = max(
            math.sqrt(labels.weight @ (predicted - labels.centre) ** 2 / strings), LEAST_ERROR
        )
        return Error(rms, rms * math.sqrt(strings / chi2.ppf(0.05, strings)))
    # A grade hides the error within its band, so find the errors that would explain how often, and
    # how far, predictions fall outside. These are the median and 95% point under a flat prior.
    a, b = ((ends - predicted) / ERRORS[:, None] for ends in (labels.low, labels.high))
    in_band = np.log(np.maximum(ndtr(b) - ndtr(a), 1e-300))
    at_swab = -a * a / 2 - np.log(ERRORS[:, None])
    likelihood = np.where(labels.banded, in_band, at_swab) @ labels.weight
    mass = np.cumsum(np.exp(likelihood - likelihood.max()) * ERRORS)
    rms, bound = ERRORS[np.searchsorted(mass, np.array([0.5, 0.95]) * mass[-1])].tolist()
    return Error(rms, bound)


def interval_sds(predicted: Array, labels: Labels, error: Error) -> tuple[float, float]:
    """The spread below and above an estimate.

    The upper end, on which washing is planned, takes the bound. The lower takes the error itself,
    or the interval would be far wider than nine in ten needs. Both grow if even the bound does not
    span the conformal quantile of the misses, as happens when errors have heavy tails.

    Grades hide the error, and a dozen pass for calibrated only when they hide most of it. So the
    lower end then takes the bound too, and less of it as more strings leave less to luck.
    """
    misses = np.sort(np.abs(predicted - np.clip(predicted, labels.low, labels.high)))
    rank = math.ceil(0.9 * (misses.size + 1))
    conformal = float(misses[min(rank, misses.size) - 1])
    growth = max(1.0, conformal / (Z_90 * error.bound))
    strings = float(labels.weight.sum())
    hidden = float(labels.weight @ labels.banded) / strings * min(MIN_STRINGS / strings, 1.0)
    return growth * (error.rms + hidden * (error.bound - error.rms)), growth * error.bound


def shortcomings(strings: int, grades: int, error: Error, labels: Labels) -> tuple[str, ...]:
    """What keeps a model from being calibrated, as sentences."""
    lacks = []
    if strings < MIN_STRINGS:
        lacks.append(
            f"It has {strings} swabbed strings and needs {MIN_STRINGS}. "
            f"Swab {MIN_STRINGS - strings} more."
        )
    if grades < MIN_GRADES:
        lacks.append(
            f"Its swabs span {grades} of the {MIN_GRADES} grades that it needs. "
            "Swab the quietest and the most active strings."
        )
    guess = np.full_like(labels.centre, np.average(labels.centre, weights=labels.weight))
    if error.bound >= MAX_ERROR_BOUND:
        lacks.append(
            f"Its error in ln ESDD could be as high as {error.bound:.2f}, and must be under "
            f"{MAX_ERROR_BOUND}. Check the swabs that it misses most, and add more."
        )
    elif error.bound >= MAX_SHARE_OF_GUESSING * held_out_error(guess, labels).rms:
        lacks.append(
            "It does little better than giving every string the same ESDD. Check that each swab "
            "is paired with the right recording, and swab cleaner and dirtier strings."
        )
    return tuple(lacks)
