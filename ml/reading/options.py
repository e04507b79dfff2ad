"""Reading options: what a user says about a file that the file does not say itself."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

from ml.errors import InputError, OptionError
from ml.reading.text import parse_number


class Unit(StrEnum):
    A = "A"
    MA = "mA"
    UA = "uA"
    V = "V"
    MV = "mV"


class SignalKind(StrEnum):
    WAVEFORM = "waveform"
    PEAK = "peak"
    RMS = "rms"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class Overlay(StrEnum):
    """The colour in which a camera draws discharge."""

    WHITE = "white"
    RED = "red"
    ORANGE = "orange"
    YELLOW = "yellow"
    GREEN = "green"
    CYAN = "cyan"
    BLUE = "blue"
    MAGENTA = "magenta"
    BLACK = "black"


class Region(NamedTuple):
    """A rectangle as shares of the upright picture, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    def __str__(self) -> str:
        return ",".join(f"{edge:g}" for edge in self)


@dataclass(frozen=True)
class ReadingOptions:
    """What a file states outranks `rate_hz` and `unit`. The span counts from the file's start."""

    channel: str | None = None
    rate_hz: float | None = None
    unit: Unit | None = None
    shunt_ohms: float | None = None
    full_scale_ma: float | None = None
    ma_per_count: float | None = None
    mains_hz: int | None = None
    kind: SignalKind | None = None
    date_order: DateOrder | None = None
    start_s: float | None = None
    end_s: float | None = None
    region: Region | None = None
    overlay: Overlay | None = None
    usual_overlay: Overlay | None = None
    """The colour that the camera's other clips show. Nobody types it, and the clip outranks it."""

    @classmethod
    def parse(cls, typed: Mapping[str, object]) -> Self:
        """From a command line, manifest row, form or query. Other keys and blanks are ignored."""
        values = {}
        for name, parser in _PARSERS.items():
            if typed.get(name) is not None and (text := str(typed[name]).strip()):
                try:
                    values[name] = parser(text)
                except InputError as error:
                    raise OptionError(name, str(error)) from None
        options = cls(**values)
        if options.end_s is not None and options.end_s <= (options.start_s or 0):
            raise OptionError("end_s", "The end must come after the start.")
        return options

    def as_text(self) -> dict[str, str]:
        """The options that are set, in the form that `parse` reads."""
        return {name: str(value) for name, value in asdict(self).items() if value is not None}


def _positive(text: str) -> float:
    if (number := parse_number(text)) <= 0:
        raise InputError(f"{text} is not above zero.")
    return number


def _offset(text: str) -> float:
    if (number := parse_number(text)) < 0:
        raise InputError(f"{text} is before the start of the file.")
    return number


def _mains(text: str) -> int:
    if (number := parse_number(text)) not in (50, 60):
        raise InputError("Mains is 50 or 60 Hz.")
    return int(number)


def _region(text: str) -> Region:
    edges = [parse_number(edge) for edge in text.split(",")]
    if len(edges) != 4 or not (0 <= edges[0] < edges[2] <= 1 and 0 <= edges[1] < edges[3] <= 1):
        raise InputError("Give left,top,right,bottom as shares of the picture, like 0.2,0,0.8,1.")
    return Region(*edges)


def _choice(choices: type[StrEnum]) -> Callable[[str], StrEnum]:
    by_spelling = {choice.casefold(): choice for choice in choices}

    def parse(text: str) -> StrEnum:
        if (choice := by_spelling.get(text.casefold().replace("μ", "u"))) is None:
            raise InputError(f"“{text[:40]}” is not one of {', '.join(choices)}.")
        return choice

    return parse


_PARSERS: dict[str, Callable[[str], Any]] = {
    "channel": str,
    "rate_hz": _positive,
    "unit": _choice(Unit),
    "shunt_ohms": _positive,
    "full_scale_ma": _positive,
    "ma_per_count": _positive,
    "mains_hz": _mains,
    "kind": _choice(SignalKind),
    "date_order": _choice(DateOrder),
    "start_s": _offset,
    "end_s": _positive,
    "region": _region,
    "overlay": _choice(Overlay),
}
OPTION_NAMES = tuple(_PARSERS)
OPTION_ALIASES = {"rate": "rate_hz", "mains": "mains_hz"}
"""As the command line spells them."""
