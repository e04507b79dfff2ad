"""Days for the inspections and swabs that are worth most, fitted around the washes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum

from ml.planning.problem import OutagePeriod, PlanningProblem, Schedule

NOTICE_DAYS = 3
"""An inspection this long before a wash leaves time to call the wash off."""


class SurveyKind(StrEnum):
    INSPECTION = "inspection"
    SWAB = "swab"


@dataclass(frozen=True, slots=True)
class InspectionRequest:
    string_id: int
    tower_id: int
    circuit_id: int | None
    worth: float
    from_day: date


@dataclass(frozen=True, slots=True)
class InspectionRequests:
    inspections: Sequence[InspectionRequest] = ()
    swabs: Sequence[InspectionRequest] = ()
    towers_per_day: int = 12
    swabs_per_day: int = 4
    no_flying: Mapping[int, frozenset[date]] = field(default_factory=dict)
    """By tower id, the days whose forecast has no hour fit for filming."""
    ordered_washes: Mapping[int, date] = field(default_factory=dict)
    """By string id."""


@dataclass(frozen=True, slots=True)
class Survey:
    kind: SurveyKind
    string_id: int
    worth: float
    day: date | None
    """None where it does not fit."""


def plan_surveys(
    problem: PlanningProblem, schedule: Schedule, requests: InspectionRequests
) -> list[Survey]:
    washes = dict(requests.ordered_washes) | {
        string_id: route.day
        for route in schedule.routes
        for call in route.calls
        for string_id in call.string_ids
    }
    dead = _days(problem, problem.outages)
    workable = _days(problem, [outage for outage in problem.outages if outage.is_workable])
    return [*_inspections(problem, requests, washes, dead), *_swabs(requests, washes, workable)]


def _days(problem: PlanningProblem, outages: Sequence[OutagePeriod]) -> dict[int | None, set[date]]:
    """By circuit id."""
    dead: dict[int | None, set[date]] = defaultdict(set)
    for outage in outages:
        dead[outage.circuit_id] |= {
            day for day in problem.days if outage.first_day <= day <= outage.last_day
        }
    return dead


def _inspections(
    problem: PlanningProblem,
    requests: InspectionRequests,
    washes: Mapping[int, date],
    dead: Mapping[int | None, set[date]],
) -> Iterator[Survey]:
    """A tower is filmed in one visit, and never while dead: a dead string shows no discharge."""
    by_tower: dict[int, list[InspectionRequest]] = defaultdict(list)
    for request in requests.inspections:
        by_tower[request.tower_id].append(request)
    weekdays = {day for crew in problem.crews for day in crew.weekdays} or set(range(5))
    room = {day: requests.towers_per_day for day in problem.days if day.weekday() in weekdays}
    for tower in sorted(
        by_tower.values(), key=lambda tower: -sum(request.worth for request in tower)
    ):
        grounded = requests.no_flying.get(tower[0].tower_id, frozenset())
        days = [day for day, left in room.items() if left and day not in grounded]
        useful = {
            day: [
                request
                for request in tower
                if request.from_day <= day
                and day not in dead.get(request.circuit_id, ())
                and day + timedelta(days=NOTICE_DAYS) <= washes.get(request.string_id, date.max)
            ]
            for day in days
        }
        best = max(days, key=lambda day: len(useful[day]), default=None)
        filmed = useful[best] if best else []
        if best and filmed:
            room[best] -= 1
        for request in tower:
            day = best if request in filmed else None
            if day or request.string_id not in washes:
                yield Survey(SurveyKind.INSPECTION, request.string_id, request.worth, day)


def _swabs(
    requests: InspectionRequests, washes: Mapping[int, date], dead: Mapping[int | None, set[date]]
) -> Iterator[Survey]:
    """A swab takes a climb on a dead circuit, before any wash: best with the washing crew."""
    taken: Counter[date] = Counter()
    for request in sorted(requests.swabs, key=lambda request: -request.worth):
        washed_on = washes.get(request.string_id, date.max)
        days = [
            day
            for day in sorted(dead.get(request.circuit_id, ()))
            if request.from_day <= day <= washed_on and taken[day] < requests.swabs_per_day
        ]
        day = washed_on if washed_on in days else next(iter(days), None)
        if day:
            taken[day] += 1
        yield Survey(SurveyKind.SWAB, request.string_id, request.worth, day)
