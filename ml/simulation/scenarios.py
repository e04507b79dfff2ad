"""Harder years for the simulated network. Its law stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from enum import StrEnum

import numpy as np

from ml.simulation.network import DAYS, DailyWeather, Deposit, Floats, Network

DRY_MONTHS = range(5, 10)
WET_YEAR, DROUGHT_YEAR = 1.5, 0.1
"""Times the given rain."""
GALE_DAYS, GALE_FACTOR = 7, 3.0


class Scenario(StrEnum):
    USUAL = "usual"
    DRY_SUMMER = "dry-summer"
    """No rain from May to September. The year's rain falls in the other months."""
    DROUGHT = "drought"
    """Two wet years, and then one with almost no rain."""
    GALE = "gale"


class GaleNetwork(Network):
    """In one week of the second year, a gale triples one zone's deposit. No station records it."""

    def __init__(self, stations: Sequence[DailyWeather], spread_pct: float, seed: int) -> None:
        super().__init__(stations, spread_pct, seed)
        rng = np.random.default_rng([seed, 2])
        self.gale_day = int(rng.integers(365, 2 * 365))
        self.in_gale = self.zone == rng.integers(self.zone.max() + 1)

    def after(self, deposit: Deposit, day: int) -> Deposit:
        deposit = super().after(deposit, day)
        if not 0 <= day - self.gale_day < GALE_DAYS:
            return deposit
        factor = np.where(self.in_gale, GALE_FACTOR ** (1 / GALE_DAYS), 1)
        return Deposit(deposit.crust * factor, deposit.loose * factor)


def network_in(
    scenario: Scenario,
    stations: Sequence[DailyWeather],
    first_day: date,
    spread_pct: float,
    seed: int,
) -> Network:
    """Only the rain changes. Humid hours, and the days fit for work, stay as they were given."""
    changed = [replace(w, rain_mm=_rain_mm(scenario, w.rain_mm, first_day)) for w in stations]
    return (GaleNetwork if scenario is Scenario.GALE else Network)(changed, spread_pct, seed)


def _rain_mm(scenario: Scenario, given_mm: Floats, first_day: date) -> Floats:
    if scenario is Scenario.DROUGHT:
        return given_mm * np.where(np.arange(DAYS) < 2 * 365, WET_YEAR, DROUGHT_YEAR)
    if scenario is Scenario.DRY_SUMMER:
        months = [(first_day + timedelta(days=day)).month for day in range(DAYS)]
        kept_mm = given_mm * ~np.isin(months, DRY_MONTHS)
        return kept_mm * float(given_mm.sum() / (kept_mm.sum() or 1))
    return given_mm
