"""The utility's choices, and the limit that they give a string."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

REFERENCE_MM_PER_KV = 35.0
"""Creepage per kV phase to earth at Um, which is 20 mm per kV phase to phase."""
NOMINAL_KV_BY_UM = {
    12: (11,),
    24: (22,),
    36: (33,),
    72.5: (66, 69),
    123: (110, 115),
    145: (132, 138),
    170: (150,),
    245: (220, 230),
    300: (275,),
    362: (330, 345),
    420: (400,),
    550: (500,),
    800: (765,),
}
"""The usual highest voltages for equipment. Not checked against the text of IEC 60038."""
REFERENCE_NSDD_MG_CM2, NSDD_EXPONENT = 0.5, 0.13
"""Flashover voltage goes as NSDD to the minus this, in tests from about 0.2 to 2 mg/cm²."""
WET_HUMIDITY_PCT = 90.0
"""From here up a deposit is wet enough to conduct."""
LIMIT_RANGE = (0.2, 4.0)
"""How far creepage may move the limit. The power law is not to be followed further."""


class Criticality(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def weight(self) -> float:
        """What a flashover here costs, against one on a normal line."""
        return _WEIGHTS[self]


_WEIGHTS = dict(zip(Criticality, (0.5, 1.0, 2.0, 4.0), strict=True))


@dataclass(frozen=True)
class Rules:
    limit_mg_cm2: float = 0.10
    """For glass or porcelain on a normal line, at the reference creepage or an unknown one."""
    flashover_exponent: float = 0.3
    """Flashover voltage goes as ESDD to the minus this."""
    criticality_factor: float = 0.8
    """What each doubling of a line's weight does to its limit."""
    risk_price: float = 1.0
    """Doubling it halves the chance of being over the limit that is accepted."""
    inspection_washes: float = 0.25
    """What inspecting a string costs, in washes."""
    fresh_days: int = 180
    max_postponement_days: int = 730
    rewash_days: int = 30
    """The least time that the forecast alone leaves between washes."""
    backlog_days: int = 180
    deadline_window_days: int = 90
    """A wash meets a yearly deadline only if it is at most this long before it."""
    settle_days: int = 365
    """The time in which a clean string gets 63% of the way to its settled deposit."""
    rain_threshold_mm: float = 5.0
    rain_cleaning_pct: float = 1.0
    """Removed by each 10 mm of a day's rain above the threshold."""
    tower_spread_pct: float = 15.0
    zone_spread_pct: float = 35.0
    """Standard deviations of ln ESDD between a tower's strings, and between a zone's towers."""

    def at_costs(self, wash: float | None, inspection: float | None) -> Self:
        """With the utility's own costs of one string, where it has given both."""
        if not wash or inspection is None:
            return self
        return replace(self, inspection_washes=inspection / wash)

    @property
    def string_variance(self) -> float:
        return (self.tower_spread_pct / 100) ** 2

    @property
    def tower_variance(self) -> float:
        return (self.zone_spread_pct / 100) ** 2

    def is_fresh(self, day: float, now: float) -> bool:
        return int(now) <= int(day) + self.fresh_days


def um_kv(nominal_kv: float | None, stated_kv: float | None = None) -> float | None:
    """The highest voltage for equipment, phase to phase. An unusual voltage gains a tenth."""
    if stated_kv or not nominal_kv:
        return stated_kv and max(stated_kv, nominal_kv or 0)
    usual = (um for um, nominals in NOMINAL_KV_BY_UM.items() if nominal_kv in (um, *nominals))
    return next(usual, 1.1 * nominal_kv)


def nsdd_factor(rules: Rules, nsdd_mg_cm2: float | None) -> float:
    """What the non-soluble deposit does to the limit. It holds water, so it never raises it."""
    excess = max((nsdd_mg_cm2 or 0) / REFERENCE_NSDD_MG_CM2, 1)
    return math.pow(excess, -NSDD_EXPONENT / rules.flashover_exponent)


def limit_mg_cm2(
    rules: Rules,
    creepage_mm: float | None = None,
    highest_voltage_kv: float | None = None,
    material_factor: float = 1.0,
    criticality: Criticality = Criticality.NORMAL,
) -> float:
    """The ESDD at which a string has the same margin against flashover as the reference one.

    Flashover voltage grows in step with creepage, and falls as a power of ESDD.
    """
    by_creepage = 1.0
    if creepage_mm and highest_voltage_kv:
        mm_per_kv = creepage_mm * math.sqrt(3) / highest_voltage_kv
        ratio = min(mm_per_kv / REFERENCE_MM_PER_KV, 100)
        by_creepage = ratio ** (1 / rules.flashover_exponent)
    by_creepage = min(max(by_creepage, LIMIT_RANGE[0]), LIMIT_RANGE[1])
    by_criticality = math.pow(rules.criticality_factor, math.log2(criticality.weight))
    return rules.limit_mg_cm2 * by_creepage * material_factor * by_criticality
