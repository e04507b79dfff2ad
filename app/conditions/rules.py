"""The utility's washing rules, as edited on the settings page."""

from dataclasses import fields
from typing import Annotated

from pydantic import Field

from app.core.fields import Name, Positive, Typed
from app.core.preferences import Preferences
from ml.forecast.rules import Rules

_USUAL = Rules()
Factor = Annotated[float, Field(ge=0.5, le=4), Typed]


class WashingRules(Preferences):
    group = "washing"
    bears_on_strings = True

    calendar_days: Annotated[int, Field(ge=1, le=3650), Typed] = 365
    backlog_days: Annotated[int, Field(ge=0, le=730), Typed] = _USUAL.backlog_days
    deadline_window_days: Annotated[int, Field(ge=0, le=364), Typed] = _USUAL.deadline_window_days
    limit_mg_cm2: Annotated[float, Field(ge=0.01, le=1), Typed] = _USUAL.limit_mg_cm2
    flashover_exponent: Annotated[float, Field(ge=0.1, le=0.6), Typed] = _USUAL.flashover_exponent
    composite_factor: Factor = 1.25
    coated_factor: Factor = 1.25
    coating_life_years: Annotated[float, Field(ge=1, le=40), Typed] = 10
    criticality_factor: Annotated[float, Field(ge=0.3, le=1), Typed] = _USUAL.criticality_factor
    risk_price: Annotated[float, Field(ge=0.1, le=50), Typed] = Field(
        default=_USUAL.risk_price,
        description="Doubling it halves the chance of being over the limit that is accepted.",
    )
    fresh_days: Annotated[int, Field(ge=1, le=730), Typed] = _USUAL.fresh_days
    max_postponement_days: Annotated[int, Field(ge=0, le=3650), Typed] = (
        _USUAL.max_postponement_days
    )
    rewash_days: Annotated[int, Field(ge=1, le=90), Typed] = _USUAL.rewash_days
    settle_days: Annotated[int, Field(ge=30, le=1825), Typed] = _USUAL.settle_days
    rain_threshold_mm: Annotated[float, Field(ge=0, le=100), Typed] = _USUAL.rain_threshold_mm
    rain_cleaning_pct: Annotated[float, Field(ge=0, le=20), Typed] = _USUAL.rain_cleaning_pct
    tower_spread_pct: Annotated[float, Field(ge=5, le=100), Typed] = _USUAL.tower_spread_pct
    zone_spread_pct: Annotated[float, Field(ge=10, le=150), Typed] = _USUAL.zone_spread_pct
    wash_cost: Positive | None = Field(default=None, description="Of washing one string.")
    inspection_cost: Positive | None = Field(default=None, description="Of one film or swab.")
    currency: Name | None = None

    def for_forecast(self) -> Rules:
        chosen = self.model_dump(include={field.name for field in fields(Rules)})
        return Rules(**chosen).at_costs(self.wash_cost, self.inspection_cost)
