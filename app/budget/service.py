"""Draws up a budget."""

import math
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.budget import inputs
from app.budget.inputs import BudgetInputs
from app.budget.schemas import RISK_PRICES, Budget, BudgetQuery, WorkAmounts
from app.core import clock
from app.core.errors import FieldError
from app.core.site import Site
from ml.budget.projection import SHARED_REACH, Projection, Workload
from ml.forecast.risk import Floats
from ml.reading.contents import Progress

QUICK_STRINGS = 2000
"""A budget for more is drawn up by a job."""
LEAST_RISK = 1e-7
"""For each string. A share of less than this would compare two roundings of zero."""
CHEAPER_BY = 0.005
"""A smaller difference is no reason to prefer the calendar."""
AMOUNTS = tuple(WorkAmounts.model_fields)
_WASHES, _INSPECTIONS, _COST = map(AMOUNTS.index, ("washes", "inspections", "cost"))


class PolicyWork(NamedTuple):
    amounts: Floats
    """By line, month and `AMOUNTS`."""
    risk: Floats
    """By line."""

    @property
    def total(self) -> Floats:
        return np.asarray(self.amounts.sum((0, 1)))


def is_quick(db: Session) -> bool:
    return db.scalar(sa.select(String.id).offset(QUICK_STRINGS).limit(1)) is None


def draw_up(site: Site, query: BudgetQuery, progress: Progress = lambda share: None) -> Budget:
    with site.read() as db:
        given = inputs.gather(db, query.months)
    if query.cap and given.missing_costs:
        raise FieldError("cap", "A cap needs costs. Enter them first, or leave the cap out.")
    rules = given.setting.rules
    projection = Projection(given.fleet, given.calendars, given.month_edges, rules)

    @cache
    def work(price: float, build_up: float = 1.0) -> PolicyWork:
        progress(min(0.2 + work.cache_info().currsize / 20, 0.9))
        return _by_line(projection.by_condition(price, build_up), given)

    price = query.risk_price or rules.risk_price
    if query.cap:
        most = query.risk_price or RISK_PRICES[-1]
        price = _dearest_within(query.cap, most, lambda tried: work(tried).total[_COST])
    calendar = _by_line(projection.by_calendar(), given)
    runs = (work(price), work(price, 1 / SHARED_REACH), work(price, SHARED_REACH), calendar)
    curve = {each: work(each) for each in sorted({*RISK_PRICES, price, rules.risk_price})}
    return _budget(given, query, price, runs, curve)


def _dearest_within(cap: float, most: float, cost_at: Callable[[float], float]) -> float:
    """The highest price of risk whose cost fits, to two decimals; or else the cheapest."""
    prices = [*(price for price in RISK_PRICES if price < most), most]
    if not (fitting := [price for price in prices if cost_at(price) <= cap]):
        return min(prices, key=cost_at)
    low = fitting[-1]
    high = next((price for price in prices if price > low), low)
    for _ in range(4 * (high > low)):
        middle = round(math.sqrt(low * high), 2)
        low, high = (middle, high) if cost_at(middle) <= cap else (low, middle)
    return low


def _sum_by_line(by_group: Floats, given: BudgetInputs) -> Floats:
    at = {line_id: at for at, line_id in enumerate(given.lines)}
    summed = np.zeros((len(at), *by_group.shape[1:]))
    np.add.at(summed, np.array([at[line_id] for line_id, _ in given.groups], np.intp), by_group)
    return summed


def _by_line(load: Workload, given: BudgetInputs) -> PolicyWork:
    rates = np.array([rates for _, rates in given.groups]).reshape(-1, 3)
    crew_days, outage_days, cost = load.washes * rates.T[:, :, None]
    cost += load.inspections * (given.setting.chosen.inspection_cost or 0)
    amounts = np.stack([load.washes, load.inspections, crew_days, outage_days, cost], -1)
    by_line = _sum_by_line(amounts, given)
    if given.missing_costs:
        by_line[..., _COST] = np.nan
    return PolicyWork(by_line, _sum_by_line(load.flashover_risk, given))


def _amounts(values: Sequence[float]) -> dict[str, Any]:
    pairs = zip(AMOUNTS, values, strict=True)
    return {name: None if math.isnan(value) else round(value, 2) for name, value in pairs}


def _figures(runs: Floats) -> dict[str, Any]:
    """From the expected, the slow and the fast build-up, and the calendar.

    Each total has its own range: a wash that slips into the next month changes no total."""
    expected, slow, fast, calendar = runs.tolist()
    low, high = ([*map(end, expected, slow, fast)] for end in (min, max))
    ends = {"low": _amounts(low), "high": _amounts(high), "calendar": _amounts(calendar)}
    return _amounts(expected) | ends


def _risk_share(risk: float, calendar_risk: float, strings: float) -> float | None:
    return round(risk / calendar_risk, 4) if calendar_risk > LEAST_RISK * strings else None


def _total(runs: Floats, risks: Floats, counts: Floats, given: BudgetInputs) -> dict[str, Any]:
    outlay = runs[:, _COST]
    if given.missing_costs:
        outlay = runs[:, _WASHES] + given.setting.rules.inspection_washes * runs[:, _INSPECTIONS]
    return _figures(runs) | {
        "strings": round(counts[0]),
        "strings_with_trusted_evidence": round(counts[1]),
        "risk_share": _risk_share(risks[0], risks[-1], counts[0]),
        "calendar_is_cheaper": bool(outlay[-1] < (1 - CHEAPER_BY) * outlay[0]),
    }


def _budget(
    given: BudgetInputs,
    query: BudgetQuery,
    price: float,
    runs: Sequence[PolicyWork],
    curve: dict[float, PolicyWork],
) -> Budget:
    # By line, month, run and amount; and by line and run.
    amounts, risks = np.stack([r.amounts for r in runs], 2), np.stack([r.risk for r in runs], 1)
    fleet, edges = given.fleet, given.month_edges
    counted = (None, fleet.has_trusted_evidence, np.isfinite(fleet.equilibrium_share))
    counts = _sum_by_line(np.stack([np.bincount(fleet.group, by) for by in counted], 1), given)
    is_estimated = counts[:, 2] > 0
    months = [f"{day:%Y-%m}" for day in edges[:-1]]

    def by_month(found: Floats) -> list[dict[str, Any]]:
        return [_figures(each) | {"month": name} for name, each in zip(months, found, strict=True)]

    def part(risk: float) -> float | None:
        return _risk_share(risk, risks[:, -1].sum(), len(fleet.group))

    available: Sequence[int | None] = given.crew_days_available or (None,) * len(months)
    budget = {
        "made_at": clock.now(),
        "first_day": edges[0],
        "last_day": edges[-1] - timedelta(days=1),
        "currency": given.setting.chosen.currency,
        "risk_price": price,
        "site_risk_price": given.setting.rules.risk_price,
        "cap": query.cap,
        "is_within_cap": query.cap and bool(runs[0].total[_COST] <= query.cap),
        "missing_costs": given.missing_costs,
        "strings_pending": given.strings_pending,
        "total": _total(amounts.sum((0, 1)), risks.sum(0), counts.sum(0), given),
        "months": [
            month | {"crew_days_available": days}
            for month, days in zip(by_month(amounts.sum(0)), available, strict=True)
        ],
        "lines": [
            _total(amounts[at].sum(0), risks[at], counts[at], given)
            | {"risk_part": part(risks[at, 0]) if is_estimated[at] else None}
            | {"calendar_risk_part": part(risks[at, -1]) if is_estimated[at] else None}
            | {"line_id": line_id, "line": name, "months": by_month(amounts[at])}
            for at, (line_id, name) in enumerate(given.lines.items())
            if counts[at, 0]
        ],
        "curve": [
            _amounts(work.total.tolist())
            | {"risk_price": tried, "risk_share": part(work.risk.sum())}
            for tried, work in curve.items()
        ],
    }
    return Budget.model_validate(budget)
