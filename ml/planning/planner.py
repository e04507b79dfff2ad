"""Turns a problem into a schedule."""

from collections.abc import Callable
from itertools import groupby

from ml.planning.board import Board, Routes
from ml.planning.insertion import insert_rest
from ml.planning.problem import CrewRoute, Leftover, PlanningProblem, Schedule, TowerCall
from ml.planning.search import improve

SCARCITIES = (5, 30)
"""For crews with time to spare, and for crews with too much to do. Both are tried."""


def plan(
    problem: PlanningProblem,
    effort: float = 0.0,
    progress: Callable[[float], None] = lambda share: None,
) -> Schedule:
    """Who washes what, on which day.

    An effort of 0 gives the first schedule, which keeps every rule and takes milliseconds.
    An effort of 1, which the site's plans use, searches for seconds for one that costs less.
    """
    board = Board(problem)
    routes: Routes = [[] for _ in board.day]
    if effort > 0:
        firsts = [
            insert_rest(board, routes, scarcity, _between(progress, 0.15 * at, 0.15 * (at + 1)))
            for at, scarcity in enumerate(SCARCITIES)
        ]
        routes = min(firsts, key=board.cost_s)
        improve(board, routes, effort, _between(progress, 0.3, 0.95))
    routes = insert_rest(board, routes, 1, _between(progress, 0.95, 1))
    leftovers = [
        Leftover(task.string_id, task.risk, obstacle)
        for stop in board.left_out(routes).tolist()
        for obstacle in [board.obstacle(stop)]
        for task in board.stops[stop].required
    ]
    return Schedule(
        tuple(_route(board, slot, stops) for slot, stops in enumerate(routes) if stops),
        tuple(sorted(leftovers, key=lambda left: (-left.risk, left.string_id))),
        board.cost_s(routes) / 60,
    )


def _between(
    progress: Callable[[float], None], start: float, end: float
) -> Callable[[float], None]:
    return lambda share: progress(start + share * (end - start))


def _route(board: Board, slot: int, stops: list[int]) -> CrewRoute:
    tasks = (task for stop in stops for task in board.stops[stop].tasks)
    calls = tuple(
        TowerCall(tower_id, tuple(sorted(task.string_id for task in together)))
        for tower_id, together in groupby(tasks, key=lambda task: task.tower_id)
    )
    path = board.path(slot, stops)
    straight_km = float(board.geography.km(path[:-1], path[1:]).sum())
    return CrewRoute(
        int(board.crew_id[slot]),
        board.days[board.day[slot]],
        calls,
        straight_km * board.problem.costs.road_factor,
        (board.moving_s(slot, stops) + float(board.wash_s[stops].sum())) / 60,
    )
