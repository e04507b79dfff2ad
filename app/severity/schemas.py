from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from app.core.fields import Input, Name, Output, PastMoment, Typed
from ml.insulation.severity import GAUGE_VOLUME_ML, SiteClass, pollution_index_us_cm

_Conductivity = Annotated[float, Field(ge=0, le=200_000), Typed]


class MonitoringStationIn(Input):
    name: Name
    zone: Name


class MonitoringStationOut(Output):
    id: int
    name: str
    zone: str


class DepositReadingIn(Input):
    taken_at: PastMoment
    esdd_mg_cm2: Annotated[float, Field(ge=0, le=10), Typed] | None = Field(
        default=None, description="Of a pilot string."
    )
    nsdd_mg_cm2: Annotated[float, Field(ge=0, le=100), Typed] | None = None
    pollution_index_us_cm: _Conductivity | None = Field(
        default=None, description="Of a dust gauge, for 500 ml and 30 days."
    )
    gauge_conductivity_us_cm: _Conductivity | None = Field(
        default=None, description="Instead of the index: the mean of the four jars, at 20 °C."
    )
    volume_ml: Annotated[float, Field(ge=10, le=10_000), Typed] | None = Field(
        default=None, description="Of each jar's water. 500 if not given."
    )
    exposed_days: Annotated[int, Field(ge=1, le=36_500), Typed] | None = Field(
        default=None, description="Since the disc was cleaned, or the jars were emptied."
    )

    @model_validator(mode="after")
    def measures_something(self) -> Self:
        jars, index = self.gauge_conductivity_us_cm, self.pollution_index_us_cm
        if self.esdd_mg_cm2 is None and (self.nsdd_mg_cm2 is not None or jars is index is None):
            raise ValueError("Give a pilot string's ESDD, or a dust gauge's reading with no NSDD.")
        if jars is not None and (index is not None or not self.exposed_days):
            raise ValueError("Give a pollution index, or a conductivity and its days of exposure.")
        return self

    def stored(self) -> dict[str, Any]:
        values = self.model_dump(exclude={"gauge_conductivity_us_cm", "volume_ml"})
        if (jars := self.gauge_conductivity_us_cm) is not None and self.exposed_days:
            index = pollution_index_us_cm(
                jars, self.volume_ml or GAUGE_VOLUME_ML, self.exposed_days
            )
            values["pollution_index_us_cm"] = index
        return values


class DepositReadingOut(Output):
    id: int
    station_id: int
    taken_at: datetime
    esdd_mg_cm2: float | None
    nsdd_mg_cm2: float | None
    pollution_index_us_cm: float | None
    exposed_days: int | None
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


class SeverityYear(Output):
    """The highest values of a calendar year."""

    year: int
    site_class: SiteClass
    esdd_mg_cm2: float | None = None
    nsdd_mg_cm2: float | None = None
    pollution_index_us_cm: float | None = None
    from_swabs: bool = Field(default=False, description="Of washed strings, so a lower bound.")


class MeasuredSeverity(Output):
    site_class: SiteClass = Field(description="Of the worst year.")
    is_lower_bound: bool = Field(description="No station there has a whole year's record.")
    years: list[SeverityYear]


class ZoneSeverity(Output):
    zone: str
    measured: MeasuredSeverity | None
    towers_by_class: dict[str, int] = Field(description="In the register; `none` for no class.")
    towers_classed_too_light: int
    towers_classed_too_heavy: int


class SiteSeverity(Output):
    zones: list[ZoneSeverity]
