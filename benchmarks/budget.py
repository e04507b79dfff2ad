"""The budget against what the real rules then do, on the backtest's simulated network.

The planner runs for three years. After the first, a budget is drawn up from what it knows, and set
beside the washes and inspections of the year, and the two years, that follow.

    python -m benchmarks.budget WEATHER.csv [SEED [PRICE_OF_RISK [SPREAD_PCT]]]
"""

import math
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from cli.backtest.weather import read_years
from ml.backtest.policies import Forecasting
from ml.backtest.replay import replay
from ml.backtest.trial import Prices, Trial
from ml.budget.fleet import Fleet, long_run_equilibrium
from ml.budget.projection import SHARED_REACH, Projection
from ml.forecast.risk import flashover_chance
from ml.forecast.rules import Rules
from ml.simulation.network import LIMIT_MG_CM2, STRINGS_PER_TOWER, Camera, Deposit

YEAR = 365


class Budgeting(Forecasting):
    """It also draws up a budget, and counts its washes, inspections and risk by the year."""

    def live_through(self, deposit: Deposit, day: int, washed: Sequence[int]) -> None:
        if day == 0:
            self.done = np.zeros((3, 3))
        if day == YEAR:
            self.projection = self._projection(self.first_day + day)
        before = self.inspections
        super().live_through(deposit, day, washed)
        chance = flashover_chance(deposit.esdd_mg_cm2, LIMIT_MG_CM2, self.rules)
        risk = chance @ self.network.wet_hours[day]
        self.done[:, day // YEAR] += len(washed), self.inspections - before, risk

    def _projection(self, today: int) -> Projection:
        self._judge(today, whole=True)
        rows = []
        for string, case in enumerate(self._cases):
            judged, wanted = self._judged[string], self._requests[string]
            ln, variance = long_run_equilibrium(judged) or (math.nan, math.nan)
            days = (case.history.last_wash, judged.due, judged.calendar_due, wanted and wanted.day)
            known = (math.exp(ln) / case.limit_mg_cm2, variance**0.5, bool(judged.sources.joint))
            rows.append((1 / STRINGS_PER_TOWER, 1, *known, *(d and int(d) - today for d in days)))
        every = np.arange(len(rows))
        fleet = Fleet(0 * every, every, *np.array(rows, float).T)
        edges = [date.fromordinal(today + YEAR * years) for years in range(3)]
        return Projection(fleet, [case.calendar for case in self._cases], edges, self.rules)


def tried(trial: Trial, risk_price: float) -> Budgeting:
    first_day, network = trial.years.first_day, trial.network
    camera, rules = Camera(network.strings, trial.seed), Rules(risk_price=risk_price)
    policy = Budgeting(network, camera, first_day.toordinal(), trial.usual.interval_days, rules)
    replay(network, policy, first_day)
    return policy


def main(weather: str, seed: str = "0", price: str = "1", spread_pct: str = "60") -> None:
    years = read_years(Path(weather), "imperial", None)
    trial = Trial(years, int(spread_pct), Prices(100, 25), int(seed))
    policy = tried(trial, float(price))
    paces = (1, 1 / SHARED_REACH, SHARED_REACH)
    runs = [policy.projection.by_condition(float(price), pace) for pace in paces]
    for name, done in zip(("washes", "inspections"), policy.done[:2], strict=True):
        for count in (1, 2):
            mid, low, high = (getattr(run, name)[0, :count].sum() for run in runs)
            made = done[1 : count + 1].sum()
            print(
                f"{12 * count} months: {made:.0f} {name}, budgeted at {mid:.0f} "
                f"({low:.0f} to {high:.0f}), {mid / made - 1:+.0%}"
            )
    risk = policy.done[2, 1:].mean() / (trial.usual_flashover_risk / 3)
    budgeted = runs[0].flashover_risk[0] / policy.projection.by_calendar().flashover_risk[0]
    print(f"Flashover risk: {risk:.1%} of the calendar's, budgeted at {budgeted:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
