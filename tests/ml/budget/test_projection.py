from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import budget as against_the_rules
from cli.backtest.weather import read_years
from ml.backtest.trial import Prices, Trial
from ml.budget.fleet import Fleet
from ml.budget.projection import SHARED_REACH, Projection
from ml.forecast.calendars import WashCalendar
from ml.forecast.rules import Rules
from ml.forecast.seasons import RiskSeason, YearlyDay
from tests.cli.test_backtest import write_weather

START, RULES = date(2027, 1, 1), Rules()
USUAL = {"tower_share": 1, "weight": 1, "equilibrium_sd": 0, "has_trusted_evidence": 1}
USUAL |= {"washed_on": -10, "due_on": 80, "calendar_due_on": 80, "inspect_on": None}


def project(share, calendar=WashCalendar(90), days=730, rules=RULES, **more):  # noqa: B008
    """One string, with each day as a month of its own."""
    values = USUAL | {"equilibrium_share": share} | more
    columns = {name: np.array([value], float) for name, value in values.items()}
    fleet = Fleet(group=np.array([0]), calendar=np.array([0]), **columns)
    edges = [START + timedelta(days=day) for day in range(days + 1)]
    return Projection(fleet, [calendar], edges, rules)


def days_of(work):
    return np.flatnonzero(work[0]).tolist()


def test_a_case_worked_by_hand():
    """It settles at twice its limit, and a low price accepts one in three: 0.431 deviations of 0.2.

    So it is washed at exp(−0.0862) / 2 = 0.4587 of its equilibrium. With f = exp(−T / 365), a cycle
    peaks at (1 − f) / (1 − 0.3 f), which gives f = 0.6277 and T = 170 days. Shares are rounded to
    2%, so 2 is taken as exp(0.7), which takes two days off. A plan is four days early: 164.
    """
    projection = project(2)
    work = projection.by_condition(0.1)
    assert days_of(work.washes) == [154, 318, 482, 646]
    assert work.washes.sum() == pytest.approx(4)
    assert days_of(projection.by_calendar().washes) == list(range(80, 730, 90))
    # It is read 20 days before each wash, and before each date that the calendar would have set.
    assert days_of(work.inspections) == [60, 134, 224, 298, 388, 462, 552, 626, 716]


def test_a_clean_string_is_put_off_no_longer_than_allowed_and_read_while_it_is():
    work = project(0.1, rules=replace(RULES, max_postponement_days=400)).by_condition(1)
    assert days_of(work.washes) == [480]
    assert days_of(work.inspections)[:3] == [60, 220, 380]


@pytest.mark.parametrize("share", [None, 0.1])
def test_without_trusted_evidence_nothing_is_saved(share):
    projection = project(share, has_trusted_evidence=0)
    assert days_of(projection.by_condition(0.1).washes) == days_of(projection.by_calendar().washes)


def test_an_untrusted_result_can_add_washes():
    projection = project(9, has_trusted_evidence=0)
    assert projection.by_condition(1).washes.sum() > 2 * projection.by_calendar().washes.sum()


def test_overdue_work_is_on_the_first_day_and_a_postponement_is_not_charged_to_the_calendar():
    overdue = project(0.1, due_on=-30, calendar_due_on=-30)
    assert (
        days_of(overdue.by_condition(1).washes)[0] == days_of(overdue.by_calendar().washes)[0] == 0
    )
    assert days_of(project(0.1, due_on=50, calendar_due_on=-30).by_calendar().washes)[0] == 60


def test_a_firm_deadline_is_never_put_off():
    firm = WashCalendar(firm_deadlines=(YearlyDay(10, 1),))
    assert days_of(project(0.1, firm, washed_on=-92).by_condition(1).washes) == [273, 639]


def test_a_wash_that_would_fall_in_a_risk_season_comes_before_it():
    foggy = WashCalendar(365, seasons=(RiskSeason(YearlyDay(5, 1), YearlyDay(8, 31)),))
    assert days_of(project(2, foggy).by_condition(0.1).washes)[0] == 120


def test_a_string_that_is_never_due_costs_only_its_inspections():
    projection = project(0.1, WashCalendar(), due_on=None, calendar_due_on=None)
    assert projection.by_calendar().washes.sum() == projection.by_condition(1).washes.sum() == 0
    assert days_of(projection.by_condition(1).inspections) == [150, 310, 470, 630]


@settings(max_examples=20)
@given(st.floats(0.3, 12), st.floats(0.1, 25), st.floats(0, 0.6))
def test_dearer_risk_never_means_fewer_washes_or_more_risk(share, price, sd):
    projection = project(share, equilibrium_sd=sd)
    cheap, dear = projection.by_condition(price), projection.by_condition(2 * price)
    assert dear.washes.sum() >= cheap.washes.sum() - 1e-9
    assert dear.flashover_risk.sum() <= cheap.flashover_risk.sum() + 1e-9


def test_it_foresees_what_the_real_rules_do_in_a_simulated_year(tmp_path):
    years = read_years(write_weather(tmp_path / "weather.csv"), None, None)
    policy = against_the_rules.tried(Trial(years, 60, Prices(100, 25), seed=3), 1.0)
    paces = (1 / SHARED_REACH, 1, SHARED_REACH)
    slow, expected, fast = (policy.projection.by_condition(1.0, pace) for pace in paces)
    washes, inspections = policy.done[:2, 1]
    assert slow.washes[0, 0] < washes < fast.washes[0, 0]
    assert expected.washes[0, 0] == pytest.approx(washes, rel=0.15)
    assert expected.inspections[0, 0] == pytest.approx(inspections, rel=0.3)
