"""A benchmark's results, each beside its baseline from the same run, as a Markdown table."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`ours` and `baseline` carry their units; `target` says which way `ratio` is taken."""

    work: str
    ours: str
    baseline: str
    ratio: float
    target: str
    met: bool


def faster(work: str, ours_s: float, baseline: str, baseline_s: float, times: float) -> Row:
    ratio = baseline_s / ours_s
    against = f"{baseline}, {baseline_s:.3g} s"
    return Row(work, f"{ours_s:.3g} s", against, ratio, f"{times:g}× as fast", ratio >= times)


def within(
    work: str, ours: float, baseline: str, baseline_cost: float, times: float, unit: str = "s"
) -> Row:
    ratio = ours / baseline_cost
    cost, against = (f"{float(f'{each:.3g}'):g} {unit}" for each in (ours, baseline_cost))
    return Row(work, cost, f"{baseline}, {against}", ratio, f"at most {times:g}×", ratio <= times)


def linear(work: str, ours_s: float, tenth_s: float) -> Row:
    return within(work, ours_s, "a tenth of the size", tenth_s, 10)


def print_markdown(rows: Iterable[Row]) -> None:
    print("| Work | Creepage | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for row in rows:
        met = "yes" if row.met else "**no**"
        print(
            f"| {row.work} | {row.ours} | {row.baseline} | {row.ratio:.2f} | {row.target} | {met} |"
        )
