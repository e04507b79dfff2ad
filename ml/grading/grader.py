"""From a measurement to an assessment. Light enough for the web process: NumPy only."""

import math
from dataclasses import replace

import numpy as np

from ml.errors import InputError
from ml.grading.assessment import (
    Capture,
    Explanation,
    GradingResult,
    HazardKind,
    Reason,
    Refusal,
    Status,
)
from ml.grading.grades import GRADES, Grade, grade_of
from ml.grading.screening import MIN_HUMIDITY_PCT, Screened, flashover, screen
from ml.kinds import RULES
from ml.kinds.base import MIN_ROWS
from ml.measurements.series import Measurement
from ml.models.activity import statistics, trend
from ml.models.methods import TrainingMethod
from ml.models.model import LEAST_ESDD_MG_CM2, Z_90, Estimate, Model, paper_input, voted_rank
from ml.models.regression import Array
from ml.models.store import starter

NO_MODEL = "none"
# In steps of the activity index, which are about steps of ln ESDD.
RANGE_MARGIN = 0.15
QUIET_MARGIN = 0.7
UNSTEADY_MARGIN = 0.5

FAINT_RATIO = 20.0

NO_STARTER = Refusal(
    Reason.NOT_CALIBRATED,
    "A log of peak or RMS values has no starter model, so it gives trends and alarms only. "
    "Calibrate its setup with swabs to get a grade.",
)
HAZARD_ADVICE = {
    HazardKind.HEAVY_ACTIVITY: "The activity is heavy: have the string looked at soon.",
    HazardKind.FLASHOVER: "A trip in damp air may be a flashover: check the protection records.",
    HazardKind.DRY_DISCHARGE: "Discharge in dry air suggests damage: inspect, don't wash.",
}


def assess(measurement: Measurement, capture: Capture, model: Model | None = None) -> GradingResult:
    """Without a model, the starter for this kind of measurement is used."""
    model = model or starter(measurement.kind)
    if model and model.card.kind is not measurement.kind:
        raise InputError(
            f"The model {model.card.name} grades {model.card.kind.label}, not "
            f"{measurement.kind.label}. Choose a model trained on this kind of recording."
        )
    screened = screen(measurement, capture)
    activity, index = {"usable_s": screened.usable_s}, None
    if screened.rows.time_s.size:
        measured = statistics(screened.rows)
        activity |= measured | trend(screened.rows)
        index = _index(model, measured) if model else None

    if screened.refusal or not model:
        result = _inconclusive(screened.refusal or NO_STARTER, screened, capture, model, index)
    else:
        assert index is not None
        if refusal := _too_quiet(screened, capture, model, index, activity):
            result = _inconclusive(refusal, screened, capture, model, None)
            if doubt := RULES[measurement.kind].doubt(screened.rows):
                result = replace(result, message=f"{result.message} {doubt}")
        else:
            result = _conclusive(screened, capture, model, index)
    sentences = [result.message]
    if result.grade and capture.humidity_sd_pct:
        sentences.append(
            f"The humidity, {capture.humidity_pct:.0f}%, is a weather station's, "
            "so the interval is wider."
        )
    if result.hazard and result.reason is not Reason.FLASHOVER:
        sentences.append(HAZARD_ADVICE[result.hazard])
    return replace(result, message=" ".join(sentences), activity=activity)


def _index(model: Model, measured: dict[str, float]) -> float:
    return float(model.regression.index(np.array(list(measured.values()))))


def _is_quiet(screened: Screened, model: Model, index: float) -> bool:
    return screened.shows_no_discharge or model.activity_beyond(index) < -QUIET_MARGIN


def _too_quiet(
    screened: Screened, capture: Capture, model: Model, index: float, activity: dict[str, float]
) -> Refusal | None:
    card, quiet = model.card, _is_quiet(screened, model, index)
    faint = activity[card.activity_name] * FAINT_RATIO < card.activity_range[0]
    return RULES[card.kind].refuse_quiet(
        capture, calibrated=card.calibrated, quiet=quiet, faint=faint
    )


def _inconclusive(
    refusal: Refusal, screened: Screened, capture: Capture, model: Model | None, index: float | None
) -> GradingResult:
    looks_like = _looks_like(model, index, capture) if model and index is not None else None
    # A level that stands still is most likely a fault, but a heavy one is too grave to pass over.
    if screened.stuck and looks_like is not Grade.IV:
        looks_like = None
    if model and screened.frozen:
        frozen = _looks_like(model, _index(model, statistics(screened.frozen)), capture)
        looks_like = frozen if frozen is Grade.IV else looks_like
    # A steady current has no quiet spell to be raised above, but a model can tell that it is high.
    high = looks_like in (Grade.III, Grade.IV)
    if screened.cut_off and high and capture.energised is not False:
        refusal = flashover()
    return GradingResult(
        Status.INCONCLUSIVE,
        refusal.message,
        model.card.name if model else NO_MODEL,
        reason=refusal.reason,
        hazard=_hazard(refusal.reason, screened, capture, looks_like),
    )


def _looks_like(model: Model, index: float, capture: Capture) -> Grade:
    """The grade that this much activity would get in humid air."""
    driest, wettest = model.card.humidity_range_pct
    humidity_pct = capture.humidity_pct
    if humidity_pct is None:
        humidity_pct = (driest + wettest) / 2
    ln_esdd = model.ln_esdd(index, min(max(humidity_pct, driest), wettest))
    return grade_of(math.exp(min(ln_esdd, 0.0)))


def _hazard(
    reason: Reason, screened: Screened, capture: Capture, looks_like: Grade | None
) -> HazardKind | None:
    if reason is Reason.FLASHOVER:
        return HazardKind.FLASHOVER
    if capture.humidity_pct is not None and capture.humidity_pct < MIN_HUMIDITY_PCT:
        rows = screened.rows
        active = looks_like is not None and RULES[rows.kind].is_dry_discharge(rows, looks_like)
        return HazardKind.DRY_DISCHARGE if active or screened.overloaded else None
    # The recording may have begun after the current rose, so that nothing in it looks raised.
    if screened.cut_off and capture.energised is not False:
        return HazardKind.FLASHOVER
    return HazardKind.HEAVY_ACTIVITY if looks_like is Grade.IV or screened.overloaded else None


def _conclusive(screened: Screened, capture: Capture, model: Model, index: float) -> GradingResult:
    card, humidity_pct = model.card, capture.humidity_pct
    assert humidity_pct is not None
    doubts = [] if card.calibrated else [_uncalibrated(model)]
    doubts += screened.doubts
    rules = RULES[card.kind]
    upper_rows = rules.at_most(screened.rows)
    headroom = _index(model, statistics(upper_rows)) - index if upper_rows else 0.0
    if (worst := _worst_spell(screened, model)) > index + _unsteady_margin(screened, model):
        index = worst
        doubts.append("Activity changed greatly during it, so its most active third was graded.")
    upper_bound_only = card.calibrated and _is_quiet(screened, model, index)
    upper_index = index + headroom
    if upper_bound_only:
        index = model.regression.activity.low
    outside = _outside_range(model, index, humidity_pct) if card.calibrated else []

    votes = model.paper.votes(paper_input(screened.rows), humidity_pct) if model.paper else None
    estimate = model.estimate(
        index,
        humidity_pct,
        None if upper_bound_only else votes,
        screened.usable_s,
        capture.humidity_sd_pct,
    )
    if headroom > 0 and upper_index > index:
        estimate = _reaching(model, estimate, index, upper_index, humidity_pct)
        doubts += filter(None, [rules.doubt(screened.rows)])
    low, high = estimate.low_mg_cm2, estimate.high_mg_cm2
    esdd_mg_cm2 = high if upper_bound_only else estimate.esdd_mg_cm2
    grade = grade_of(esdd_mg_cm2)
    if upper_bound_only:
        finding = f"Quieter than any swabbed string: at most grade {grade}, ESDD {high:.2g} mg/cm²."
    else:
        finding = f"Grade {grade}: ESDD {esdd_mg_cm2:.2g} mg/cm², likely {low:.2g} to {high:.2g}."
    doubts += outside
    return GradingResult(
        Status.PROVISIONAL if doubts else Status.GRADED,
        " ".join([finding, *(["This is provisional.", *doubts] if doubts else [])]),
        card.name,
        grade=grade,
        esdd_mg_cm2=esdd_mg_cm2,
        esdd_low=LEAST_ESDD_MG_CM2 if upper_bound_only else low,
        esdd_high=high,
        hazard=HazardKind.HEAVY_ACTIVITY if grade is Grade.IV and not upper_bound_only else None,
        out_of_range=bool(outside),
        upper_bound_only=upper_bound_only,
        explanation=_explanation(model, estimate, votes, model.paper_share(index, humidity_pct)),
    )


def _reaching(
    model: Model, estimate: Estimate, index: float, upper_index: float, humidity_pct: float
) -> Estimate:
    """With its upper end raised to where the greater activity would put it."""
    rise = model.ln_esdd(upper_index, humidity_pct) - model.ln_esdd(index, humidity_pct)
    return replace(estimate, sd_above=estimate.sd_above + rise / Z_90)


def _uncalibrated(model: Model) -> str:
    lacks = " ".join(model.card.lacks)
    return lacks if model.card.starter else f"The model is not calibrated. {lacks}"


def _worst_spell(screened: Screened, model: Model) -> float:
    """The index of the most active third: dry hours or a camera looking away dilute the whole."""
    third = screened.rows.time_s.size // 3
    if third < MIN_ROWS or screened.shows_no_discharge:
        return -math.inf
    parts = (slice(start, start + third) for start in (0, third, 2 * third))
    return max(_index(model, statistics(screened.rows, part)) for part in parts)


def _unsteady_margin(screened: Screened, model: Model) -> float:
    """Well beyond what chance does to a third of a recording this long."""
    chance = model.spread.sampling * math.sqrt(2 * model.spread.typical_s / screened.usable_s)
    return max(UNSTEADY_MARGIN, 4 * min(chance, UNSTEADY_MARGIN))


def _outside_range(model: Model, index: float, humidity_pct: float) -> list[str]:
    outside = []
    if model.humidity_beyond_pct(humidity_pct):
        driest, wettest = model.card.humidity_range_pct
        outside.append(f"The model has seen only {driest:.0f} to {wettest:.0f}% humidity.")
    if abs(beyond := model.activity_beyond(index)) > RANGE_MARGIN:
        side = "more" if beyond > 0 else "less"
        outside.append(f"The string is {side} active than any that was swabbed, so swab it.")
    return outside


def _explanation(
    model: Model, estimate: Estimate, votes: Array | None, share: float
) -> Explanation:
    if votes is None:
        return Explanation(estimate.probabilities(), None, None, {}, 0.0)
    return Explanation(
        estimate.probabilities(),
        paper_method=str(model.card.paper_method),
        paper_grade=GRADES[int(voted_rank(votes))],
        paper_votes=dict(zip(GRADES, votes.round(4).tolist(), strict=True)),
        paper_weight=share if model.card.method is TrainingMethod.DEFAULT else 1.0,
    )
