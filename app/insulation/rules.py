"""The utility's prices, and the creepage that it asks for."""

import math
from typing import Annotated

from pydantic import Field

from app.conditions.rules import WashingRules
from app.core.fields import Positive, Typed
from app.core.preferences import Preferences
from ml.insulation.creepage import REQUIRED_USCD_MM_KV
from ml.insulation.remedies import RemedyTerms
from ml.insulation.severity import SiteClass

Uscd = Annotated[float, Field(ge=10, le=150), Typed]


class InsulationRules(Preferences):
    """Prices are in the currency of the washing rules, which also hold the cost of a wash."""

    group = "insulation"

    coating_cost: Positive | None = Field(default=None, description="Of one string.")
    unit_cost: Positive | None = Field(default=None, description="Of one more disc.")
    fitting_cost: Annotated[float, Field(ge=0, le=1e9), Typed] | None = Field(
        default=None, description="Of lengthening one string, on top of its discs."
    )
    composite_cost: Positive | None = Field(default=None, description="Of one string, fitted.")
    horizon_years: Annotated[int, Field(ge=1, le=60), Typed] = 25
    discount_pct: Annotated[float, Field(ge=0, le=30), Typed] = 5
    altitude_m: Annotated[float, Field(ge=-500, le=6000), Typed] = 0
    class_a_mm_kv: Uscd = REQUIRED_USCD_MM_KV[0]
    class_b_mm_kv: Uscd = REQUIRED_USCD_MM_KV[1]
    class_c_mm_kv: Uscd = REQUIRED_USCD_MM_KV[2]
    class_d_mm_kv: Uscd = REQUIRED_USCD_MM_KV[3]
    class_e_mm_kv: Uscd = REQUIRED_USCD_MM_KV[4]

    def uscd_for(self, site_class: SiteClass) -> float:
        return float(getattr(self, f"class_{site_class}_mm_kv"))

    def terms(self, washing: WashingRules) -> RemedyTerms:
        prices = (washing.wash_cost, self.coating_cost, self.unit_cost, self.fitting_cost)
        wash, coating, unit, fitting, composite = (
            math.nan if each is None else each for each in (*prices, self.composite_cost)
        )
        return RemedyTerms(
            wash,
            coating,
            unit,
            fitting,
            composite,
            washing.coated_factor,
            washing.composite_factor,
            washing.coating_life_years,
            self.horizon_years,
            self.discount_pct / 100,
        )
