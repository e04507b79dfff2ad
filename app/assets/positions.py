"""Distances between places that are near enough for the earth to count as flat."""

import numpy as np
from numpy.typing import NDArray

KM_PER_DEGREE = 111.195

Degrees = float | NDArray[np.float64]


def apart_km(
    latitude: float, longitude: float, latitudes: Degrees, longitudes: Degrees
) -> NDArray[np.float64]:
    """From one place to others, across the date line if need be. NaN for one with no position."""
    east = ((longitudes - longitude + 180) % 360 - 180) * np.cos(np.radians(latitude))
    return np.asarray(KM_PER_DEGREE * np.hypot(latitudes - latitude, east))
