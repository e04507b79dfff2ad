"""Straight-line distances between towers and crew bases, some of which have no coordinates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.planning.problem import TowerPoint

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

EARTH_RADIUS_KM = 6371.0
ASSUMED_SPAN_KM = 0.35
ASSUMED_TRIP_KM = 20.0


class Geography:
    """Points are numbered as given: the towers, then the bases."""

    def __init__(
        self, towers: Sequence[TowerPoint], bases: Sequence[tuple[float | None, float | None]]
    ) -> None:
        degrees = [*((tower.latitude, tower.longitude) for tower in towers), *bases]
        latitude, longitude = np.radians(np.array(degrees, dtype=float).reshape(-1, 2)).T
        across = np.cos(latitude)
        axes = (across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude))
        self._axes = [EARTH_RADIUS_KM * axis for axis in axes]
        unlocated = np.isnan(latitude + longitude)
        self._nowhere = unlocated & (np.arange(len(degrees)) >= len(towers))
        self._all_located = not unlocated.any()
        self._line = np.array([*(tower.line_id for tower in towers), *[-1] * len(bases)])
        self._position = np.array([*(tower.position for tower in towers), *[0] * len(bases)])

    def km(self, start: int | Indices, end: int | Indices) -> Floats:
        """Broadcasts. The chord is within 0.03% of the great circle up to 500 km."""
        x, y, z = (axis[start] - axis[end] for axis in self._axes)
        chord: Floats = np.sqrt(x * x + y * y + z * z)
        if self._all_located:
            return chord
        along = np.abs(self._position[start] - self._position[end]) * ASSUMED_SPAN_KM
        assumed = np.where(self._line[start] == self._line[end], along, ASSUMED_TRIP_KM)
        known = np.where(np.isnan(chord), assumed, chord)
        return np.where(self._nowhere[start] | self._nowhere[end], 0.0, known)
