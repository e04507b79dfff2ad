"""Typed values from forms, tables and the API, checked by the same rules."""

import unicodedata
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from functools import cache
from itertools import takewhile
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails

from app.core import clock
from app.core.errors import FieldError
from ml.errors import InputError
from ml.reading.text import parse_number

CLOCK_TOLERANCE = timedelta(minutes=10)
MAX_FAULTS, MAX_FAULTS_SHOWN = 5000, 100
YEARS = range(1950, 2200)


class Input(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _has_few_faults(cls, typed: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        """Describing each fault of a 4 MB body would take hundreds of megabytes."""
        if isinstance(typed, dict) and len(typed) > MAX_FAULTS:
            raise ValueError(f"There are {len(typed):,} fields, and most are unknown.")
        try:
            return check(typed)
        except ValidationError as error:
            if error.error_count() > MAX_FAULTS:
                many = f"{error.error_count():,} values are wrong. Send a few of them to see why."
                raise ValueError(many) from None
            raise


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)


def _typed_number(value: object) -> object:
    try:
        return parse_number(value) if isinstance(value, str) else value
    except InputError as error:
        raise ValueError(str(error)) from None


def _one_line(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _printable(text)).split())
    if not text:
        raise ValueError("This is needed.")
    return text


def _printable(text: str) -> str:
    if not text.isprintable() and any(ord(letter) < 32 and not letter.isspace() for letter in text):
        raise ValueError("This holds a control character. Type it again.")
    return text


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError("Choose a time zone from the list, like Asia/Kathmandu.")
    return name


def in_site_zone(value: object, info: ValidationInfo) -> object:
    """Pages pass the site's zone, since their time fields say that they are in it."""
    if isinstance(value, str) and info.context and (zone := info.context.get("zone")):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError("Give a date and time, like 2027-03-25 06:30.") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return value


def plausible(moment: date) -> date:
    if moment.year not in YEARS:
        raise ValueError(f"The year {moment.year} cannot be right. Check the date.")
    return moment


def is_future(moment: datetime) -> bool:
    return moment > clock.now() + CLOCK_TOLERANCE


def _past(moment: datetime) -> datetime:
    if is_future(moment):
        raise ValueError("This is in the future. Check the date and the time zone.")
    return moment


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"Factory", "localtime"})


def _lower(value: object) -> object:
    return value.strip().casefold() if isinstance(value, str) else value


def advice(message: str) -> WrapValidator:
    """What to say when text does not fit its pattern, since people cannot read the pattern."""

    def check(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(check)


# These go last in an annotation, after any limits, so that the limits reach the OpenAPI document.
Typed = BeforeValidator(_typed_number)
AnyCase = BeforeValidator(_lower)

RowId = Annotated[int, Field(ge=1, le=2**31 - 1)]
Positive = Annotated[float, Field(gt=0, le=1e9), Typed]
Percent = Annotated[float, Field(ge=0, le=100), Typed]
Name = Annotated[str, StringConstraints(min_length=1, max_length=120), AfterValidator(_one_line)]
FileName = Annotated[
    str, StringConstraints(min_length=1, max_length=255), AfterValidator(_one_line)
]
Sentence = Annotated[
    str, StringConstraints(min_length=1, max_length=500), AfterValidator(_one_line)
]
Notes = Annotated[str, StringConstraints(max_length=4000), AfterValidator(_printable)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
Day = Annotated[date, AfterValidator(plausible)]
Moment = Annotated[AwareDatetime, BeforeValidator(in_site_zone), AfterValidator(plausible)]
PastMoment = Annotated[Moment, AfterValidator(_past)]


class Why(Input):
    why: Sentence


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], typed: Mapping[str, Any], zone: ZoneInfo | None = None) -> Model:
    """Build `model` from the cells or form fields that it names. Blanks count as left out."""
    given = {name: typed[name] for name in model.model_fields if typed.get(name, "") != ""}
    try:
        return model.model_validate(given, context={"zone": zone})
    except ValidationError as error:
        raise field_error(error.errors()) from None


def field_error(problems: list[ErrorDetails]) -> FieldError:
    shown = problems[:MAX_FAULTS_SHOWN]
    return FieldError.of({_field_name(each)[:200]: _plain(each)[:1000] for each in shown})


def _field_name(problem: ErrorDetails) -> str:
    """A rule about several fields has no location, and a union adds its branch to one."""
    path = [str(step) for step in problem["loc"]]
    steps = takewhile(lambda step: step not in ("int", "float") and "[" not in step, path[1:])
    return ".".join([*path[:1], *steps]) or "values"


_GIVE_A_DATE, _GIVE_A_TIME = (
    "Give a date, like 2027-03-25.",
    "Give a date and time, like 2027-03-25T06:30:00+01:00.",
)
_PLAIN_MESSAGES = {
    "missing": "This is needed.",
    "extra_forbidden": "There is no such field. Check its spelling.",
    "string_pattern_mismatch": "This is not written as expected. Look for a stray space or sign.",
    "string_too_long": "This is too long. The most is {max_length:,} characters.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length:,}.",
    "int_parsing": "Give a whole number.",
    "int_from_float": "Give a whole number.",
    "float_parsing": "Give a number.",
    "bool_parsing": "Give yes or no.",
    "date_parsing": _GIVE_A_DATE,
    "date_from_datetime_parsing": _GIVE_A_DATE,
    "datetime_parsing": _GIVE_A_TIME,
    "datetime_from_date_parsing": _GIVE_A_TIME,
}
"""In place of those of pydantic's messages that are written for programmers."""


def _plain(problem: ErrorDetails) -> str:
    if known := _PLAIN_MESSAGES.get(problem["type"]):
        return known.format(**problem.get("ctx", {}))
    message = problem["msg"].removeprefix("Value error, ")
    message = message.replace("Input should", "This should").replace("String should", "This should")
    return message.rstrip(".") + "."
