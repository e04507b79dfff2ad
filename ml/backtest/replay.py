"""Three years of weekly plans, made by the real planner and carried out on the network."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ml.backtest.policies import Due, Policy
from ml.backtest.rival import NEVER
from ml.forecast.risk import flashover_chance
from ml.forecast.rules import Rules
from ml.planning.planner import plan
from ml.planning.problem import CrewProfile, PlanningProblem, TowerPoint, WashTask
from ml.simulation.network import DAYS, LIMIT_MG_CM2, STRINGS_PER_TOWER, Floats, Network

REPLAN_DAYS, HORIZON_DAYS = 7, 14
CREWS = (CrewProfile(1), CrewProfile(2))
SPAN_DEGREES, LINE_GAP_DEGREES = 0.003, 0.1


@dataclass(frozen=True)
class Replayed:
    washes: int
    exposure_hours: int
    flashover_risk: float
    """Each wet string-hour's `flashover_chance`, summed. Only ratios of it mean anything."""


def replay(network: Network, policy: Policy, first_day: date, effort: float = 0.0) -> Replayed:
    deposit, washes, exposure_hours = network.start, 0, 0.0
    planned: dict[int, list[int]] = {}
    esdd = np.empty((DAYS, network.strings))
    for day in range(DAYS):
        if day % REPLAN_DAYS == 0:
            planned = _plan(network, policy.due(deposit, day), first_day, day, effort)
        if washed := planned.get(day, []):
            deposit = network.washed(deposit, day, np.isin(np.arange(network.strings), washed))
            washes += len(washed)
        exposure_hours += network.exposure_hours(deposit, day).sum()
        esdd[day] = deposit.esdd_mg_cm2
        policy.live_through(deposit, day, washed)
        deposit = network.after(deposit, day)
    return Replayed(washes, round(exposure_hours), _flashover_risk(network, esdd))


def calendar_flashover_risk(network: Network, interval_days: Sequence[int | None]) -> float:
    """For one of the rival's calendars, washed on the days that `rival.frontier` takes."""
    intervals = np.array([days or NEVER for days in interval_days])[network.line]
    deposit, esdd = network.start, np.empty((DAYS, network.strings))
    for day in range(DAYS):
        deposit = network.washed(deposit, day, (day + 1) % intervals == 0)
        esdd[day] = deposit.esdd_mg_cm2
        deposit = network.after(deposit, day)
    return _flashover_risk(network, esdd)


def _flashover_risk(network: Network, esdd_mg_cm2: Floats) -> float:
    return float((network.wet_hours * flashover_chance(esdd_mg_cm2, LIMIT_MG_CM2, Rules())).sum())


def _plan(
    network: Network, due: list[Due], first_day: date, day: int, effort: float
) -> dict[int, list[int]]:
    """The strings to wash, by day. The planner knows one week's wind and frost."""
    last = min(day + HORIZON_DAYS, DAYS) - 1
    if all(each.day > last for each in due):
        return {}

    def dated(number: int) -> date:
        return first_day + timedelta(days=number)

    week = range(day, min(day + REPLAN_DAYS, DAYS))
    unfit = [frozenset(dated(d) for d in week if not w.suits_washing[d]) for w in network.weather]
    lines = network.line[::STRINGS_PER_TOWER].tolist()
    problem = PlanningProblem(
        dated(day),
        dated(last),
        [
            TowerPoint(
                tower, SPAN_DEGREES * lines[:tower].count(line), LINE_GAP_DEGREES * line, line
            )
            for tower, line in enumerate(lines)
        ],
        [WashTask(d.string, int(network.tower[d.string]), dated(d.day), d.risk) for d in due],
        CREWS,
        bad_weather={tower: unfit[line] for tower, line in enumerate(lines)},
    )
    planned: dict[int, list[int]] = defaultdict(list)
    for route in plan(problem, effort).routes:
        for call in route.calls:
            planned[(route.day - first_day).days] += call.string_ids
    return planned
