"""The order in which a crew drives to the towers of an order made by hand."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from app.assets.models import String, Tower
from app.work_orders.models import WashCrew
from app.work_orders.schemas import Waypoint


def in_route_order(strings: Iterable[String], crew: WashCrew | None) -> list[String]:
    """Along each line in turn, starting from whichever end of a line is nearest."""
    ordered = sorted(strings, key=lambda s: (s.tower.line.name_key, s.tower.name_key, s.name_key))
    towers = [list(group) for _, group in groupby(ordered, key=lambda s: s.tower_id)]
    lines = [list(group) for _, group in groupby(towers, key=lambda t: t[0].tower.line_id)]
    route: list[String] = []
    while lines:
        here = route[-1].tower if route else crew
        runs = [(line, run) for line in lines for run in (line, line[::-1])]
        line, run = min(runs, key=lambda pair: _degrees_apart(here, pair[1][0][0].tower))
        lines.remove(line)
        route += [string for tower in run for string in tower]
    return route


def _degrees_apart(start: Tower | WashCrew | None, end: Tower) -> float:
    if not start or start.latitude is None or start.longitude is None:
        return math.inf
    if end.latitude is None or end.longitude is None:
        return math.inf
    east = math.remainder(end.longitude - start.longitude, 360)
    return math.hypot(end.latitude - start.latitude, east * math.cos(math.radians(end.latitude)))


def waypoint(tower: Tower, string_ids: Sequence[int]) -> Waypoint:
    return Waypoint(
        tower_id=tower.id,
        line=tower.line.name,
        tower=tower.name,
        latitude=tower.latitude,
        longitude=tower.longitude,
        string_ids=list(string_ids),
    )
