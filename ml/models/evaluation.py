"""Scoring a model on labelled recordings, exactly as it would grade them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ml.errors import InputError
from ml.grading.assessment import GradingResult, Status
from ml.grading.grader import assess
from ml.models.card import Confusion, confusion_matrix
from ml.models.examples import Example
from ml.models.model import Model


@dataclass(frozen=True)
class Scores:
    examples: int
    accuracy: float
    """Inconclusive results count as wrong."""
    confusion: Confusion
    """Of the results that gave a grade."""
    interval_coverage: float | None
    """The share of intervals that held the swab's ESDD; None if no result had both."""
    graded: int
    provisional: int
    inconclusive: int
    reasons: dict[str, int]
    graded_two_too_low: int
    seen_in_training: int
    """Examples whose string the model learnt from. They flatter the scores."""


def evaluate(examples: Sequence[Example], model: Model) -> Scores:
    if not examples:
        raise InputError("There are no labelled recordings to score the model on.")
    results = [(e, assess(e.measurement, e.capture, model)) for e in examples]
    given = [(e.true_grade, result.grade, result.status) for e, result in results if result.grade]
    covered = [
        _covers(result, e.esdd_mg_cm2)
        for e, result in results
        if result.grade and e.esdd_mg_cm2 is not None
    ]
    statuses = Counter(result.status for _, result in results)
    learnt = {prediction.string for prediction in model.card.predictions}
    return Scores(
        examples=len(results),
        accuracy=sum(true is grade for true, grade, _ in given) / len(results),
        confusion=confusion_matrix((true, grade) for true, grade, _ in given),
        interval_coverage=sum(covered) / len(covered) if covered else None,
        graded=statuses[Status.GRADED],
        provisional=statuses[Status.PROVISIONAL],
        inconclusive=statuses[Status.INCONCLUSIVE],
        reasons=dict(Counter(str(result.reason) for _, result in results if result.reason)),
        graded_two_too_low=sum(
            status is Status.GRADED and true.rank - grade.rank >= 2 for true, grade, status in given
        ),
        seen_in_training=sum(example.string in learnt for example in examples),
    )


def _covers(result: GradingResult, esdd_mg_cm2: float) -> bool:
    assert result.esdd_low is not None
    assert result.esdd_high is not None
    too_low = esdd_mg_cm2 < result.esdd_low and not result.upper_bound_only
    return not too_low and bool(esdd_mg_cm2 <= result.esdd_high)
