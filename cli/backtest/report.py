"""The backtest, laid out for a terminal."""

from collections.abc import Sequence

from cli.reports import print_table
from ml.backtest.trial import PolicyResult, Prices, SpreadResult
from ml.backtest.years import Years

HEADER = ("Policy", "Washes", "Films", "Cost", "Exposure", "Calendar", "Its cost", "Share")


def print_spreads(spreads: Sequence[SpreadResult], years: Years, prices: Prices) -> None:
    print(f"Simulated: three years, from {years.days_given:,} days of weather.")
    print("Exposure is string-hours over the limit at 90% humidity or more.")
    print("Calendar is the washes of the best calendar that is no safer, tuned with hindsight.")
    print("Lim×2 is the planner told twice the true limit. Share is washes over Calendar.")
    print(f"A wash costs {prices.wash:g} and a film {prices.inspection:g}.\n")
    for spread in spreads:
        print(f"Build-up varies by {spread.spread_pct}% within a site class")
        rows = [
            _row("Planner" if each is spread.planner else f"Lim×{each.limit_factor:g}", each)
            for each in spread.planner_curve
        ]
        print_table(HEADER, [*rows, _row("Perfect", spread.perfect)] if spread.perfect else rows)
        shares = spread.planner.share_of_utility_calendar
        print(
            f"Against the utility's own calendar: {_pct(shares.washes)} of the washes, "
            f"{_pct(shares.cost)} of the cost,\n{_pct(shares.exposure)} of the exposure and "
            f"{_pct(shares.flashover_risk)} of the flashover risk. The 90% intervals held "
            f"{_pct(spread.planner.interval_coverage)}.\n"
        )
    last = spreads[-1]
    print(
        f"At {last.spread_pct}% the planner made {last.planner.washes:,} washes to the calendar's "
        f"{last.calendar.washes:,}, at {last.planner.exposure_hours:,} hours of exposure to "
        f"{last.calendar.exposure_hours:,}."
    )
    verdict = "met" if last.meets_target else "missed"
    print(f"The target, a third of the washes at no more exposure, is {verdict}.")


def _row(name: str, result: PolicyResult) -> list[str]:
    calendar, share = result.matching_calendar, result.share_of_calendar_washes
    counts = (result.washes, result.inspections, result.cost, result.exposure_hours)
    figures = [f"{each:,.0f}" for each in (*counts, calendar.washes, calendar.cost)]
    return [name, *figures, _pct(share)]


def _pct(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"
