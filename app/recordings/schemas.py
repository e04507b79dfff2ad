import re
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from app.assets.schemas import StringAddress
from app.core.errors import FieldError
from app.core.fields import (
    AnyCase,
    FileName,
    Input,
    Name,
    Notes,
    Output,
    Percent,
    Positive,
    Sentence,
    TimeZone,
    Typed,
    in_site_zone,
    plausible,
)
from app.recordings.models import HumiditySource
from ml.errors import OptionError
from ml.kinds.base import InstrumentKind
from ml.reading.options import OPTION_ALIASES, OPTION_NAMES, ReadingOptions

MAX_MAPPED_CHANNELS = 64


def _restore_plus(value: object) -> object:
    """An unescaped + in a query arrives as a space."""
    if isinstance(value, str):
        return re.sub(r"(?<=T)([\d:.]+) (\d\d(:?\d\d)?)$", r"\1+\2", value)
    return value


def _is_a_percentage(humidity_pct: float) -> float:
    if 0 < humidity_pct <= 1:
        raise ValueError("Give humidity in percent, like 85, not as a fraction.")
    return humidity_pct


Humidity = Annotated[Percent, AfterValidator(_is_a_percentage)]
CaptureTime = Annotated[
    datetime,
    BeforeValidator(in_site_zone),
    BeforeValidator(_restore_plus),
    AfterValidator(plausible),
]
Option = Name | float | None


class Conditions(Input):
    humidity_pct: Humidity | None = None
    humidity_source: Annotated[HumiditySource, AnyCase] | None = Field(
        default=None, description="Where the humidity was measured."
    )
    temperature_c: Annotated[float, Field(ge=-60, le=70), Typed] | None = None
    energised: bool | None = None
    distance_m: Annotated[float, Field(ge=0.5, le=500), Typed] | None = None
    undersides_seen: bool | None = None
    several_strings: bool | None = Field(default=None, description="Other strings are in view.")
    notes: Notes | None = None


class CaptureIn(Conditions):
    captured_at: CaptureTime | None = Field(
        default=None,
        description="When the recording starts. If it is missing, has no offset or is in the "
        "future, the upload is kept and waits in `needs_input`.",
    )


class OptionsIn(Input):
    """Reading options, for what a file does not state."""

    channel: Name | int | None = Field(default=None, description="A name, or a number from 1.")
    rate_hz: Option = None
    unit: Name | None = Field(default=None, examples=["A", "mA", "uA", "V", "mV"])
    shunt_ohms: Option = None
    full_scale_ma: Option = None
    ma_per_count: Option = None
    mains_hz: Option = Field(default=None, examples=[50, 60])
    kind: Name | None = Field(default=None, examples=["waveform", "peak", "rms"])
    date_order: Name | None = Field(default=None, examples=["dmy", "mdy"])
    start_s: Option = None
    end_s: Option = None
    region: Name | None = Field(default=None, description="left,top,right,bottom, from 0 to 1.")
    overlay: Name | None = Field(default=None, examples=["white", "red"])

    def options(self, over: dict[str, str] | None = None) -> dict[str, str]:
        """The options that were sent, checked, and laid over earlier ones. Null clears one."""
        sent = self.model_dump(include=set(OPTION_NAMES), exclude_unset=True)
        try:
            return ReadingOptions.parse((over or {}) | sent).as_text()
        except OptionError as error:
            raise FieldError(error.option, error.message) from None


class Details(CaptureIn, OptionsIn):
    setup: Name | None = None


class Upload(StringAddress, Details):
    filename: FileName = "upload"
    time_zone: TimeZone | None = Field(default=None, description="For a time with no offset.")

    @model_validator(mode="before")
    @classmethod
    def read_as_a_manifest_row(cls, sent: object) -> object:
        """A blank counts as left out, and an option may be spelt as on the command line."""
        if not isinstance(sent, dict):
            return sent
        return {OPTION_ALIASES.get(name, name): each for name, each in sent.items() if each != ""}

    @model_validator(mode="after")
    def place_in_time_zone(self) -> Self:
        if self.time_zone and self.captured_at and not self.captured_at.tzinfo:
            captured_at = self.captured_at.replace(tzinfo=ZoneInfo(self.time_zone))
            object.__setattr__(self, "captured_at", captured_at)
        return self


class Correction(Details):
    """Only the fields that are sent change; null clears one."""

    line: Name | None = None
    tower: Name | None = None
    string: Name | None = None
    clock_was_wrong: bool | None = Field(
        default=None, description="`captured_at` is right, though the file's own dates differ."
    )
    why: Sentence | None = Field(default=None, description="Needed once it has a result.")


class ChannelString(Input):
    channel: Name | Annotated[int, Field(ge=1)] = Field(description="A name, or a number from 1.")
    line: Name | None = None
    tower: Name | None = Field(default=None, description="Left out, it is the recording's own.")
    string: Name


class ChannelMap(OptionsIn):
    """The reading options apply to every channel."""

    channels: list[ChannelString] = Field(min_length=1, max_length=MAX_MAPPED_CHANNELS)


class SetupIn(OptionsIn):
    name: Name
    instrument: InstrumentKind
    string_type: Name | None = None
    gain_pct: Percent | None = None
    threshold_pct: Percent | None = None
    zoom: Positive | None = None
    standard_distance_m: Annotated[float, Field(ge=0.5, le=500), Typed] | None = None
    voltage_kv: Positive | None = None


class SetupOut(Output):
    id: int
    name: str
    instrument: InstrumentKind
    string_type: str | None
    gain_pct: float | None
    threshold_pct: float | None
    zoom: float | None
    standard_distance_m: float | None
    voltage_kv: float | None
    options: dict[str, str]
