"""A simulated network gathering salt under real weather, to try washing policies on.

Its law is deliberately not the forecast's. The deposit has a loose layer that rain strips and a
crust that it barely touches, slows as it thickens but never settles, and arrives with the wind, the
season and each zone's own spells. Every figure here is ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

DAYS = 3 * 365
LIMIT_MG_CM2 = 0.10
CLASS_RATES_MG_CM2_YEAR = {"light": 0.06, "medium": 0.15, "heavy": 0.36}
ZONES_PER_CLASS, TOWERS_PER_ZONE, STRINGS_PER_TOWER = 4, 6, 3
STRING_SD = 0.08
SPELL_SD, SPELL_DAYS = 0.3, 30
SEASON_SWING = 0.3
CRUST_SHARE = 0.5
HALF_SPEED_MG_CM2 = 0.15
LOOSE_RAIN_MM, CRUST_RAIN_MM = (2.0, 30.0), (10.0, 1000.0)
"""A day's rain that does nothing, and the amount beyond it that removes 63%."""
CRUST_LEFT_BY_A_WASH, LOOSE_LEFT_BY_A_WASH = (0.15, 0.5), 0.1


@dataclass(frozen=True)
class DailyWeather:
    """One station's, with `DAYS` values in each."""

    rain_mm: Floats
    wet_hours: Floats
    wind_share: Floats
    """Of the station's mean wind."""
    suits_filming: Flags
    suits_washing: Flags


@dataclass(frozen=True)
class Deposit:
    """The last axis is the strings. Any before it are policies, which then run side by side."""

    crust: Floats
    loose: Floats

    @property
    def esdd_mg_cm2(self) -> Floats:
        return self.crust + self.loose


class Network:
    """One line for each site class. Every policy meets the same weather, spells and luck."""

    def __init__(self, stations: Sequence[DailyWeather], spread_pct: float, seed: int) -> None:
        """`spread_pct` is the standard deviation of ln build-up between the towers of a class.
        Half of its variance lies between zones."""
        rng, classes = np.random.default_rng(seed), len(CLASS_RATES_MG_CM2_YEAR)
        zones = classes * ZONES_PER_CLASS
        self.towers = zones * TOWERS_PER_ZONE
        self.strings = self.towers * STRINGS_PER_TOWER
        self.tower = np.arange(self.strings) // STRINGS_PER_TOWER
        self.zone = self.tower // TOWERS_PER_ZONE
        self.line = self.zone // ZONES_PER_CLASS
        self.weather = [stations[line % len(stations)] for line in range(classes)]

        site = rng.standard_normal(zones)[self.zone] + rng.standard_normal(self.towers)[self.tower]
        site = site.reshape(classes, -1)  # Standardised, so that the spread is the one named.
        site = ((site - site.mean(1, keepdims=True)) / site.std(1, keepdims=True)).ravel()
        rate = np.array([*CLASS_RATES_MG_CM2_YEAR.values()])[self.line]
        rate *= np.exp(spread_pct / 100 * site + STRING_SD * rng.standard_normal(self.strings))

        days = np.arange(DAYS)
        spells = np.exp(SPELL_SD * rng.standard_normal((DAYS // SPELL_DAYS + 1, zones)))
        season = 1 + SEASON_SWING * np.sin(2 * np.pi * (days / 365 + rng.random()))
        wind, rain_mm, self.wet_hours = (
            np.column_stack([getattr(each, name) for each in self.weather])[:, self.line]
            for name in ("wind_share", "rain_mm", "wet_hours")
        )
        pace = season[:, None] * spells[days // SPELL_DAYS][:, self.zone] * (1 + wind) / 2
        self._arriving = pace * rate / 365
        self._loose_kept, self._crust_kept = (
            np.exp(-np.maximum(rain_mm - idle_mm, 0) / scale_mm)
            for idle_mm, scale_mm in (LOOSE_RAIN_MM, CRUST_RAIN_MM)
        )
        self._crust_left = rng.uniform(*CRUST_LEFT_BY_A_WASH, (DAYS, self.strings))
        # Everything was washed the day before the start.
        self.start = Deposit(np.minimum(0.15 * rate, LIMIT_MG_CM2 / 2), np.zeros(self.strings))

    def washed(self, deposit: Deposit, day: int, chosen: Flags) -> Deposit:
        return Deposit(
            deposit.crust * np.where(chosen, self._crust_left[day], 1),
            deposit.loose * np.where(chosen, LOOSE_LEFT_BY_A_WASH, 1),
        )

    def after(self, deposit: Deposit, day: int) -> Deposit:
        """At the end of the day."""
        gained = self._arriving[day] / (1 + deposit.esdd_mg_cm2 / HALF_SPEED_MG_CM2)
        return Deposit(
            (deposit.crust + CRUST_SHARE * gained) * self._crust_kept[day],
            (deposit.loose + (1 - CRUST_SHARE) * gained) * self._loose_kept[day],
        )

    def exposure_hours(self, deposit: Deposit, day: int) -> Floats:
        """Each string's wet hours on this day, if it is over the limit."""
        hours: Floats = self.wet_hours[day] * (deposit.esdd_mg_cm2 > LIMIT_MG_CM2)
        return hours


class Camera:
    """A calibrated setup. Part of its error is each string's own, and repeats."""

    ERROR_SD, REPEATING_SD, STATED_SD = 0.2, 0.1, 0.25
    INCONCLUSIVE_SHARE = 0.1

    def __init__(self, strings: int, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        passing_sd = np.sqrt(self.ERROR_SD**2 - self.REPEATING_SD**2)
        self._error = rng.normal(0, self.REPEATING_SD, strings)
        self._error = self._error + rng.normal(0, passing_sd, (DAYS, strings))
        self._fails = rng.random((DAYS, strings)) < self.INCONCLUSIVE_SHARE

    def film(self, deposit: Deposit, day: int, string: int) -> float | None:
        if self._fails[day, string]:
            return None
        return float(deposit.esdd_mg_cm2[string] * np.exp(self._error[day, string]))
