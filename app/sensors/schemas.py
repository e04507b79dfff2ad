from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from app.alarms.schemas import Current, Minutes
from app.assets.schemas import StringAddress
from app.core.fields import Input, Moment, Name, Output, PastMoment, Positive, RowId, Typed, advice
from app.core.paging import Paging
from app.core.preferences import Preferences
from app.recordings.schemas import Humidity
from app.sensors.models import SampleFormat, Sensor
from ml.leakage.waveforms import MIN_RATE_HZ
from ml.reading.options import SignalKind

MAX_READINGS = 10_000
SensorName = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$"),
    advice("Use up to 64 letters, digits and the signs _ . : - and start with a letter or digit."),
]


class LiveSettings(Preferences):
    group = "live"

    window_hours: Annotated[int, Field(ge=1, le=24), Typed] = 5
    grade_every_minutes: Annotated[int, Field(ge=5, le=1440), Typed] = 60
    keep_blocks_hours: Annotated[int, Field(ge=2, le=168), Typed] = 12
    keep_daily_days: Annotated[int, Field(ge=1, le=366), Typed] = 14
    keep_monthly_months: Annotated[int, Field(ge=1, le=600), Typed] = 24
    keep_summaries_days: Annotated[int, Field(ge=1, le=3660), Typed] = 180

    @model_validator(mode="after")
    def keeps_a_whole_window(self) -> Self:
        if self.keep_blocks_hours <= self.window_hours:
            raise ValueError("Keep blocks for longer than the window lasts.")
        return self


class SensorChange(Input):
    limit_ma: Current | None = Field(default=None, description="Instead of the site's limit.")
    silent_minutes: Minutes | None = Field(default=None, description="Instead of the site's.")


class SensorIn(StringAddress, SensorChange):
    name: SensorName = Field(description="What it pushes under, such as its serial number.")
    setup: Name
    kind: SignalKind
    rate_hz: Annotated[int, Field(ge=MIN_RATE_HZ, le=200_000), Typed] | None = None
    mains_hz: Annotated[Literal[50, 60], Typed] | None = None
    sample_format: SampleFormat | None = Field(default=None, description="Little-endian.")
    ma_per_unit: Positive | None = Field(default=None, description="What a sample of 1 means.")


class SensorQuery(Paging):
    name: Name | None = None
    string_id: RowId | None = None
    retired: bool = False


class SensorOut(Output):
    id: int
    name: str
    string_id: int
    setup_id: int
    kind: SignalKind
    rate_hz: int | None
    mains_hz: int | None
    sample_format: SampleFormat | None
    ma_per_unit: float | None
    limit_ma: float | None
    silent_minutes: int | None
    latest_at: datetime | None
    latest_peak_ma: float | None
    silent: bool
    retired_at: datetime | None

    @classmethod
    def of(cls, sensor: Sensor) -> Self:
        silent = sensor.silent_at is None and sensor.retired_at is None
        return cls.model_validate(vars(sensor) | {"silent": silent})


class Surroundings(Input):
    humidity_pct: Humidity | None = Field(default=None, description="Measured at the tower.")
    energised: bool | None = Field(default=None, description="Needed for a trusted result.")


class BlockQuery(Surroundings):
    start: PastMoment = Field(description="The time of the first sample.")


class Reading(Surroundings):
    time: PastMoment
    current_ma: Annotated[float, Field(ge=0, le=1e8)] | None = Field(description="Null if lost.")


class Batch(Input):
    readings: list[Reading] = Field(min_length=1, max_length=MAX_READINGS)


class Receipt(Output):
    rows: int = Field(description="Waveforms or readings that this push added.")
    repeat: bool


class SummaryQuery(Paging):
    start: Moment | None = None
    end: Moment | None = None


class SummaryOut(Output):
    at: datetime
    readings: int
    median_ma: float
    highest_ma: float
    humidity_pct: float | None
    pulses_low: int
    pulses_middle: int
    pulses_high: int


class Recent(Output):
    """The highest peak in each second."""

    time_s: list[float] = Field(description="From 1970.")
    peak_ma: list[float]
