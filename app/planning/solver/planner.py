"""Turns a problem into a schedule."""

from collections.abc import Callable
from itertools import groupby

from app.planning.solver.board import Board
from app.planning.solver.insertion import insert_all
from app.planning.solver.problem import Leftover, Problem, Route, Schedule, Visit
from app.planning.solver.search import improve

FIRST_SCHEDULE_SHARE = 0.3


def plan(
    problem: Problem, effort: float = 0.0, progress: Callable[[float], None] = lambda share: None
) -> Schedule:
    """Who washes what, on which day.

    An effort of 0 gives the first schedule, which keeps every rule and takes milliseconds.
    An effort of 1, which the site's plans use, searches for seconds for one that costs less.
    """
    board = Board(problem)
    routes = insert_all(board, lambda share: progress(share * FIRST_SCHEDULE_SHARE))
    if effort > 0:
        rest = 1 - FIRST_SCHEDULE_SHARE
        improve(board, routes, effort, lambda share: progress(FIRST_SCHEDULE_SHARE + share * rest))
    leftovers = [
        Leftover(need.string_id, need.risk, obstacle)
        for stop in board.left_out(routes).tolist()
        for obstacle in [board.obstacle(stop)]
        for need in board.stops[stop].required
    ]
    return Schedule(
        tuple(_route(board, slot, stops) for slot, stops in enumerate(routes) if stops),
        tuple(sorted(leftovers, key=lambda left: (-left.risk, left.string_id))),
        board.cost_s(routes) / 60,
    )


def _route(board: Board, slot: int, stops: list[int]) -> Route:
    needs = (need for stop in stops for need in board.stops[stop].needs)
    visits = tuple(
        Visit(tower_id, tuple(need.string_id for need in together))
        for tower_id, together in groupby(needs, key=lambda need: need.tower_id)
    )
    path = board.path(slot, stops)
    straight_km = float(board.geography.km(path[:-1], path[1:]).sum())
    return Route(
        int(board.crew_id[slot]),
        board.days[board.day[slot]],
        visits,
        straight_km * board.problem.costs.road_factor,
        (board.moving_s(slot, stops) + float(board.wash_s[stops].sum())) / 60,
    )
