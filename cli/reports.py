"""Models, scores and experiments, laid out for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ml.grading.grades import GRADES

if TYPE_CHECKING:
    from ml.experiments.forest import ForestExperiment
    from ml.experiments.sae_dbn import SaeDbnExperiment
    from ml.models.card import Card, Confusion
    from ml.models.evaluation import Scores

DIFFERENT_DATA = "Ours are from simulated data and the paper's from its laboratory: different data."


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(str, header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False).print(table)


def print_confusion(confusion: Confusion) -> None:
    rows = ([grade, *counts] for grade, counts in zip(GRADES, confusion, strict=True))
    print_table(["True \\ given", *GRADES], rows)


def print_card(card: Card, files: Sequence[str]) -> None:
    print(f"{card.name}: {'calibrated' if card.calibrated else 'not calibrated'}")
    for lack in card.lacks:
        print(f"  {lack}")
    driest, wettest = card.humidity_range_pct
    print(
        f"{card.strings} strings, grades {', '.join(card.grades)}, "
        f"{driest:.0f} to {wettest:.0f}% humidity.\n"
        f"On held-out strings: {card.accuracy:.0%} right; RMS error in ln ESDD "
        f"{card.rms_ln_error:.2f}, at most {card.rms_ln_error_bound:.2f}."
    )
    if card.paper_accuracy is not None:
        print(
            f"{card.paper_method} alone: {card.paper_accuracy:.0%} right; "
            f"its weight is {card.paper_weight:.0%}."
        )
    print_confusion(card.confusion)
    for item in card.left_out:
        print(f"Left out {files[item.example]}: {item.message}")


def print_scores(scores: Scores) -> None:
    print(
        f"{scores.accuracy:.1%} of {scores.examples} right, counting inconclusive as wrong.\n"
        f"{scores.graded} graded, {scores.provisional} provisional, "
        f"{scores.inconclusive} inconclusive."
    )
    for reason, count in scores.reasons.items():
        print(f"  {count} {reason}")
    if scores.interval_coverage is not None:
        print(f"The 90% interval held the swab {scores.interval_coverage:.1%} of the time.")
    print(f"{scores.graded_two_too_low} graded results were two grades or more too low.")
    print_confusion(scores.confusion)
    if scores.seen_in_training:
        print(f"{scores.seen_in_training} are of strings that it trained on, which flatters it.")


def print_sae_dbn(experiment: SaeDbnExperiment) -> None:
    print(f"Accuracy. {DIFFERENT_DATA}")
    print_table(
        ["Method", "Humidity", "Paper", "Paper's protocol", "New strings"],
        (
            [
                trial.method,
                f"{trial.humidity_pct:g}%",
                f"{trial.paper_accuracy:.1%}",
                f"{trial.same_strings.accuracy:.1%}",
                f"{trial.new_strings.accuracy:.1%}",
            ]
            for trial in experiment.trials
        ),
    )
    for trial in experiment.trials:
        for name, score in (("same", trial.same_strings), ("new", trial.new_strings)):
            print(f"{trial.method} at {trial.humidity_pct:g}%, {name} strings")
            print_confusion(score.confusion)
    print("\n".join(experiment.findings))


def print_forest(experiment: ForestExperiment) -> None:
    print(DIFFERENT_DATA)
    for trial in experiment.trials:
        print(f"\n{trial.protocol}\nOut-of-bag error by trees (paper: zero above 70)")
        errors = trial.out_of_bag_error
        print_table(list(errors), [[f"{error:.1%}" for error in errors.values()]])
        print("Accuracy by trees (paper: above 98% with all 48 features and over 200 trees)")
        print_table(
            ["Features", *trial.accuracy["all"]],
            (
                [name, *(f"{share:.1%}" for share in by_trees.values())]
                for name, by_trees in trial.accuracy.items()
            ),
        )
        print("Mean share of votes (paper: above 95% for light, 100% for very heavy)")
        print_table(
            ["True level", *trial.vote_shares],
            ([name, *(f"{s:.1%}" for s in shares)] for name, shares in trial.vote_shares.items()),
        )
        print("The ten most important features; --json has all 48")
        fall, gini = trial.mean_decrease_in_accuracy, trial.mean_decrease_in_gini
        print_table(
            ["Feature", "Decrease in accuracy", "Decrease in Gini"],
            (
                [name, f"{fall[name]:.3f}", f"{gini[name]:.3f}"]
                for name in sorted(fall, key=fall.__getitem__, reverse=True)[:10]
            ),
        )
    print("\n".join(experiment.findings))
