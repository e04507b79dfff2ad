import json
from dataclasses import replace

import numpy as np
import pytest

from ml.errors import InputError
from ml.grading.assessment import Capture, Status
from ml.grading.grader import assess
from ml.grading.grades import Grade
from ml.measurements.series import MeasurementKind, UvMeasurement
from ml.models import training
from ml.models.evaluation import evaluate
from ml.models.model import MAX_PULL
from ml.models.training import Example, TrainingMethod, train, train_on
from ml.models.training_set import prepare
from ml.simulation.campaign import Campaign

SENSOR = Campaign(MeasurementKind.WAVEFORM, scatter=0.03, readings=100)


def other_camera(strings, seed, esdd=(0.02, 0.4), humidity_pct=(78, 91), scatter=0.03):
    """Unlike the project's simulator: specks, an onset, Poisson arcs and an S-shaped wetting."""
    rng = np.random.default_rng(seed)
    examples = []
    for at, esdd_mg_cm2 in enumerate(
        np.geomspace(*esdd, strings) * rng.uniform(0.97, 1.03, strings)
    ):
        humidity = rng.uniform(*humidity_pct)
        wet = esdd_mg_cm2 * rng.lognormal(0, scatter) * (1.5 + np.tanh((humidity - 84) / 5))
        arcs = rng.poisson(60 * wet**2 / (wet + 0.05), 1500)
        areas_px = (rng.gamma(2 * arcs + 1e-9, 9) + rng.poisson(3, 1500)).astype(np.float32)
        clip = UvMeasurement(np.arange(1500) / 30, np.zeros(1500, np.uint8), areas_px, 640, 480)
        examples.append(Example(clip, Capture(humidity), f"{seed}-{at}", esdd_mg_cm2))
    return examples


def regression(examples):
    return train_on(prepare(examples), TrainingMethod.DEFAULT, None)


def by_grade(example):
    return replace(example, esdd_mg_cm2=None, grade=example.true_grade)


@pytest.fixture(scope="module")
def unseen():
    return other_camera(150, seed=99)


@pytest.fixture(scope="module")
def currents():
    return SENSOR.examples(15)


@pytest.mark.parametrize(("strings", "accuracy"), [(12, 0.85), (60, 0.92)])
def test_it_learns_an_instrument_unlike_the_simulator(unseen, strings, accuracy):
    model = regression(other_camera(strings, seed=1))
    scores = evaluate(unseen, model)
    assert model.card.calibrated
    assert scores.accuracy > accuracy
    assert scores.interval_coverage > 0.82
    assert (scores.graded_two_too_low, scores.seen_in_training) == (0, 0)


@pytest.mark.parametrize("every", [1, 2])
def test_it_learns_from_grades_alone_or_mixed_with_swabs(unseen, every):
    examples = other_camera(40, seed=2)
    examples[::every] = map(by_grade, examples[::every])
    model = regression(examples)
    assert model.card.calibrated
    assert evaluate(unseen, model).accuracy > 0.85


def test_one_fixed_humidity_calibrates_only_that_humidity():
    model = regression(other_camera(12, seed=3, humidity_pct=(85, 85)))
    [test] = other_camera(1, seed=4, esdd=(0.15, 0.15), humidity_pct=(85, 85))
    same, drier = (assess(test.measurement, Capture(pct), model) for pct in (85, 78))
    assert (same.status, same.grade) == (Status.GRADED, Grade.III)
    assert drier.status is Status.PROVISIONAL
    assert drier.esdd_mg_cm2 > same.esdd_mg_cm2


@pytest.mark.parametrize(
    ("examples", "lack"),
    [
        (other_camera(11, seed=5), "Swab 1 more"),
        (other_camera(30, seed=5, esdd=(0.065, 0.22)), "span 2 of the 3 grades"),
        (other_camera(30, seed=5, scatter=0.7), "must be under 0.4"),
        (
            [replace(e, string=f"T{at % 6}") for at, e in enumerate(other_camera(30, seed=5))],
            "has 6 swabbed strings",
        ),
    ],
)
def test_too_few_too_narrow_or_too_noisy_labels_never_give_graded(unseen, examples, lack):
    model = regression(examples)
    assert lack in " ".join(model.card.lacks)
    assert evaluate(unseen[::10], model).graded == 0


@pytest.mark.parametrize("esdd", [(0.02, 0.4), (0.056, 0.11)])
def test_shuffled_labels_never_calibrate(esdd):
    examples = other_camera(12, seed=6, esdd=esdd)
    for seed in range(20):
        labels = np.random.default_rng(seed).permutation([e.esdd_mg_cm2 for e in examples])
        shuffled = [replace(e, esdd_mg_cm2=v) for e, v in zip(examples, labels, strict=True)]
        assert not regression(
            list(map(by_grade, shuffled)) if seed < 4 else shuffled
        ).card.calibrated


def test_unusable_and_repeated_recordings_are_left_out_with_the_reason():
    examples = other_camera(12, seed=7)
    examples[3] = replace(examples[3], capture=Capture(60))
    card = regression([*examples, replace(examples[0], string="again")]).card
    assert [(item.example, item.reason) for item in card.left_out] == [
        (3, "too_dry"),
        (12, "duplicate"),
    ]
    assert (card.strings, card.calibrated) == (11, False)


def test_folds_never_split_a_string():
    examples = [replace(e, string=f"T{at // 3}") for at, e in enumerate(other_camera(30, seed=8))]
    data = prepare(examples)
    folds = list(data.folds(4))
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(not set(data.string_of[held]) & set(data.string_of[~held]) for held in folds)


def test_the_order_of_examples_changes_nothing_but_a_label_does():
    examples = other_camera(12, seed=9)
    model, turned = regression(examples), regression(examples[::-1])
    relabelled = regression([replace(examples[0], esdd_mg_cm2=0.03), *examples[1:]])
    assert model.regression == turned.regression
    assert model.card.fingerprint == turned.card.fingerprint != relabelled.card.fingerprint


def test_the_card_is_plain_data_and_progress_reaches_the_end(currents):
    shares = []
    card = train(currents, progress=shares.append).card
    assert (
        json.loads(json.dumps(card.as_dict(), allow_nan=False))["paper_method"] == "random-forest"
    )
    assert np.trace(card.confusion) / np.sum(card.confusion) == card.accuracy
    assert card.rms_ln_error < card.rms_ln_error_bound
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_paper_method_gives_its_classifiers_grade_but_never_drags_down_a_dirtier_string():
    cleaner = replace(SENSOR, esdd_range_mg_cm2=(0.02, 0.2))
    model = train(cleaner.examples(15), TrainingMethod.RANDOM_FOREST)
    inside = replace(SENSOR, esdd_range_mg_cm2=(0.03, 0.09)).examples(10, seed=1)
    for result in (assess(example.measurement, example.capture, model) for example in inside):
        assert result.grade is result.explanation.paper_grade
    assert assess(SENSOR.record(0.5, 85), Capture(85), model).grade is Grade.IV


def test_votes_move_the_blend_a_little_inside_the_range_and_not_at_all_beyond_it(currents):
    model = regression(currents)
    model = replace(model, card=replace(model.card, paper_weight=0.5))
    seen, cleanest = model.regression.activity, np.eye(5)[0]

    def shift(index):
        return model.estimate(index, 85, cleanest, 3600).ln_esdd - model.ln_esdd(index, 85)

    assert shift((seen.low + seen.high) / 2) == pytest.approx(-0.5 * MAX_PULL)
    assert shift(seen.high + 0.01) == 0


def test_the_paper_model_earns_weight_where_it_knows_what_the_regression_cannot():
    rng = np.random.default_rng(0)
    examples = []
    for example in replace(SENSOR, scatter=0.35, readings=50).examples(60):
        telling = example.esdd_mg_cm2 * rng.lognormal(0, 0.05, 50).astype(np.float32) * 300
        measurement = replace(example.measurement, distortion_ratio_pct=telling)
        examples.append(replace(example, measurement=measurement))
    blended = train(examples).card
    assert blended.paper_weight > 0
    assert blended.rms_ln_error < regression(examples).card.rms_ln_error


def test_unsuitable_training_sets_are_refused_with_the_cause(currents, monkeypatch):
    clips = other_camera(4, seed=0)
    with pytest.raises(InputError, match="mix UV video and current waveforms"):
        train([*clips, *currents])
    with pytest.raises(InputError, match="Use default or random-forest"):
        train(currents, TrainingMethod.SAE_DBN)
    with pytest.raises(InputError, match=r"4 were left out.*No humidity"):
        train([replace(clip, capture=Capture(None)) for clip in clips])
    with pytest.raises(InputError, match="at least 3 strings"):
        train([])
    monkeypatch.setattr(training, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"needs PyTorch.*pip install"):
        train(clips)


def test_evaluation_counts_inconclusive_as_wrong(unseen):
    model = regression(other_camera(30, seed=1))
    good = unseen[100:110]
    scores = evaluate([*good, *(replace(e, capture=Capture(60)) for e in good)], model)
    assert (scores.accuracy, scores.reasons) == (0.5, {"too_dry": 10})
