"""Gathers strings into stops: those on one tower that can always be washed together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from ml.planning.methods import WashMethod
from ml.planning.problem import PlanningProblem, WashTask


@dataclass(frozen=True, slots=True)
class TowerStop:
    tasks: tuple[WashTask, ...]
    required: tuple[WashTask, ...]
    """Those that are due within the plan, or pinned. The rest only come along."""
    tower_due_on: date

    @property
    def first(self) -> WashTask:
        """Speaks for all of them on tower, pin, exclusion, method and outage."""
        return self.tasks[0]


def is_pinned(task: WashTask) -> bool:
    return task.pinned_day is not None or task.pinned_crew_id is not None


def stops_of(problem: PlanningProblem) -> list[TowerStop]:
    by_tower: dict[int, list[WashTask]] = defaultdict(list)
    for task in problem.tasks:
        by_tower[task.tower_id].append(task)
    dead_crews = any(crew.method is WashMethod.DEAD for crew in problem.crews)
    isolated = {outage.circuit_id for outage in problem.outages if dead_crews}
    size = _most_strings(problem)
    return [
        stop
        for tower_id in sorted(by_tower)
        for stop in _on_tower(problem, by_tower[tower_id], isolated, size)
    ]


def _most_strings(problem: PlanningProblem) -> int:
    """As many as any crew can wash with half of its day left for driving."""
    costs = problem.costs
    limits = [crew.strings_per_day for crew in problem.crews]
    if costs.minutes_per_string:
        spare_minutes = (t.hours_per_day * 30 - costs.minutes_per_tower for t in problem.crews)
        limits += [int(minutes / costs.minutes_per_string) for minutes in spare_minutes]
    return max(1, min(limits, default=1))


def _on_tower(
    problem: PlanningProblem, tasks: list[WashTask], isolated: set[int], size: int
) -> Iterator[TowerStop]:
    def is_required(task: WashTask) -> bool:
        return task.due_on <= problem.last_day or is_pinned(task)

    due_on = min(task.due_on for task in tasks)
    bundled_by = max(due_on, problem.first_day) + timedelta(days=problem.costs.bundle_days)
    alike: dict[tuple[object, ...], list[WashTask]] = defaultdict(list)
    for task in sorted(tasks, key=lambda task: (task.due_on, -task.risk, task.string_id)):
        if is_required(task) or task.due_on <= bundled_by:
            circuit_id = task.circuit_id if task.circuit_id in isolated else None
            told = (task.pinned_day, task.pinned_crew_id, task.excluded_until)
            alike[circuit_id, task.live_allowed, task.barred_crew_ids, told].append(task)
    visited = any(map(is_required, tasks))
    for group in alike.values() if visited else ():
        for start in range(0, len(group), size):
            part = tuple(group[start : start + size])
            if required := tuple(filter(is_required, part)):
                yield TowerStop(part, required, due_on)
