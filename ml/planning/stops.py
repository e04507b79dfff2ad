"""Gathers strings into stops: those on one tower that can always be washed together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from ml.planning.methods import Method
from ml.planning.problem import Need, Problem


@dataclass(frozen=True, slots=True)
class Stop:
    needs: tuple[Need, ...]
    required: tuple[Need, ...]
    """Those that are due within the plan, or pinned. The rest only come along."""
    tower_due_on: date

    @property
    def first(self) -> Need:
        """Speaks for all of them on tower, pin, method and outage."""
        return self.needs[0]


def is_pinned(need: Need) -> bool:
    return need.pinned_day is not None or need.pinned_crew_id is not None


def stops_of(problem: Problem) -> list[Stop]:
    by_tower: dict[int, list[Need]] = defaultdict(list)
    for need in problem.needs:
        by_tower[need.tower_id].append(need)
    dead_crews = any(team.method is Method.DEAD for team in problem.teams)
    isolated = {isolation.circuit_id for isolation in problem.isolations if dead_crews}
    size = _most_strings(problem)
    return [
        stop
        for tower_id in sorted(by_tower)
        for stop in _on_tower(problem, by_tower[tower_id], isolated, size)
    ]


def _most_strings(problem: Problem) -> int:
    """As many as any crew can wash with half of its day left for driving."""
    costs = problem.costs
    limits = [team.strings_per_day for team in problem.teams]
    if costs.minutes_per_string:
        spare_minutes = (t.hours_per_day * 30 - costs.minutes_per_tower for t in problem.teams)
        limits += [int(minutes / costs.minutes_per_string) for minutes in spare_minutes]
    return max(1, min(limits, default=1))


def _on_tower(problem: Problem, needs: list[Need], isolated: set[int], size: int) -> Iterator[Stop]:
    def is_required(need: Need) -> bool:
        return need.due_on <= problem.last_day or is_pinned(need)

    due_on = min(need.due_on for need in needs)
    bundled_by = max(due_on, problem.first_day) + timedelta(days=problem.costs.bundle_days)
    alike: dict[tuple[object, ...], list[Need]] = defaultdict(list)
    for need in sorted(needs, key=lambda need: (need.due_on, -need.risk, need.string_id)):
        if is_required(need) or need.due_on <= bundled_by:
            circuit_id = need.circuit_id if need.circuit_id in isolated else None
            alike[circuit_id, need.live_allowed, need.pinned_day, need.pinned_crew_id].append(need)
    visited = any(map(is_required, needs))
    for group in alike.values() if visited else ():
        for start in range(0, len(group), size):
            part = tuple(group[start : start + size])
            if required := tuple(filter(is_required, part)):
                yield Stop(part, required, due_on)
