"""Each policy on one simulated network, beside the utility's calendar and one of equal exposure."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ml.backtest import rival
from ml.backtest.policies import Forecasting, PerfectKnowledge
from ml.backtest.replay import calendar_flashover_risk, replay
from ml.backtest.rival import Tuned
from ml.backtest.years import Years
from ml.forecast.rules import Rules
from ml.simulation.network import CLASS_RATES_MG_CM2_YEAR, LIMIT_MG_CM2, Camera
from ml.simulation.scenarios import Scenario, network_in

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
class CalendarResult:
    washes: int
    exposure_hours: int
    cost: float
    interval_days: dict[str, int | None]

    @classmethod
    def of(cls, tuned: Tuned, prices: Prices) -> Self:
        intervals = dict(zip(CLASS_RATES_MG_CM2_YEAR, tuned.interval_days, strict=True))
        return cls(tuned.washes, tuned.exposure_hours, tuned.washes * prices.wash, intervals)


@dataclass(frozen=True)
class SharesOfCalendar:
    """Each is None where the calendar has none."""

    washes: float | None
    cost: float | None
    exposure: float | None
    flashover_risk: float | None


@dataclass(frozen=True)
class PolicyResult:
    washes: int
    exposure_hours: int
    inspections: int
    cost: float
    matching_calendar: CalendarResult
    share_of_calendar_washes: float | None
    share_of_utility_calendar: SharesOfCalendar
    limit_factor: float = 1.0
    upper_end_held: float | None = None
    """The share of trusted conditions whose upper end was at or above the truth."""
    interval_coverage: float | None = None
    """The share of all 90% intervals that held the truth."""


@dataclass(frozen=True)
class SpreadResult:
    spread_pct: int
    planner: PolicyResult
    calendar: CalendarResult
    perfect: PolicyResult | None
    utility_calendar: CalendarResult
    """What the planner falls back on, and postpones from."""
    planner_curve: list[PolicyResult]
    calendar_curve: list[CalendarResult]

    @property
    def meets_target(self) -> bool:
        share = self.planner.share_of_calendar_washes
        as_safe = self.planner.exposure_hours <= self.calendar.exposure_hours
        return share is not None and share <= TARGET_SHARE and as_safe


@dataclass
class Trial:
    """One network. Its rivals are tuned once, for any number of policies."""

    years: Years
    spread_pct: int
    prices: Prices
    seed: int
    scenario: Scenario = Scenario.USUAL
    effort: float = 0.0

    def __post_init__(self) -> None:
        stations, first_day = self.years.stations, self.years.first_day
        self.network = network_in(self.scenario, stations, first_day, self.spread_pct, self.seed)

    @cached_property
    def calendars(self) -> list[Tuned]:
        return rival.frontier(self.network)

    @cached_property
    def usual(self) -> Tuned:
        return rival.usual(self.calendars, self.network)

    @cached_property
    def usual_flashover_risk(self) -> float:
        return calendar_flashover_risk(self.network, self.usual.interval_days)

    def planner(
        self, risk_price: float = Rules.risk_price, limit_factor: float = 1.0
    ) -> PolicyResult:
        rules = Rules(limit_mg_cm2=LIMIT_MG_CM2 * limit_factor, risk_price=risk_price)
        rules = rules.at_costs(self.prices.wash, self.prices.inspection)
        camera, start = Camera(self.network.strings, self.seed), self.years.first_day.toordinal()
        policy = Forecasting(self.network, camera, start, self.usual.interval_days, rules)
        return replace(
            self._result(policy),
            limit_factor=limit_factor,
            upper_end_held=_share(policy.checks["under"], policy.checks["trusted"]),
            interval_coverage=_share(policy.checks["inside"], policy.checks["shown"]),
        )

    def whole(
        self, risk_price: float, planner_only: bool, step: Callable[[], None]
    ) -> SpreadResult:
        """`step` is called after each policy."""
        curve, perfect = [], None
        for factor in LIMIT_FACTORS[: 1 if planner_only else None]:
            curve.append(self.planner(risk_price, factor))
            step()
        if not planner_only:
            perfect = self._result(PerfectKnowledge(self.network))
            step()
        return SpreadResult(
            self.spread_pct,
            curve[0],
            curve[0].matching_calendar,
            perfect,
            CalendarResult.of(self.usual, self.prices),
            curve,
            [CalendarResult.of(each, self.prices) for each in self.calendars],
        )

    def _result(self, policy: Forecasting | PerfectKnowledge) -> PolicyResult:
        done = replay(self.network, policy, self.years.first_day, self.effort)
        inspections = policy.inspections if isinstance(policy, Forecasting) else 0
        cost = done.washes * self.prices.wash + inspections * self.prices.inspection
        usual = CalendarResult.of(self.usual, self.prices)
        matching = rival.matching(self.calendars, done.exposure_hours)
        return PolicyResult(
            done.washes,
            done.exposure_hours,
            inspections,
            cost,
            CalendarResult.of(matching, self.prices),
            _share(done.washes, matching.washes),
            SharesOfCalendar(
                _share(done.washes, usual.washes),
                _share(cost, usual.cost),
                _share(done.exposure_hours, usual.exposure_hours),
                _share(done.flashover_risk, self.usual_flashover_risk),
            ),
        )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
