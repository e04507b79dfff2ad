"""A first schedule: the most pressing stop first, each where it adds the least cost."""

from collections.abc import Callable

import numpy as np

from ml.planning.board import Board, Routes


def insert_rest(
    board: Board, routes: Routes, scarcity: float, progress: Callable[[float], None]
) -> Routes:
    """`scarcity` multiplies the cost of a detour, for the later work that it may crowd out."""
    tours, rest = _Tours(board, routes, scarcity), board.left_out(routes)
    order = rest[np.argsort(-board.left_out_s[rest] / board.strings[rest], kind="stable")]
    for done, stop in enumerate(order.tolist()):
        tours.insert(stop)
        if done % 1000 == 999:
            progress(done / len(order))
    return tours.routes()


class _Tours:
    """Every route as a ring through its slot, so that all gaps are priced in one array step.

    Nodes are the slots, then the stops. A gap is named by the node before it.
    """

    def __init__(self, board: Board, routes: Routes, scarcity: float) -> None:
        self.board, self.scarcity, self.slots = board, scarcity, len(board.day)
        self.point = np.concatenate([board.base, board.point])
        self.next = np.arange(len(self.point))
        # Stops on no route belong to one slot more, which is never open.
        self.slot = np.minimum(self.next, self.slots)
        self.leg_s = np.zeros(len(self.point))
        self.leg_s[: self.slots] = board.setup_s
        self.room = board.capacity.copy()
        self.spare_s = board.shift_s.copy()
        for slot, stops in enumerate(routes):
            if stops:
                self._load(slot, stops)

    def _load(self, slot: int, stops: list[int]) -> None:
        board, path = self.board, self.board.path(slot, stops)
        ring = [slot, *(self.slots + stop for stop in stops)]
        self.next[ring], self.slot[ring] = np.roll(ring, -1), slot
        self.leg_s[ring] = board.leg_s(path[:-1], path[1:], board.s_per_km[slot])
        self.room[slot] -= board.strings[stops].sum()
        self.spare_s[slot] -= board.moving_s(slot, stops) + board.wash_s[stops].sum()

    def insert(self, stop: int) -> None:
        board, node = self.board, self.slots + stop
        is_open = (self.room >= board.strings[stop]) & (self.spare_s >= board.wash_s[stop])
        is_open &= board.allowed(stop)
        if not is_open.any():
            return
        gaps = np.flatnonzero(np.append(is_open, False)[self.slot])
        slots, here = self.slot[gaps], self.point[node]
        pace = board.s_per_km[slots]
        there_s = board.leg_s(self.point[gaps], here, pace)
        onward_s = board.leg_s(here, self.point[self.next[gaps]], pace)
        added_s = there_s + onward_s - self.leg_s[gaps]
        # The drive to a new route is weighed less than a detour, since later stops share it.
        opening_s = board.crew_day_s + added_s * self.scarcity ** (1 / 3)
        cost_s = np.where(self.next[gaps] == gaps, opening_s, added_s * self.scarcity)
        cost_s += board.timing_s[stop][board.day[slots]]
        cost_s[added_s + board.wash_s[stop] > self.spare_s[slots]] = np.inf
        best = int(cost_s.argmin())
        if np.isinf(cost_s[best]):
            return
        gap, slot = gaps[best], slots[best]
        self.next[node], self.next[gap] = self.next[gap], node
        self.leg_s[gap], self.leg_s[node] = there_s[best], onward_s[best]
        self.slot[node] = slot
        self.room[slot] -= board.strings[stop]
        self.spare_s[slot] -= added_s[best] + board.wash_s[stop]

    def routes(self) -> Routes:
        following = self.next.tolist()
        routes: Routes = [[] for _ in range(self.slots)]
        for slot, route in enumerate(routes):
            node = following[slot]
            while node != slot:
                route.append(node - self.slots)
                node = following[node]
        return routes
