from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from app.assets.schemas import Position
from app.core.fields import FileName, Input, Moment, Name, Output, Percent, TimeZone, Typed, advice
from app.core.preferences import Preferences
from app.imports.schemas import Imported, ImportOptions

Address = Annotated[
    str,
    StringConstraints(pattern=r"^https?://[!-~]+$", max_length=500),
    advice("Give an address that starts with https:// or http://, with no spaces."),
]


class WeatherPreferences(Preferences):
    group = "weather"

    feed_url: Address | None = Field(default=None, description="Open-Meteo's. Null is off.")
    feed_key: Name | None = Field(default=None, repr=False)
    flying_wind_m_s: Annotated[float, Field(gt=0, le=50), Typed] = 8


class StationIn(Position):
    name: Name
    uses_feed: bool = False

    @model_validator(mode="after")
    def is_placed_if_fed(self) -> Self:
        if self.uses_feed and self.latitude is None:
            raise ValueError("The feed needs the station's latitude and longitude.")
        return self


class StationOut(Output):
    id: int
    name: str
    latitude: float | None
    longitude: float | None
    uses_feed: bool
    feed_error: str | None


class LinkIn(Input):
    line: Name
    tower: Name | None = Field(default=None, description="Left out, the whole line.")


class LinkOut(Output):
    id: int
    station_id: int
    line_id: int
    tower_id: int | None


class ReadingIn(Input):
    at: Moment
    humidity_pct: Percent | None = None
    rain_mm: Annotated[float, Field(ge=0, le=1000)] | None = None
    temperature_c: Annotated[float, Field(ge=-70, le=60)] | None = None
    wind_m_s: Annotated[float, Field(ge=0, le=90)] | None = None
    snow_mm: Annotated[float, Field(ge=0, le=1000)] | None = Field(
        default=None, description="As water, and not counted in the rain."
    )


class Readings(Input):
    items: list[ReadingIn] = Field(
        max_length=20_000,
        description="Send all of an hour's readings together: they replace what that hour held. "
        "Times to come are forecasts.",
    )


class HourOut(Output):
    at: datetime
    humidity_pct: float | None
    rain_mm: float | None
    temperature_c: float | None
    wind_m_s: float | None
    snow_mm: float | None
    is_forecast: bool


class Units(StrEnum):
    """For columns whose headings give none."""

    METRIC = "metric"
    METRIC_KM_H = "metric_km_h"
    IMPERIAL = "imperial"


class WeatherOptions(ImportOptions):
    filename: FileName = "weather"
    station: Name | None = Field(
        default=None,
        description="It outranks the name of a file's one station, and picks one of several.",
    )
    units: Units | None = None
    time_zone: TimeZone | None = None


class Stored(Output):
    stations: list[str]
    hours: int
    impossible_values_left_out: int = 0


class WeatherImported(Imported, Stored):
    hours_replaced: int = Field(description="Those whose stored readings the file changes.")
    first_hour: datetime
    last_hour: datetime
    rain_mm: float = Field(description="Over all its hours and stations.")


class FlyingWindow(Output):
    station_id: int
    start: datetime
    end: datetime
    lowest_humidity_pct: float
    highest_humidity_pct: float
