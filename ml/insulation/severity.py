"""The site classes of IEC TS 60815, from a name, a deposit or a dust gauge.

The edges are second-hand or recalled. They have not been checked against the standard's text.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

ESDD_EDGES_MG_CM2 = (0.01, 0.04, 0.15, 0.40)
NSDD_EDGES_MG_CM2 = (0.03, 0.10, 0.30, 0.80)
GAUGE_MEAN_EDGES_US_CM = (25, 75, 200, 350)
GAUGE_MONTH_EDGES_US_CM = (50, 175, 500, 850)
GAUGE_VOLUME_ML, GAUGE_DAYS = 500, 30


class SiteClass(StrEnum):
    """A later letter is worse, so `max` gives the worst."""

    VERY_LIGHT = "a"
    LIGHT = "b"
    MEDIUM = "c"
    HEAVY = "d"
    VERY_HEAVY = "e"

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


_IN_ORDER = list(SiteClass)
_NAMES = {
    **{name: each for each in SiteClass for name in (each.value, each.words)},
    **{f"{each} {each.words}": each for each in SiteClass},
    **dict(zip(("i", "ii", "iii", "iv"), _IN_ORDER[1:], strict=True)),
    "moderate": SiteClass.MEDIUM,
}


@lru_cache(maxsize=256)
def class_named(typed: str | None) -> SiteClass | None:
    """From a register's “d”, “Class D”, “Heavy” or, in the older numbering, “III”."""
    name = " ".join(re.findall(r"[a-z]+", (typed or "").casefold()))
    return _NAMES.get(name.removeprefix("class "))


def class_of_deposit(esdd_mg_cm2: float, nsdd_mg_cm2: float | None) -> SiteClass:
    """From a year's highest values: the worse of the two, where the standard has sloping bands."""
    return max(_class(esdd_mg_cm2, ESDD_EDGES_MG_CM2), _class(nsdd_mg_cm2, NSDD_EDGES_MG_CM2))


def class_of_gauge(worst_month_us_cm: float, yearly_mean_us_cm: float | None) -> SiteClass:
    by_mean = _class(yearly_mean_us_cm, GAUGE_MEAN_EDGES_US_CM)
    return max(_class(worst_month_us_cm, GAUGE_MONTH_EDGES_US_CM), by_mean)


def pollution_index_us_cm(conductivity_us_cm: float, volume_ml: float, days: float) -> float:
    """A directional dust gauge's, from the mean conductivity of its four jars at 20 °C."""
    return conductivity_us_cm * volume_ml / GAUGE_VOLUME_ML * GAUGE_DAYS / days


def _class(value: float | None, edges: Sequence[float]) -> SiteClass:
    return _IN_ORDER[bisect_right(edges, value or 0)]
