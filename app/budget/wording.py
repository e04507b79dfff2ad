"""A budget in words and rounded figures, for its page and its PDF alike."""

import re
from typing import NamedTuple

from app.budget.schemas import Budget, BudgetFigures, BudgetLine, BudgetMonth
from app.core import formats
from ml.budget.projection import SHARED_REACH

LABELS = {
    "cost": "Cost",
    "washes": "Washes",
    "inspections": "Inspections",
    "crew_days": "Crew days",
    "outage_days": "Outage days",
}
MOST_NAMED = 3
ASSUMPTIONS = (
    f"The range is for salt building up {1 - 1 / SHARED_REACH:.0%} slower to "
    f"{SHARED_REACH - 1:.0%} faster than estimated, everywhere at once. It leaves out storms, "
    "washes after a sign of danger, and rising prices.",
    "Washes are put off only if the inspections are made, and give trusted results. A string with "
    "no trusted evidence stays on the calendar.",
    "Work is counted in the month that it falls due, and overdue work in the first. Crew days "
    "leave out driving and bad weather. An outage day is a crew's day of dead washing.",
    "Risk is the chance of a flashover as a share of the calendar's, on the strings that have an "
    "estimate. The lines' shares add up to the whole. It is rough, and no count of flashovers.",
)


class Headline(NamedTuple):
    label: str
    value: str
    span: str
    calendar: str


def amount(value: float | None) -> str:
    if value is None:
        return formats.MISSING
    return f"{value:,.0f}" if value >= 9.95 else f"{round(value, 1):g}"


def share(value: float | None) -> str:
    if value is None:
        return formats.MISSING
    return "Under 1%" if value < 0.01 else f"{value:,.0%}"


def span(figures: BudgetFigures, name: str) -> str:
    """Empty where both ends are the same."""
    low, high = (amount(getattr(end, name)) for end in (figures.low, figures.high))
    return "" if low == high else f"{low}–{high}"


def measure_of(budget: Budget) -> str:
    """The amount that charts and comparisons go by."""
    return "washes" if budget.missing_costs else "cost"


def label(budget: Budget, name: str) -> str:
    return f"Cost, {budget.currency}" if name == "cost" and budget.currency else LABELS[name]


def headlines(budget: Budget) -> list[Headline]:
    total = budget.total
    return [
        Headline(label(budget, name), amount(value), span(total, name), amount(its))
        for name in LABELS
        if (value := getattr(total, name)) is not None
        for its in [getattr(total.calendar, name)]
    ]


def _money(budget: Budget, value: float | None) -> str:
    return f"{amount(value)} {budget.currency or ''}".strip()


def summary(budget: Budget) -> str:
    total, name = budget.total, measure_of(budget)
    ours, theirs = getattr(total, name), getattr(total.calendar, name)
    said = f"take {amount(ours)} washes" if name == "washes" else f"cost {_money(budget, ours)}"
    if not theirs:
        against = "where the calendar asks for no washing"
    elif abs(change := ours / theirs - 1) < 0.005:
        against = "the same as the calendar"
    else:
        less = "fewer" if name == "washes" else "less"
        against = f"{abs(change):,.0%} {'more' if change > 0 else less} than the calendar"
    risk = ""
    if total.risk_share is not None:
        rough = re.sub(r"^(?=\d)", "roughly ", share(total.risk_share).lower())
        risk = f" Its flashover risk is {rough} of the calendar's."
    return f"Washing by condition should {said}, {against}.{risk}"


def is_short_of_crews(month: BudgetMonth) -> bool:
    return month.crew_days_available is not None and month.crew_days > month.crew_days_available


def _calendar_is_riskier(line: BudgetLine) -> bool:
    return line.risk_share is not None and line.risk_share < 0.9


def verdict(line: BudgetLine) -> str:
    if not line.calendar_is_cheaper:
        return ""
    if _calendar_is_riskier(line):
        return "The calendar is cheaper, but riskier"
    if not line.strings_with_trusted_evidence:
        return "The calendar is cheaper: no trusted evidence yet"
    return "The calendar is cheaper"


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    *others, last = names[:MOST_NAMED] + [f"{more:,} more"] * (more > 0)
    return f"{', '.join(others)} and {last}" if others else last


def cautions(budget: Budget) -> list[str]:
    """What a reader must know before trusting the total."""
    total, price, said = budget.total, f"{budget.risk_price:g}", []
    if budget.strings_pending:
        said.append(
            "The totals are too low: due dates are still being worked out for "
            f"{formats.count(budget.strings_pending, 'new string')}. Ask again in a few minutes."
        )
    if budget.is_within_cap is False:
        said.append(
            f"No price of risk meets the cap of {_money(budget, budget.cap)}. This is the "
            "cheapest budget that the safety rules allow."
        )
    elif budget.cap:
        passes = (total.high.cost or 0) > budget.cap
        said.append(
            f"The cap of {_money(budget, budget.cap)} allows a price of risk of {price}."
            + " The top of the range is over the cap." * passes
        )
    if budget.risk_price != budget.site_risk_price:
        said.append(
            f"These figures try out a price of risk of {price}. Due dates keep to a price of "
            f"{budget.site_risk_price:g} until an admin changes the washing rules."
        )
    if budget.missing_costs:
        said.append(f"No money is shown until every cost is entered. Missing: {_missing(budget)}.")
    if unknown := total.strings - total.strings_with_trusted_evidence:
        said.append(
            f"No saving is counted on {unknown:,} of the {total.strings:,} strings, which have "
            "never had trusted evidence of their own or from their neighbours."
        )
    if short := [f"{m.first_day:%b %Y}" for m in budget.months if is_short_of_crews(m)]:
        said.append(f"More work falls due than the crews have days for in {_some(short)}.")
    for is_riskier, but in ((True, ", but leaves more risk"), (False, "")):
        cheaper = [line for line in budget.lines if line.calendar_is_cheaper]
        if names := [line.line for line in cheaper if _calendar_is_riskier(line) == is_riskier]:
            said.append(f"The calendar is cheaper for {_some(names)}{but}.")
    return said


def _missing(budget: Budget) -> str:
    if len(budget.missing_costs) > MOST_NAMED:
        return f"{len(budget.missing_costs)} costs"
    return "; ".join(each[0].lower() + each[1:] for each in budget.missing_costs)
