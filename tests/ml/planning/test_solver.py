import subprocess
import sys
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.planning import MONDAY, optimum_minutes, small_case
from ml.planning.methods import WashMethod
from ml.planning.planner import plan
from ml.planning.problem import (
    CrewProfile,
    Obstacle,
    OutagePeriod,
    PlanningProblem,
    TowerPoint,
    WashTask,
)
from ml.planning.surveys import InspectionRequest, InspectionRequests, plan_surveys


def on(day):
    return MONDAY + timedelta(days=day)


def problem(tasks, crews=None, days=5, **more):
    towers = [TowerPoint(tower, 45 + tower / 300, 7) for tower in {task.tower_id for task in tasks}]
    return PlanningProblem(
        on(0), on(days - 1), towers, tasks, [CrewProfile(1)] if crews is None else crews, **more
    )


some_day = st.integers(-3, 9).map(on)
spot = st.just((None, None)) | st.tuples(st.floats(45, 45.9), st.floats(7, 7.9))


@st.composite
def problems(draw):
    towers = [TowerPoint(at, *draw(spot), at % 2, at) for at in range(draw(st.integers(1, 15)))]
    task = st.tuples(
        st.integers(0, len(towers) - 1),
        some_day,
        st.floats(0, 24),
        st.sampled_from([None, 1, 2]),
        st.booleans(),
        st.none() | st.none() | some_day,
        st.sampled_from([None, None, None, 0, 7]),
        st.none() | st.none() | some_day,
        st.frozensets(st.integers(0, 2), max_size=1),
    )
    crew = st.tuples(
        st.sampled_from(WashMethod),
        st.frozensets(st.integers(0, 6)),
        st.integers(1, 12),
        st.floats(1, 10),
        st.floats(5, 90),
    )
    crews = [
        CrewProfile(at, *each, *draw(spot), draw(st.frozensets(some_day, max_size=2)))
        for at, each in enumerate(draw(st.lists(crew, max_size=3)))
    ]
    hours = st.sampled_from([24, 24, 3, 1])
    count = draw(st.sampled_from([0, 3, 20, 60]))
    return PlanningProblem(
        on(0),
        on(6),
        towers,
        [WashTask(at, *draw(task)) for at in range(count)],
        crews,
        draw(st.lists(st.builds(OutagePeriod, st.just(1), some_day, some_day, hours), max_size=2)),
        draw(st.dictionaries(st.integers(0, 3), st.frozensets(some_day))),
        bad_for_live=draw(st.dictionaries(st.integers(0, 3), st.frozensets(some_day))),
    )


@settings(max_examples=40)
@given(problems(), st.sampled_from([0, 0.03]))
def test_every_rule_is_kept_and_no_due_string_is_dropped(case, effort):
    schedule = plan(case, effort)
    assert schedule == plan(case, effort)
    seen = Counter(left.string_id for left in schedule.leftovers)
    assert len({(route.crew_id, route.day) for route in schedule.routes}) == len(schedule.routes)
    for route in schedule.routes:
        crew = case.crews[route.crew_id]
        tasks = [case.tasks[string] for call in route.calls for string in call.string_ids]
        seen.update(task.string_id for task in tasks)
        assert route.day in case.days
        assert route.day.weekday() in crew.weekdays
        assert route.day not in crew.days_off
        assert len(tasks) <= crew.strings_per_day
        minutes = route.travel_km / crew.speed_kmh * 60 + 20 * len(route.calls) + 6 * len(tasks)
        assert minutes <= crew.hours_per_day * 60 + 0.2
        on_the_day = (o for o in case.outages if o.first_day <= route.day <= o.last_day)
        out = {o.circuit_id for o in on_the_day if minutes <= o.hours * 60 + 0.2}
        wet = case.bad_for_live if crew.method is WashMethod.LIVE else {}
        for task in tasks:
            assert task.live_allowed if crew.method is WashMethod.LIVE else task.circuit_id in out
            assert route.day not in case.bad_weather.get(task.tower_id, ())
            assert route.day not in wet.get(task.tower_id, ())
            assert route.day > (task.excluded_until or on(-1))
            assert route.crew_id not in task.barred_crew_ids
            assert task.pinned_day in (None, route.day)
            assert task.pinned_crew_id in (None, route.crew_id)
    assert set(seen.values()) <= {1}
    assert {task.string_id for task in case.tasks if task.due_on <= case.last_day} <= set(seen)


@pytest.mark.parametrize("seed", range(4))
def test_small_cases_come_within_two_percent_of_the_exact_optimum(seed):
    case = small_case(seed, towers=8)
    assert 0.999 < plan(case, 1).cost_minutes / optimum_minutes(case) < 1.02


def test_searching_in_parts_improves_a_case_too_large_to_solve_whole():
    case = small_case(1, towers=70)
    assert plan(case, 0.1).cost_minutes < plan(case).cost_minutes


def test_a_towers_strings_are_washed_in_one_visit_with_those_soon_due():
    tasks = [
        WashTask(1, 1, on(1)),
        WashTask(2, 1, on(4)),
        WashTask(3, 1, on(12)),
        WashTask(4, 1, on(90)),
    ]
    (route,) = plan(problem([*tasks, WashTask(5, 2, on(12))]), 1).routes
    assert (route.day, [call.string_ids for call in route.calls]) == (on(1), [(1, 2, 3)])


def test_neighbours_share_a_day_in_driving_order():
    tasks = [WashTask(tower, tower, on(tower % 3)) for tower in (4, 1, 3, 5, 2)]
    (route,) = plan(problem(tasks), 1).routes
    assert [call.tower_id for call in route.calls] in ([1, 2, 3, 4, 5], [5, 4, 3, 2, 1])


@pytest.mark.parametrize("effort", [0, 1])
def test_when_room_is_short_the_lowest_risk_is_left_out(effort):
    tasks = [WashTask(at, at, on(0), risk) for at, risk in enumerate([0.1, 20, 0.5, 0.3])]
    left = plan(problem(tasks, [CrewProfile(1, strings_per_day=2)], days=1), effort).leftovers
    assert [(each.risk, each.obstacle) for each in left] == [(0.3, "no_room"), (0.1, "no_room")]


@pytest.mark.parametrize(
    ("obstacle", "task", "changes"),
    [
        (Obstacle.NO_CREW, {}, {"crews": []}),
        (Obstacle.NO_OUTAGE, {}, {"crews": [CrewProfile(1, WashMethod.DEAD)]}),
        (Obstacle.NEEDS_APPROVAL, {"live_allowed": False}, {}),
        (Obstacle.WEATHER, {}, {"bad_weather": {1: frozenset(map(on, range(5)))}}),
        (Obstacle.PIN, {"pinned_crew_id": 9}, {}),
        (Obstacle.TOO_FAR, {}, {"crews": [CrewProfile(1, latitude=50, longitude=7)]}),
    ],
)
def test_work_that_does_not_fit_names_its_obstacle(obstacle, task, changes):
    (left,) = plan(problem([replace(WashTask(1, 1, on(0)), **task)], **changes), 1).leftovers
    assert left.obstacle is obstacle


def test_swabs_fall_inside_outages_and_inspections_outside_them():
    case = problem([WashTask(1, 1, on(2), circuit_id=1)], [CrewProfile(1, WashMethod.DEAD)])
    case = replace(case, outages=[OutagePeriod(1, on(0), on(2))])
    swabs = [InspectionRequest(1, 1, 1, 1, on(0)), InspectionRequest(2, 1, 2, 1, on(0))]
    looks = [InspectionRequest(string, string, 1, string, on(0)) for string in (1, 3, 4, 5)]
    requests = InspectionRequests(looks, swabs, towers_per_day=1, no_flying={5: frozenset([on(3)])})
    found = {(s.kind, s.string_id): s.day for s in plan_surveys(case, plan(case), requests)}
    assert found == {
        ("swab", 1): on(2),
        ("swab", 2): None,
        ("inspection", 5): on(4),
        ("inspection", 4): on(3),
        ("inspection", 3): None,
    }


def test_the_solver_loads_no_sql():
    probe = "import sys, ml.planning.planner; sys.exit('sqlalchemy' in sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)
