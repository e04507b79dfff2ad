"""The creepage that a string has and needs, and what its surface adds."""

import math

REQUIRED_USCD_MM_KV = (22.0, 27.8, 34.7, 43.3, 53.7)
"""For site classes a to e. Second-hand, like the corrections."""
LOWLAND_M, SCALE_HEIGHT_M, ALTITUDE_EXPONENT = 1000, 8150, 0.5
SLENDER_MM = 300
REPELLENCY_LEFT = {1: 1.0, 2: 1.0, 3: 0.75, 4: 0.5, 5: 0.25, 6: 0.0, 7: 0.0}
"""By the classes of STRI guide 92/1. The shares are Creepage's own."""


def uscd_mm_kv(creepage_mm: float, um_kv: float) -> float:
    """Unified specific creepage distance. `um_kv` is the highest voltage, phase to phase."""
    return creepage_mm * math.sqrt(3) / um_kv


def creepage_for(uscd_mm_kv: float, um_kv: float) -> float:
    return uscd_mm_kv * um_kv / math.sqrt(3)


def correction(altitude_m: float, ceramic_diameter_mm: float | None = None) -> float:
    """What thin air, and the girth of a glass or porcelain insulator, do to the need."""
    factor = 1.0
    if altitude_m > LOWLAND_M:
        factor = math.exp(ALTITUDE_EXPONENT * altitude_m / SCALE_HEIGHT_M)
    if ceramic_diameter_mm and ceramic_diameter_mm > SLENDER_MM:
        factor *= 0.0005 * ceramic_diameter_mm + 0.85
    return factor


def units_short(creepage_mm: float, required_mm: float, unit_creepage_mm: float) -> int:
    return max(math.ceil((required_mm - creepage_mm) / unit_creepage_mm), 0)


def repellency_left(age_years: float, life_years: float, worst_class: int | None = None) -> float:
    """The share of its allowance that a coating keeps: all for half its life, and none at the end.

    A spray test can only lower it, since it sees a few discs on one day.
    """
    by_age = min(max(2 * (1 - age_years / life_years), 0), 1)
    return min(by_age, REPELLENCY_LEFT[worst_class or 1])


MEAN_REPELLENCY_LEFT = 0.75
"""Of `repellency_left`, over a coating's life."""


def allowance(full_factor: float, left: float) -> float:
    """What a surface does to the limit. A factor under one is a penalty, and does not wear off."""
    return min(1 + (full_factor - 1) * left, full_factor)
