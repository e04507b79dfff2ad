"""Improves a schedule with PyVRP, a few neighbouring routes at a time.

Each slot is a vehicle with a cost matrix of its own, in which arriving at a stop also pays for
being early or late on that day. A stop's prize is the cost of leaving it out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvrp
from pyvrp.stop import MaxIterations

from ml.planning.board import Board, Routes
from ml.planning.geography import Floats, Indices

WHOLE_STOPS = 40
WHOLE_CELLS = 3000
"""A problem is solved in one piece up to this many stops, and stops times slots."""
ITERATIONS_PER_STOP = 200
MOST_ITERATIONS = 3000
MOST_PARTS = 1200
PART_STOPS = 24
PART_LEFT_OUT = 8
PART_EMPTY_SLOTS = 2
PART_ITERATIONS = 10
NEAREST = 120
KM_PER_DAY = (0.1, 1.0, 10.0)
"""In choosing neighbours, a day between two routes counts as one of these distances."""
LEFT_OUT = -1


@dataclass(frozen=True)
class Neighbourhood:
    slots: list[int]
    stops: list[int]


def improve(board: Board, routes: Routes, effort: float, progress: Callable[[float], None]) -> None:
    """Effort is counted in iterations, never in seconds, so that results repeat."""
    count = len(board.stops)
    if not count or not routes:
        return
    if count <= WHOLE_STOPS and count * len(routes) <= WHOLE_CELLS:
        iterations = round(effort * min(MOST_ITERATIONS, ITERATIONS_PER_STOP * count))
        _solve(
            board,
            routes,
            Neighbourhood(list(range(len(routes))), list(range(count))),
            iterations,
            seed=0,
        )
        return
    slot_of = np.full(count, LEFT_OUT)
    for slot, stops in enumerate(routes):
        slot_of[stops] = slot
    random, parts = np.random.default_rng(0), round(effort * min(MOST_PARTS, 200 + count))
    for done in range(parts):
        part = _neighbourhood(board, routes, slot_of, random)
        _solve(board, routes, part, PART_ITERATIONS, seed=done)
        slot_of[part.stops] = LEFT_OUT
        for slot in part.slots:
            slot_of[routes[slot]] = slot
        progress(done / parts)


def _neighbourhood(
    board: Board, routes: Routes, slot_of: Indices, random: np.random.Generator
) -> Neighbourhood:
    """Around a stop drawn at random: nearby routes, nearby leftovers, and a few idle slots."""
    centre, placed = random.integers(len(slot_of)), slot_of != LEFT_OUT
    day = board.day[slot_of[centre]] if placed[centre] else board.timing_s[centre].argmin()
    days_km = random.choice(KM_PER_DAY) * np.abs(board.day - day)

    def nearest(points: Indices, added_km: Floats, count: int) -> Indices:
        km = board.geography.km(board.point[centre], points) + added_km
        km *= random.uniform(1, 3, len(km))
        reach_km = np.partition(km, count)[count] if len(km) > count else np.inf
        within = np.flatnonzero(km <= reach_km)
        return within[np.argsort(km[within], kind="stable")[:count]]

    near = nearest(board.point, placed * days_km[slot_of], NEAREST)
    part = Neighbourhood([], near[~placed[near]][:PART_LEFT_OUT].tolist())
    for slot in dict.fromkeys(slot_of[near[placed[near]]].tolist()):
        if len(part.stops) < PART_STOPS or len(part.slots) < 2:
            part.slots.append(slot)
            part.stops.extend(routes[slot])
    idle = np.setdiff1d(np.flatnonzero(board.allowed(int(centre))), slot_of)
    closest = nearest(board.base[idle], days_km[idle], PART_EMPTY_SLOTS)
    part.slots.extend(idle[closest].tolist())
    return part


def _solve(board: Board, routes: Routes, part: Neighbourhood, iterations: int, seed: int) -> None:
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


def _model(board: Board, part: Neighbourhood, allowed: np.ndarray) -> pyvrp.ProblemData:
    bases, depot_of = np.unique(board.base[part.slots], return_inverse=True)
    points, depots = np.concatenate([bases, board.point[part.stops]]), len(bases)
    forbidden_s = 2 * board.left_out_s[part.stops].max()
    costs: list[Any] = []
    durations: list[Any] = []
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
