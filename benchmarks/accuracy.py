"""The default method against the papers' own and the ideal classifier, on simulated strings.

    python -m benchmarks.accuracy accuracy uv          (or waveform)
    python -m benchmarks.accuracy intervals uv         (or waveform, peak_log)

Scores are against each string's true ESDD. Test strings are never trained on, and an inconclusive
result counts as wrong.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ml.grading.assessment import Capture
from ml.grading.grades import grade_of
from ml.measurements.series import MeasurementKind
from ml.models.evaluation import evaluate
from ml.models.model import LN_EDGES, paper_input, voted_rank
from ml.models.training import Example, TrainingMethod, train, train_on
from ml.models.training_set import prepare
from ml.simulation.campaign import Campaign
from ml.simulation.surface import Instrument, drive, specimen_factor

INSTRUMENTS = (
    Instrument(scale=3.0, exponent=0.8, humidity_slope=0.05),
    Instrument(scale=0.4, exponent=1.1, humidity_slope=0.11, burstiness=1.4),
    Instrument(scale=1.5, humidity_slope=0.07, humidity_curve=0.003, burstiness=0.7),
)
# Scatter between specimens, humidity error in points, swab error.
LEVELS = ((0.02, 0.0, 0.0), (0.10, 2.0, 0.10), (0.20, 2.0, 0.10))
POOL = 360
TESTS_PER_CALIBRATION = 50


@dataclass(frozen=True)
class Conditions:
    campaign: Campaign
    scatter: float
    humidity_error_pct: float
    swab_error: float

    def strings(self, rng: np.random.Generator) -> tuple[list[Example], list[int]]:
        """Strings labelled with their true ESDD, cleanest first, and the ideal grade of each."""
        campaign, examples, ideal = self.campaign, [], []
        for ln_esdd in np.sort(rng.uniform(*np.log(campaign.esdd_range_mg_cm2), POOL)):
            esdd_mg_cm2 = float(np.exp(ln_esdd))
            acts_like_mg_cm2 = esdd_mg_cm2 * specimen_factor(self.scatter, rng)
            humidity_pct = rng.uniform(*campaign.humidity_range_pct)
            read_pct = min(rng.normal(humidity_pct, self.humidity_error_pct), 100.0)
            measurement = campaign.record(acts_like_mg_cm2, humidity_pct, rng)
            capture = Capture(read_pct, discharge_seen_on_flight=True)
            examples.append(Example(measurement, capture, str(rng.integers(2**62)), esdd_mg_cm2))
            level = drive(acts_like_mg_cm2, humidity_pct, campaign.instrument)
            ideal.append(self.ideal_rank(level, read_pct))
        return examples, ideal

    def ideal_rank(self, level: float, read_pct: float) -> int:
        """The likeliest grade, knowing the simulator, the priors and the string's exact drive."""
        campaign = self.campaign
        ln_esdd = np.linspace(*np.log(campaign.esdd_range_mg_cm2), 1500)
        humidities_pct, weights = np.array([read_pct]), np.ones(1)
        if self.humidity_error_pct:
            humidities_pct = np.linspace(*campaign.humidity_range_pct, 31)
            weights = np.exp(-0.5 * ((humidities_pct - read_pct) / self.humidity_error_pct) ** 2)
        implied = np.log([level / drive(1.0, pct, campaign.instrument) for pct in humidities_pct])
        posterior = weights @ np.exp(-0.5 * ((implied[:, None] - ln_esdd) / self.scatter) ** 2)
        return int(np.bincount(np.searchsorted(LN_EDGES, ln_esdd), posterior).argmax())

    def swab(self, pool: list[Example], count: int, rng: np.random.Generator) -> list[Example]:
        """One string from each equal part of the range, with the swab's own error."""
        chosen = [pool[rng.choice(part)] for part in np.array_split(np.arange(len(pool)), count)]
        return [
            replace(example, esdd_mg_cm2=example.esdd_mg_cm2 * rng.lognormal(0, self.swab_error))
            for example in chosen
        ]


def instruments(arguments: argparse.Namespace, level: tuple[float, ...]) -> Iterator[Conditions]:
    kind = MeasurementKind(arguments.kind)
    humidity_range_pct = (80.0, 90.0) if kind is MeasurementKind.UV else (88.0, 97.0)
    if arguments.fixed_humidity:
        humidity_range_pct = (arguments.fixed_humidity,) * 2
        level = (level[0], 0.0, level[2])
    for instrument in INSTRUMENTS:
        campaign = Campaign(kind, instrument, scatter=0, humidity_range_pct=humidity_range_pct)
        yield Conditions(campaign, *level)


def accuracy(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    print("| Scatter | Ideal | Paper, 60 | Default, 60 | Excess error | Default, 12 | Weight |")
    for level in LEVELS:
        rows = []
        for conditions in instruments(arguments, level):
            (pool, _), (tests, ideal) = conditions.strings(rng), conditions.strings(rng)
            truth = np.array([grade_of(test.esdd_mg_cm2).rank for test in tests])
            for seed in range(arguments.repeats):
                sixty, twelve = (train(conditions.swab(pool, n, rng), seed=seed) for n in (60, 12))
                # The paper's classifier answers for every string: no screening counts against it.
                votes = [
                    sixty.paper.votes(paper_input(test.measurement), test.capture.humidity_pct)
                    for test in tests
                ]
                rows.append(
                    (
                        np.mean(truth == ideal),
                        np.mean(truth == voted_rank(np.array(votes))),
                        evaluate(tests, sixty).accuracy,
                        evaluate(tests, twelve).accuracy,
                        sixty.card.paper_weight,
                    )
                )
        best, paper, default, few, weight = np.mean(rows, axis=0)
        print(
            f"| {level[0]:.0%} | {best:.1%} | {paper:.1%} | {default:.1%} "
            f"| {(best - default) / (best - paper):.2f} | {few:.1%} | {weight:.2f} |",
            flush=True,
        )


def intervals(arguments: argparse.Namespace, rng: np.random.Generator) -> None:
    """With the regression alone unless --blend is given: a paper model takes seconds to train."""
    print("| Scatter | Strings | Calibrated | Right | Coverage | If calibrated | Two too low |")
    for level in LEVELS:
        worlds = [(c, c.strings(rng)[0], c.strings(rng)[0]) for c in instruments(arguments, level)]
        for count in (12, 60):
            results = []
            for at in range(arguments.calibrations):
                conditions, pool, tests = worlds[at % len(worlds)]
                swabs = conditions.swab(pool, count, rng)
                if arguments.grades_only:
                    swabs = [replace(s, esdd_mg_cm2=None, grade=s.true_grade) for s in swabs]
                blend = arguments.blend
                model = (
                    train(swabs)
                    if blend
                    else train_on(prepare(swabs), TrainingMethod.DEFAULT, None)
                )
                chosen = rng.choice(len(tests), TESTS_PER_CALIBRATION, replace=False)
                results.append((model.card.calibrated, evaluate([tests[i] for i in chosen], model)))
            every = [scores for _, scores in results]
            passed = [scores.interval_coverage for calibrated, scores in results if calibrated]
            print(
                f"| {level[0]:.0%} | {count} | {len(passed) / len(every):.0%} "
                f"| {np.mean([scores.accuracy for scores in every]):.1%} "
                f"| {np.mean([scores.interval_coverage for scores in every]):.1%} "
                f"| {f'{np.mean(passed):.1%}' if passed else '-'} "
                f"| {sum(scores.graded_two_too_low for scores in every)} in "
                f"{sum(scores.graded for scores in every):,} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["accuracy", "intervals"])
    parser.add_argument("kind", choices=[kind.value for kind in MeasurementKind])
    parser.add_argument("--repeats", type=int, default=1, help="calibrations per instrument")
    parser.add_argument("--calibrations", type=int, default=200, help="for intervals")
    parser.add_argument("--fixed-humidity", type=float, metavar="PCT")
    parser.add_argument("--grades-only", action="store_true", help="for intervals")
    parser.add_argument("--blend", action="store_true", help="for intervals")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.part == "accuracy" and arguments.kind.endswith("log"):
        parser.error("Logs have no paper model to compare with. Run intervals instead.")
    part = accuracy if arguments.part == "accuracy" else intervals
    part(arguments, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
