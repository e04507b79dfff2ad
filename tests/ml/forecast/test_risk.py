import math
from dataclasses import replace

import numpy as np
import pytest

from ml.forecast import risk
from ml.forecast.deposit import Rain, WashHistory
from ml.forecast.intervals import LogEstimate
from tests.support.forecasts import RULES


def test_flashover_is_nil_at_the_limit_and_even_odds_where_the_voltage_is_u50():
    at_u50 = 0.1 * 1.25 ** (1 / 0.3)
    # At twice the limit U/U50 is 0.8 × 2^0.3 = 0.985, so the bracket is 0.925.
    found = risk.flashover_chance([0.05, 0.1, 0.2, at_u50], 0.1, RULES)
    assert found == pytest.approx([0, 0, 1 - 0.5 ** (0.9246**2.7015), 0.5], abs=1e-4)


def test_the_accepted_chance_falls_with_the_price_and_the_days_and_is_at_most_a_third():
    found = risk.accepted_chance([1, 100, 1600], replace(RULES, risk_price=1.15))
    assert found == pytest.approx([1 / 3, 0.2, 0.1])


def test_a_wash_cycle_ends_where_washing_at_that_interval_meets_the_accepted_chance():
    (days, never) = risk.wash_cycle_days([0.3, 0.02], 0.04, 0.1, RULES)

    def is_accepted(cycle):
        peak = 0.3 * WashHistory(cycle * np.arange(1, 30), Rain(RULES)).share(30 * cycle).mid
        chance = LogEstimate(math.log(peak), 0.04).chance_over(0.1)
        return chance < risk.accepted_chance(cycle, RULES)

    assert [is_accepted(days), is_accepted(days + 1)] == [True, False]
    assert never == math.inf
    assert risk.wash_cycle_days(0.3, 0.04, 0.1, replace(RULES, risk_price=10)) < days


def test_a_cycles_risk_agrees_with_drawing_strings_at_random():
    rng, history = np.random.default_rng(0), WashHistory(120 * np.arange(1, 30), Rain(RULES))
    shares = [history.share(29 * 120 + day).mid for day in np.arange(120) + 0.5]
    esdd = 0.3 * np.outer(rng.lognormal(0, 0.3, 20_000), shares)
    found = risk.cycle_risk(0.3, 0.09, 0.1, 120, RULES)
    assert found.over_limit == pytest.approx((esdd > 0.1).mean(), rel=0.03)
    assert found.flashover == pytest.approx(
        risk.flashover_chance(esdd, 0.1, RULES).mean(), rel=0.15
    )
