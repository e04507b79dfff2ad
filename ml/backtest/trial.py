"""Every policy at every spread, each beside the calendar that matches its exposure."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ml.backtest import rival
from ml.backtest.policies import Forecasting, PerfectKnowledge
from ml.backtest.replay import replay
from ml.backtest.rival import Tuned
from ml.backtest.years import Years
from ml.forecast.rules import Rules
from ml.simulation.network import CLASS_RATES_MG_CM2_YEAR, LIMIT_MG_CM2, Camera, Network

SPREADS_PCT = (10, 30, 60)
LIMIT_FACTORS = (1.0, 1.25, 1.5, 2.0)
"""Told a higher limit, the planner washes less and risks more. 1 is the product as it ships."""
TARGET_SHARE = 1 / 3


@dataclass(frozen=True)
class Prices:
    """For one string."""

    wash: float
    inspection: float


@dataclass(frozen=True)
class Calendar:
    washes: int
    exposure_hours: int
    cost: float
    interval_days: dict[str, int | None]

    @classmethod
    def of(cls, tuned: Tuned, prices: Prices) -> "Calendar":
        intervals = dict(zip(CLASS_RATES_MG_CM2_YEAR, tuned.interval_days, strict=True))
        return cls(tuned.washes, tuned.exposure_hours, tuned.washes * prices.wash, intervals)


@dataclass(frozen=True)
class Result:
    washes: int
    exposure_hours: int
    inspections: int
    cost: float
    matching_calendar: Calendar
    share_of_calendar_washes: float | None
    limit_factor: float = 1.0
    upper_end_held: float | None = None
    """The share of trusted conditions whose upper end was at or above the truth."""


@dataclass(frozen=True)
class Spread:
    spread_pct: int
    planner: Result
    calendar: Calendar
    perfect: Result
    utility_calendar: Calendar
    """What the planner falls back on, and postpones from."""
    planner_curve: list[Result]
    calendar_curve: list[Calendar]

    @property
    def meets_target(self) -> bool:
        share = self.planner.share_of_calendar_washes
        as_safe = self.planner.exposure_hours <= self.calendar.exposure_hours
        return share is not None and share <= TARGET_SHARE and as_safe


def try_spread(
    years: Years,
    spread_pct: int,
    prices: Prices,
    seed: int,
    effort: float = 0.0,
    factors: tuple[float, ...] = LIMIT_FACTORS,
    step: Callable[[], None] = lambda: None,
) -> Spread:
    network = Network(years.stations, spread_pct, seed)
    calendars = rival.frontier(network)
    usual, camera = rival.usual(calendars, network), Camera(network.strings, seed)

    def result(policy: Forecasting | PerfectKnowledge) -> Result:
        done = replay(network, policy, years.first_day, effort)
        inspections = policy.inspections if isinstance(policy, Forecasting) else 0
        matching = Calendar.of(rival.matching(calendars, done.exposure_hours), prices)
        cost = done.washes * prices.wash + inspections * prices.inspection
        share = done.washes / matching.washes if matching.washes else None
        step()
        return Result(done.washes, done.exposure_hours, inspections, cost, matching, share)

    def forecasting(factor: float) -> Result:
        rules = Rules(limit_mg_cm2=LIMIT_MG_CM2 * factor)
        start = years.first_day.toordinal()
        found = result(policy := Forecasting(network, camera, start, usual.interval_days, rules))
        held = policy.checks_under_upper_end / policy.checks if policy.checks else None
        return replace(found, limit_factor=factor, upper_end_held=held)

    curve = [forecasting(factor) for factor in factors]
    planner = curve[factors.index(1.0)]
    return Spread(
        spread_pct,
        planner,
        planner.matching_calendar,
        result(PerfectKnowledge(network)),
        Calendar.of(usual, prices),
        curve,
        [Calendar.of(each, prices) for each in calendars],
    )
