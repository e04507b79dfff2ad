"""The grade scale: a table for showing ESDD, which is what is stored."""

import math
from enum import StrEnum


class Grade(StrEnum):
    """Cleanest first."""

    ZERO = "0"
    I = "I"  # noqa: E741
    II = "II"
    III = "III"
    IV = "IV"

    @property
    def rank(self) -> int:
        return GRADES.index(self)

    @property
    def band_mg_cm2(self) -> tuple[float, float]:
        """ESDD above the first value, up to and including the second."""
        edges = (0.0, *EDGES_MG_CM2, math.inf)
        return edges[self.rank], edges[self.rank + 1]


GRADES = tuple(Grade)
EDGES_MG_CM2 = (0.03, 0.06, 0.10, 0.25)


def grade_of(esdd_mg_cm2: float) -> Grade:
    return GRADES[sum(not esdd_mg_cm2 <= edge for edge in EDGES_MG_CM2)]
