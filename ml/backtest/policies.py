"""What the planner is told each week: by the real forecast, or by perfect knowledge."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from ml.forecast import inspections, zones
from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import Rain, WashHistory
from ml.forecast.inspections import WantedInspection
from ml.forecast.intervals import LogEstimate
from ml.forecast.judgement import Judgement, judge
from ml.forecast.readings import EsddReading
from ml.forecast.rules import Rules
from ml.forecast.sources import TowerCase
from ml.forecast.strings import NOTHING, StringCase, weigh
from ml.forecast.towers import fit_tower
from ml.simulation import network as simulated
from ml.simulation.network import Camera, Deposit, Network

FORESIGHT_DAYS = 35
RENEW_DAYS = 28
"""Due dates stand until there is news, so a tower with none is judged this seldom."""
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
        histories = [WashHistory([first_day - 1 + WASH_HOUR], rain) for rain in self._rain]
        self._cases = [
            StringCase(
                NOTHING,
                histories[line],
                rules.limit_mg_cm2,
                WashCalendar(interval_days[line]),
                site_class=classes[line],
                known_since=first_day,
            )
            for line in network.line.tolist()
        ]
        self._lines: list[int] = network.line.tolist()
        self._strings = np.arange(network.strings).reshape(network.towers, -1).tolist()
        self._readings: list[list[EsddReading]] = [[] for _ in self._cases]
        self._towers: dict[int, TowerCase] = {}
        self._references: dict[int, zones.ZoneReference | None] = {}
        self._judged: dict[int, Judgement] = {}
        self._requests: dict[int, WantedInspection | None] = {}
        self._changed = set(range(network.strings))
        self._dry: list[bool] = []
        self.inspections = 0
        self.checks = Counter[str]()
        """Conditions that were `shown` and `inside`; that were `trusted` and `under` the top."""

    def due(self, deposit: Deposit, day: int) -> list[Due]:
        now, whole = self.first_day + day, day % RENEW_DAYS == 0
        were_dry, self._dry = self._dry, [rain.is_dry_spell(now) for rain in self._rain]
        self._judge(now, whole or were_dry != self._dry)
        if whole:
            self._check(deposit)
        return [
            Due(string, judged.due - self.first_day, judged.risk)
            for string, judged in self._judged.items()
            if judged.due and judged.due <= self.first_day + day + FORESIGHT_DAYS
        ]

    def _judge(self, now: float, whole: bool = False) -> None:
        """As a site does: a change reworks its tower, and its zone if the zone's pool moves."""
        rules, cases, size = self.rules, self._cases, simulated.TOWERS_PER_ZONE
        for string in self._changed:
            evidence = weigh(self._readings[string], cases[string].history, rules, now)
            cases[string] = cases[string]._replace(evidence=evidence)
        changed = {string // simulated.STRINGS_PER_TOWER for string in self._changed}
        self._changed.clear()
        for tower in changed:
            strings = [cases[string] for string in self._strings[tower]]
            self._towers[tower] = TowerCase(strings, fit := fit_tower(strings, rules))
            self._references[tower] = zones.tower_reference(strings, fit)
        for first in {tower - tower % size for tower in changed}:
            members = range(first, first + size)
            pooled = zones.pool([found for t in members if (found := self._references[t])], rules)
            for tower in (tower for tower in members if self._towers[tower].zone != pooled):
                self._towers[tower] = replace(self._towers[tower], zone=pooled)
                changed.add(tower)
        numbers = sorted(self._towers if whole else changed)
        towers = [self._towers[number] for number in numbers]
        for number, case, judged in zip(numbers, towers, judge(towers, rules, now), strict=True):
            requests = inspections.requests(case, judged, rules, now)
            self._judged.update(zip(self._strings[number], judged, strict=True))
            self._requests.update(zip(self._strings[number], requests, strict=True))

    def _check(self, deposit: Deposit) -> None:
        """How often the truth is where it was said to be. The forecast never learns the answer."""
        for string, judged in self._judged.items():
            if interval := judged.interval:
                truth = deposit.esdd_mg_cm2[string].item()
                self.checks.update(
                    shown=1,
                    inside=interval.low <= truth <= interval.high,
                    trusted=judged.trusted,
                    under=judged.trusted and truth <= interval.high,
                )

    def live_through(self, deposit: Deposit, day: int, washed: Sequence[int]) -> None:
        today = self.first_day + day
        for string in washed:
            case = self._cases[string]
            history = WashHistory([*case.history.washes, today + WASH_HOUR], case.history.rain)
            self._cases[string] = case._replace(history=history)
            self._changed.add(string)
        if any(weather.suits_filming[day] for weather in self.network.weather):
            self._judge(today + WASH_HOUR)
        for line, weather in enumerate(self.network.weather):
            if weather.suits_filming[day]:
                self._film(deposit, day, line)
            self._rain[line].add(self.rules, today, float(weather.rain_mm[day]))

    def _film(self, deposit: Deposit, day: int, line: int) -> None:
        today = self.first_day + day
        wanted = [
            (-request.worth, string)
            for string, request in self._requests.items()
            if request and request.day <= today and self._lines[string] == line
        ]
        for _, string in sorted(wanted)[:FILMS_A_DAY]:
            seen = self.camera.film(deposit, day, string)
            found = LogEstimate(math.log(seen), self.camera.STATED_SD**2).interval if seen else None
            self._readings[string].append(EsddReading(today + FILM_HOUR, "uv", bool(found), found))
            self._changed.add(string)
            self.inspections += 1
