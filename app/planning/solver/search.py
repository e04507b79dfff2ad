"""Improves a schedule with PyVRP, a few neighbouring routes at a time.

Each slot is a vehicle with a cost matrix of its own, in which arriving at a stop also pays for
being early or late on that day. A stop's prize is the cost of leaving it out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyvrp
from pyvrp.stop import MaxIterations

from app.planning.solver.board import Board, Routes
from app.planning.solver.geography import Indices

WHOLE_STOPS = 60
WHOLE_SLOTS = 60
PART_STOPS = 45
PART_LEFT_OUT = 10
PART_EMPTY_SLOTS = 3
PART_ITERATIONS = 60
WHOLE_ITERATIONS = 3000
KM_PER_DAY = 1.0
"""In choosing neighbours, a day between two routes counts as this far."""


@dataclass(frozen=True)
class Part:
    slots: list[int]
    stops: list[int]


def improve(board: Board, routes: Routes, effort: float, progress: Callable[[float], None]) -> None:
    """Effort is counted in iterations, never in seconds, so that results repeat."""
    if len(board.stops) <= WHOLE_STOPS and len(routes) <= WHOLE_SLOTS:
        whole = Part(list(range(len(routes))), list(range(len(board.stops))))
        _solve(board, routes, whole, round(effort * WHOLE_ITERATIONS), seed=0)
        return
    random = np.random.default_rng(0)
    rounds = round(effort * min(600, 20 + len(board.stops)))
    for done in range(rounds):
        if part := _neighbourhood(board, routes, random):
            _solve(board, routes, part, PART_ITERATIONS, seed=done)
        progress(done / rounds)


def _neighbourhood(board: Board, routes: Routes, random: np.random.Generator) -> Part | None:
    used = np.flatnonzero([bool(route) for route in routes])
    if not len(used):
        return None
    centre_slot = random.choice(used)
    centre = routes[centre_slot][random.integers(len(routes[centre_slot]))]

    def km_to(stops: Indices) -> np.ndarray:
        return board.geography.km(board.point[centre], board.point[stops])

    days_apart = np.abs(board.day - board.day[centre_slot])
    members = np.array([routes[slot][int(random.random() * len(routes[slot]))] for slot in used])
    apart = (km_to(members) + KM_PER_DAY * (1 + days_apart[used])) * random.uniform(1, 2, len(used))
    apart[used == centre_slot] = 0
    part = Part([], [])
    for slot in used[np.argsort(apart, kind="stable")].tolist():
        if len(part.stops) >= PART_STOPS and len(part.slots) > 1:
            break
        part.slots.append(slot)
        part.stops.extend(routes[slot])

    empty = np.setdiff1d(np.flatnonzero(board.allowed(centre)), used)
    from_base_km = board.geography.km(board.point[centre], board.base[empty])
    apart = (from_base_km + KM_PER_DAY * (1 + days_apart[empty])) * random.uniform(1, 2, len(empty))
    part.slots.extend(empty[np.argsort(apart, kind="stable")[:PART_EMPTY_SLOTS]].tolist())
    left_out = board.left_out(routes)
    part.stops.extend(left_out[np.argsort(km_to(left_out), kind="stable")[:PART_LEFT_OUT]].tolist())
    return part


def _solve(board: Board, routes: Routes, part: Part, iterations: int, seed: int) -> None:
    if not part.slots or not part.stops:
        return
    allowed = np.array([board.allowed(stop)[part.slots] for stop in part.stops])
    data = _model(board, part, allowed)
    client = {stop: index for index, stop in enumerate(part.stops)}
    start = pyvrp.Solution(
        data,
        [
            pyvrp.Route(data, [client[stop] for stop in routes[slot]], vehicle)
            for vehicle, slot in enumerate(part.slots)
            if routes[slot]
        ],
    )
    # No prize is worth a second's overtime or one string too many.
    penalty = 4.0 * board.left_out_s[part.stops].max()
    fixed = pyvrp.PenaltyParams(
        solutions_between_updates=iterations + 1, min_penalty=penalty, max_penalty=penalty
    )
    settings = pyvrp.SolveParams(
        ils=pyvrp.IteratedLocalSearchParams(history_length=max(1, iterations // 30)), penalty=fixed
    )
    stop = MaxIterations(iterations)
    best = pyvrp.solve(data, stop, seed, False, params=settings, initial_solution=start).best
    found = {r.vehicle_type(): [a.idx for a in r if a.is_client()] for r in best.routes()}
    if best.is_feasible() and all(allowed[found[vehicle], vehicle].all() for vehicle in found):
        for vehicle, slot in enumerate(part.slots):
            routes[slot] = [part.stops[index] for index in found.get(vehicle, [])]


def _model(board: Board, part: Part, allowed: np.ndarray) -> pyvrp.ProblemData:
    bases, depot_of = np.unique(board.base[part.slots], return_inverse=True)
    points, depots = np.concatenate([bases, board.point[part.stops]]), len(bases)
    forbidden_s = 2 * board.left_out_s[part.stops].max()
    costs, durations = [], []
    for vehicle, slot in enumerate(part.slots):
        duration_s = board.leg_s(points[:, None], points, board.s_per_km[slot])
        duration_s[depots:, :depots] -= board.setup_s
        cost_s = duration_s.copy()
        timing_s = board.timing_s[part.stops, board.day[slot]]
        cost_s[:, depots:] += np.where(allowed[:, vehicle], timing_s, forbidden_s)
        np.fill_diagonal(cost_s, 0)
        costs.append(cost_s.astype(np.int64))
        durations.append(duration_s.astype(np.int64))
    clients = [
        pyvrp.Client(
            depots + index,
            delivery=[int(board.strings[stop])],
            service_duration=int(board.wash_s[stop]),
            prize=int(board.left_out_s[stop]),
            required=False,
        )
        for index, stop in enumerate(part.stops)
    ]
    vehicles = [
        pyvrp.VehicleType(
            capacity=[int(board.capacity[slot])],
            start_depot=int(depot_of[vehicle]),
            end_depot=int(depot_of[vehicle]),
            fixed_cost=board.crew_day_s,
            shift_duration=int(board.shift_s[slot]),
            profile=vehicle,
        )
        for vehicle, slot in enumerate(part.slots)
    ]
    locations = [pyvrp.Location(0, 0) for _ in points]
    homes = [pyvrp.Depot(index) for index in range(depots)]
    return pyvrp.ProblemData(locations, clients, homes, vehicles, costs, durations)
