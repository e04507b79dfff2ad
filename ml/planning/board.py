"""A problem as arrays: stops against slots, where a slot is one crew on one day.

Times and costs are whole seconds, so that every stage agrees exactly on what fits.
"""

import numpy as np
from numpy.typing import NDArray

from ml.planning.geography import Floats, Geography, Indices
from ml.planning.methods import WashMethod
from ml.planning.problem import Obstacle, PlanningProblem
from ml.planning.stops import is_pinned, stops_of

Mask = NDArray[np.bool_]
Routes = list[list[int]]
"""For each slot, its stops in driving order."""

PINNED_S = 1e9
"""Leaving out a pinned stop costs more than leaving out any other."""


class Board:
    def __init__(self, problem: PlanningProblem) -> None:
        self.problem, costs = problem, problem.costs
        self.days = problem.days
        self.stops = stops_of(problem)
        self.setup_s = round(costs.minutes_per_tower * 60)
        self.crew_day_s = round(costs.crew_day_minutes * 60)
        self.strings = np.array([len(stop.tasks) for stop in self.stops], dtype=np.intp)
        self.wash_s = self.strings * round(costs.minutes_per_string * 60)
        self._lay_out_slots()
        self._locate()
        self._price_days()
        self._open_days()

    def _lay_out_slots(self) -> None:
        crews = self.problem.crews
        working = [
            (crew_index, day_index)
            for day_index, day in enumerate(self.days)
            for crew_index, crew in enumerate(crews)
            if day.weekday() in crew.weekdays and day not in crew.days_off
        ]
        self.crew, self.day = np.array(working, dtype=np.intp).reshape(-1, 2).T
        by_slot = [crews[index] for index in self.crew]
        self.crew_id = np.array([crew.crew_id for crew in by_slot])
        self.live = np.array([crew.method is WashMethod.LIVE for crew in by_slot], dtype=bool)
        self.capacity = np.array([crew.strings_per_day for crew in by_slot], dtype=np.intp)
        self.shift_s = np.rint([crew.hours_per_day * 3600 for crew in by_slot])
        road_factor = self.problem.costs.road_factor
        self.s_per_km = np.array([3600 * road_factor / crew.speed_kmh for crew in by_slot])

    def _locate(self) -> None:
        by_id = {tower.tower_id: tower for tower in self.problem.towers}
        towers = dict.fromkeys(stop.first.tower_id for stop in self.stops)
        point_of = {tower_id: point for point, tower_id in enumerate(towers)}
        bases = [(crew.latitude, crew.longitude) for crew in self.problem.crews]
        self.geography = Geography([by_id[tower_id] for tower_id in towers], bases)
        self.point = np.array([point_of[s.first.tower_id] for s in self.stops], dtype=np.intp)
        self.base: Indices = self.crew + len(towers)

    def _price_days(self) -> None:
        """Lateness before the first day is past mending, so it is not counted."""
        costs, start, stops = self.problem.costs, self.problem.first_day, self.stops
        days = np.arange(len(self.days))
        required = [task for stop in stops for task in stop.required]
        sizes = np.array([len(stop.required) for stop in stops], dtype=np.intp)
        owner = np.repeat(np.arange(len(stops)), sizes)
        due = np.array([max(0, (task.due_on - start).days) for task in required], dtype=np.intp)
        weight = (
            np.array([task.risk for task in required]) + costs.least_risk
        ) * costs.late_minutes

        def lateness(day: int) -> Floats:
            late = weight * np.maximum(0, day - due)
            return np.bincount(owner, late, minlength=len(stops)).astype(float)

        tower_due = np.array([(stop.tower_due_on - start).days for stop in stops])
        early = np.maximum(0, tower_due[:, None] - days) * self.strings[:, None]
        late = np.column_stack([lateness(day) for day in range(len(days))])
        self.timing_s: Floats = np.rint((late + early * costs.early_minutes) * 60)
        left_out = lateness(len(days) - 1 + costs.left_out_days) + sizes * costs.left_out_minutes
        pinned = np.array([is_pinned(stop.first) for stop in stops])
        self.left_out_s: Floats = np.rint(left_out * 60) + pinned * PINNED_S

    def _open_days(self) -> None:
        self._never: Mask = np.zeros(len(self.days), dtype=bool)
        self._isolated: dict[int | None, Mask] = {}
        for outage in (each for each in self.problem.outages if each.is_workable):
            out = np.array([outage.first_day <= day <= outage.last_day for day in self.days])
            self._isolated[outage.circuit_id] = self._isolated.get(outage.circuit_id, out) | out
            # A dead crew's day must fit in the shortest outage that it may be sent to.
            inside = ~self.live & out[self.day]
            self.shift_s[inside] = np.minimum(self.shift_s[inside], round(outage.hours * 3600))
        weather = {*self.problem.bad_weather.values(), *self.problem.bad_for_live.values()}
        self._fair = {
            bad: np.array([day not in bad for day in self.days])[self.day] for bad in weather
        }

    def _filters(self, stop: int) -> list[tuple[Obstacle, Mask]]:
        """The slots that each rule leaves to a stop."""
        task, start, filters = self.stops[stop].first, self.problem.first_day, []
        if task.excluded_until is not None:
            filters.append((Obstacle.EXCLUDED, self.day > (task.excluded_until - start).days))
        if task.pinned_day is not None:
            filters.append((Obstacle.PIN, self.day == (task.pinned_day - start).days))
        if task.pinned_crew_id is not None:
            filters.append((Obstacle.PIN, self.crew_id == task.pinned_crew_id))
        by_method = ~self.live & self._isolated.get(task.circuit_id, self._never)[self.day]
        filters.append(
            (Obstacle.NO_OUTAGE, by_method | self.live if task.live_allowed else by_method)
        )
        if task.barred_crew_ids:
            filters.append(
                (Obstacle.NOT_PERMITTED, ~np.isin(self.crew_id, [*task.barred_crew_ids]))
            )
        if bad := self.problem.bad_weather.get(task.tower_id):
            filters.append((Obstacle.WEATHER, self._fair[bad]))
        if bad := self.problem.bad_for_live.get(task.tower_id):
            filters.append((Obstacle.WEATHER, self._fair[bad] | ~self.live))
        return filters

    def allowed(self, stop: int) -> Mask:
        (_, slots), *others = self._filters(stop)
        for _, left in others:
            slots = slots & left
        return slots

    def obstacle(self, stop: int) -> Obstacle:
        """Why a stop is on no route."""
        if not len(self.day):
            return Obstacle.NO_CREW
        slots = np.ones(len(self.day), dtype=bool)
        for obstacle, left in self._filters(stop):
            if (slots & left).any():
                slots &= left
            elif obstacle is not Obstacle.NO_OUTAGE:
                return obstacle
            elif (slots & self.live).any():
                return Obstacle.NEEDS_APPROVAL
            else:
                return (
                    Obstacle.PIN_OUTSIDE_OUTAGE if self.stops[stop].first.pinned_day else obstacle
                )
        one_way_s = np.rint(self.geography.km(self.point[stop], self.base) * self.s_per_km)
        reached = 2 * one_way_s + self.setup_s + self.wash_s[stop] <= self.shift_s
        return Obstacle.NO_ROOM if (slots & reached).any() else Obstacle.TOO_FAR

    def leg_s(self, start: int | Indices, end: int | Indices, s_per_km: float | Floats) -> Floats:
        """Driving between two points, and setting up again if they differ.

        The leg home is charged a set-up too, which callers take off once per route.
        """
        drive_s: Floats = np.rint(self.geography.km(start, end) * s_per_km)
        return np.where(start == end, drive_s, drive_s + self.setup_s)

    def path(self, slot: int, stops: list[int]) -> Indices:
        return np.array([self.base[slot], *self.point[stops], self.base[slot]])

    def moving_s(self, slot: int, stops: list[int]) -> float:
        """A route's driving and setting up."""
        path = self.path(slot, stops)
        return float(self.leg_s(path[:-1], path[1:], self.s_per_km[slot]).sum()) - self.setup_s

    def route_cost_s(self, slot: int, stops: list[int]) -> float:
        if not stops:
            return 0.0
        timing_s = float(self.timing_s[stops, self.day[slot]].sum())
        return self.crew_day_s + self.moving_s(slot, stops) + timing_s

    def left_out(self, routes: Routes) -> Indices:
        placed = np.zeros(len(self.stops), dtype=bool)
        placed[[stop for route in routes for stop in route]] = True
        return np.flatnonzero(~placed)

    def cost_s(self, routes: Routes) -> float:
        planned = sum(self.route_cost_s(slot, stops) for slot, stops in enumerate(routes))
        return planned + float(self.left_out_s[self.left_out(routes)].sum())
