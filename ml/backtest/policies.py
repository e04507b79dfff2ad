"""What the planner is told each week: by the real forecast, or by perfect knowledge."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from ml.forecast import inspections
from ml.forecast.bands import Guess
from ml.forecast.calendars import Calendar
from ml.forecast.deposit import Rain, Upkeep
from ml.forecast.fusion import NOTHING, weigh
from ml.forecast.inspections import Call
from ml.forecast.judgement import Case, Judgement, judge_tower
from ml.forecast.neighbours import reference_of, zone_of
from ml.forecast.readings import Reading
from ml.forecast.rules import Rules
from ml.simulation import network as simulated
from ml.simulation.network import Camera, Deposit, Network

FORESIGHT_DAYS = 35
RENEW_DAYS = 28
"""Due dates stand until there is news, so a zone with none is judged this seldom."""
FILMS_A_DAY = 24
"""On each line."""
WASH_HOUR, FILM_HOUR = 0.5, 0.75


class Due(NamedTuple):
    string: int
    day: int
    risk: float


class Policy(Protocol):
    """Days count from the start of the run."""

    def due(self, deposit: Deposit, day: int) -> list[Due]: ...

    def live_through(self, deposit: Deposit, day: int, washed: Sequence[int]) -> None: ...


class PerfectKnowledge:
    """It knows each string's true deposit, and the day on which that will pass the limit."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def due(self, deposit: Deposit, day: int) -> list[Due]:
        found: dict[int, Due] = {}
        for ahead in range(day, min(day + FORESIGHT_DAYS, simulated.DAYS)):
            for string in np.flatnonzero(deposit.esdd_mg_cm2 > simulated.LIMIT_MG_CM2).tolist():
                found.setdefault(string, Due(string, ahead, 1.0))
            deposit = self.network.after(deposit, ahead)
        return list(found.values())

    def live_through(self, deposit: Deposit, day: int, washed: Sequence[int]) -> None:
        pass


class Forecasting:
    """The site's own arithmetic. It sees washes, station rain and the films that it asks for."""

    def __init__(
        self,
        network: Network,
        camera: Camera,
        first_day: int,
        interval_days: Sequence[int | None],
        rules: Rules,
    ) -> None:
        self.network, self.camera, self.first_day, self.rules = network, camera, first_day, rules
        self._rain = [Rain(rules) for _ in network.weather]
        classes = list(simulated.CLASS_RATES_MG_CM2_YEAR)
        self._cases = [
            Case(
                NOTHING,
                Upkeep([first_day - 1 + WASH_HOUR], self._rain[line]),
                rules.limit_mg_cm2,
                Calendar(interval_days[line]),
                site_class=classes[line],
                known_since=first_day,
            )
            for line in network.line.tolist()
        ]
        self._readings: list[list[Reading]] = [[] for _ in self._cases]
        self._judged: dict[int, Judgement] = {}
        self._calls: dict[int, Call | None] = {}
        self._changed = set(range(network.strings))
        self.inspections = self.checks = self.checks_under_upper_end = 0

    def due(self, deposit: Deposit, day: int) -> list[Due]:
        zones = self.network.zone
        whole = day % RENEW_DAYS == 0
        self._judge(set(zones if whole else zones[list(self._changed)]), self.first_day + day)
        if whole:
            self._check(deposit, day)
        return [
            Due(string, judged.due - self.first_day, judged.risk)
            for string, judged in self._judged.items()
            if judged.due and judged.due <= self.first_day + day + FORESIGHT_DAYS
        ]

    def _judge(self, zones: set[int], now: int) -> None:
        network, rules, cases = self.network, self.rules, self._cases
        for string in self._changed:
            own = weigh(self._readings[string], cases[string].upkeep, rules, now)
            cases[string] = replace(cases[string], own=own)
        self._changed.clear()
        for zone in sorted(zones):
            members = np.flatnonzero(network.zone == zone)
            towers = members.reshape(-1, simulated.STRINGS_PER_TOWER).tolist()
            references = [
                [found for string in strings if (found := reference_of(cases[string].own))]
                for strings in towers
            ]
            pooled = zone_of(references, rules.zone_spread_pct)
            for strings in towers:
                tower = [cases[string] for string in strings]
                judged = judge_tower(tower, pooled, rules, now)
                self._judged.update(zip(strings, judged, strict=True))
                calls = inspections.calls(tower, judged, rules, now)
                self._calls.update(zip(strings, calls, strict=True))

    def _check(self, deposit: Deposit, day: int) -> None:
        """How often the truth is under the upper end. The forecast never learns the answer."""
        for judged, truth in zip(self._judged.values(), deposit.esdd_mg_cm2.tolist(), strict=True):
            if judged.band and judged.trusted:
                self.checks += 1
                self.checks_under_upper_end += truth <= judged.band.high

    def live_through(self, deposit: Deposit, day: int, washed: Sequence[int]) -> None:
        today = self.first_day + day
        for string in washed:
            upkeep = self._cases[string].upkeep
            upkeep = replace(upkeep, washes=[*upkeep.washes, today + WASH_HOUR])
            self._cases[string] = replace(self._cases[string], upkeep=upkeep)
            self._calls[string] = None
            self._changed.add(string)
        for line, weather in enumerate(self.network.weather):
            if weather.suits_filming[day]:
                self._film(deposit, day, line)
            self._rain[line].add(self.rules, today, float(weather.rain_mm[day]))

    def _film(self, deposit: Deposit, day: int, line: int) -> None:
        today = self.first_day + day
        wanted = [
            (-call.worth, string)
            for string, call in self._calls.items()
            if call and call.day <= today and self.network.line[string] == line
        ]
        for _, string in sorted(wanted)[:FILMS_A_DAY]:
            seen = self.camera.film(deposit, day, string)
            band = Guess(math.log(seen), self.camera.STATED_SD**2).band if seen else None
            self._readings[string].append(Reading(today + FILM_HOUR, "uv", bool(band), band))
            self._calls[string] = None
            self._changed.add(string)
            self.inspections += 1
