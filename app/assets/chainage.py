"""Distances along a line, from tower to tower in the order of their names."""

from collections.abc import Collection
from itertools import groupby

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Tower
from app.assets.positions import KM_PER_DEGREE
from app.core.errors import FieldError

Chainage = dict[int, float]
"""Kilometres from the first tower, by tower id."""
LOCATOR_SHARE, LOCATOR_KM = 0.1, 1.0
"""A fault locator measures along the conductor, from a substation, so it may overshoot by this."""


def of_lines(db: Session, line_ids: Collection[int]) -> dict[int, Chainage]:
    """Only the lines that have two towers or more, all with positions."""
    towers = sa.select(Tower.line_id, Tower.id, Tower.latitude, Tower.longitude)
    towers = towers.where(Tower.line_id.in_(line_ids)).order_by(Tower.line_id, Tower.name_key)
    found = {}
    for line_id, rows in groupby(db.execute(towers), lambda row: row[0]):
        _, ids, *degrees = zip(*rows, strict=True)
        north, east = np.array(degrees, float)
        across = ((np.diff(east) + 180) % 360 - 180) * np.cos(np.radians(north[1:]))
        km = np.cumsum([0, *KM_PER_DEGREE * np.hypot(np.diff(north), across)])
        if km[-1] > 0:  # Never, once a missing position has made it NaN.
            found[line_id] = dict(zip(ids, km.tolist(), strict=True))
    return found


def nearest_tower(chainage: Chainage, distance_km: float) -> int:
    length_km = max(chainage.values())
    if distance_km > length_km * (1 + LOCATOR_SHARE) + LOCATOR_KM:
        raise FieldError(
            "distance_km",
            f"The line's towers span only {length_km:.1f} km. Check the distance and its unit.",
        )
    return min(chainage, key=lambda tower_id: abs(chainage[tower_id] - distance_km))
