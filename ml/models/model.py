"""A trained model, and the estimate that it makes from screened rows."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ml.grading.grades import EDGES_MG_CM2, GRADES, Grade
from ml.kinds import RULES
from ml.leakage.forest import Forest
from ml.measurements.series import Floats, Measurement
from ml.models.card import Card
from ml.models.methods import TrainingMethod
from ml.models.regression import Array, Regression
from ml.uv.sae_dbn import SaeDbn

Z_90 = NormalDist().inv_cdf(0.95)
LN_EDGES = np.log(EDGES_MG_CM2)
LEAST_ESDD_MG_CM2 = 0.001
LN_LIMITS = (math.log(LEAST_ESDD_MG_CM2), math.log(10.0))
HUMIDITY_TOLERANCE_PCT = 2.0
HUMIDITY_SLOPE = 0.06
"""The fall in ln ESDD per point of humidity that is assumed, give or take as much again."""
EXTRAPOLATION_SD = 0.25
MAX_SAMPLING_SD = 0.5
MAX_PULL = 0.3
FADE = 0.3

PaperModel = SaeDbn | Forest


@dataclass(frozen=True)
class ModelSpread:
    """Standard deviations in ln ESDD."""

    below: float
    above: float
    sampling: float
    """The part that comes from recordings being only `typical_s` long."""
    typical_s: float


@dataclass(frozen=True)
class Estimate:
    """A split normal distribution over ln ESDD."""

    ln_esdd: float
    sd_below: float
    sd_above: float

    @property
    def esdd_mg_cm2(self) -> float:
        return _esdd(self.ln_esdd)

    @property
    def low_mg_cm2(self) -> float:
        return _esdd(self.ln_esdd - Z_90 * self.sd_below)

    @property
    def high_mg_cm2(self) -> float:
        return _esdd(self.ln_esdd + Z_90 * self.sd_above)

    def probabilities(self) -> dict[Grade, float]:
        below = [
            NormalDist(0, self.sd_above if gap > 0 else self.sd_below).cdf(gap)
            for gap in (LN_EDGES - self.ln_esdd).tolist()
        ]
        return dict(zip(GRADES, np.diff([0, *below, 1]).round(4).tolist(), strict=True))


def _esdd(ln_esdd: float) -> float:
    return float(f"{math.exp(min(max(ln_esdd, LN_LIMITS[0]), LN_LIMITS[1])):.4g}")


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    regression: Regression
    spread: ModelSpread
    paper: PaperModel | None
    grade_centres: tuple[float, ...]
    """The mean ln ESDD of each grade's examples, which turns the paper model's votes into one."""

    def ln_esdd(self, index: float, humidity_pct: float) -> float:
        """By the regression alone."""
        return float(self.regression.ln_esdd(np.array(index), np.array(humidity_pct)))

    def activity_beyond(self, index: float) -> float:
        """How far above the activity seen in training, or below it if negative."""
        seen = self.regression.activity
        return index - min(max(index, seen.low), seen.high)

    def humidity_beyond_pct(self, humidity_pct: float) -> float:
        seen = self.regression.humidity
        return max(seen.low - humidity_pct, humidity_pct - seen.high, 0.0)

    def paper_share(self, index: float, humidity_pct: float) -> float:
        """Votes mean nothing outside the training range, so their weight fades out towards it."""
        seen = self.regression.activity
        inside = min(index - seen.low, seen.high - index) / FADE
        inside = min(inside, 1 - self.humidity_beyond_pct(humidity_pct))
        return self.card.paper_weight * min(max(inside, 0.0), 1.0)

    def estimate(
        self,
        index: float,
        humidity_pct: float,
        votes: Array | None,
        usable_s: float,
        humidity_sd_pct: float = 0.0,
    ) -> Estimate:
        ln_esdd = fitted = self.ln_esdd(index, humidity_pct)
        shortness = max(self.spread.typical_s / usable_s - 1, 0.0)
        extra = math.hypot(
            min(self.spread.sampling * math.sqrt(shortness), MAX_SAMPLING_SD),
            EXTRAPOLATION_SD * self.activity_beyond(index),
            HUMIDITY_SLOPE * self.humidity_beyond_pct(humidity_pct),
            max(self.regression.humidity.slope, HUMIDITY_SLOPE) * humidity_sd_pct,
        )
        below, above = math.hypot(self.spread.below, extra), math.hypot(self.spread.above, extra)
        if votes is not None and self.card.method is TrainingMethod.DEFAULT:
            share = self.paper_share(index, humidity_pct)
            ln_esdd += share * float(pull(np.array(fitted), votes, self.grade_centres))
        elif votes is not None:
            ln_esdd = float(within_voted_band(np.array(fitted), votes))
            dirtiest_seen = self.card.grades[-1].band_mg_cm2[1]
            if self.activity_beyond(index) > 0 or fitted > math.log(min(dirtiest_seen, 0.4)):
                ln_esdd = max(ln_esdd, fitted)
            # Where the classifier and the regression disagree, the interval spans both.
            above = max(above, (fitted - ln_esdd) / Z_90)
            below = max(below, (ln_esdd - fitted) / Z_90)
        return Estimate(ln_esdd, below, above)


def paper_input(rows: Measurement) -> Floats:
    return RULES[rows.kind].paper_input(rows)


def voted_rank(votes: Array) -> np.typing.NDArray[np.intp]:
    """The majority's grade; a tie goes to the dirtier."""
    return np.asarray(len(GRADES) - 1 - votes[..., ::-1].argmax(axis=-1))


def pull(fitted: Array, votes: Array, grade_centres: tuple[float, ...]) -> Array:
    """From the regression towards the paper model: never far, and never down within grade IV."""
    least = -np.clip(LN_EDGES[-1] - fitted, 0, MAX_PULL)
    towards: Array = np.clip(votes @ np.array(grade_centres) - fitted, least, MAX_PULL)
    return towards


def within_voted_band(fitted: Array, votes: Array) -> Array:
    rank = voted_rank(votes)
    edges = np.array([-np.inf, *LN_EDGES, np.inf])
    within: Array = np.clip(fitted, edges[rank] + 0.01, edges[rank + 1] - 0.01)
    return within
