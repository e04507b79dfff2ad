"""Options and output that several commands share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ml.errors import InputError, MissingOptionsError

FLAGS = {
    "channel": "--channel",
    "rate_hz": "--rate",
    "unit": "--unit",
    "shunt_ohms": "--shunt-ohms",
    "full_scale_ma": "--full-scale-ma",
    "mains_hz": "--mains",
    "kind": "--kind",
    "date_order": "--date-order",
    "start_s": "--start",
    "end_s": "--end",
    "region": "--region",
    "overlay": "--overlay",
}


def _reading(name: str, metavar: str, text: str) -> object:
    return typer.Option(FLAGS[name], metavar=metavar, help=text, rich_help_panel="Reading options")


# A command names each parameter as in FLAGS, and passes `context.params` to ReadingOptions.parse.
Channel = Annotated[str | None, _reading("channel", "NAME|N", "From 1, time not counted.")]
Rate = Annotated[str | None, _reading("rate_hz", "HZ", "Samples a second.")]
Unit = Annotated[str | None, _reading("unit", "A|mA|uA|V|mV", "The unit of the values.")]
Shunt = Annotated[str | None, _reading("shunt_ohms", "R", "For a file in volts.")]
FullScale = Annotated[str | None, _reading("full_scale_ma", "X", "The current at ±1 in a WAV.")]
Mains = Annotated[str | None, _reading("mains_hz", "50|60", "Found from the signal if left out.")]
Kind = Annotated[str | None, _reading("kind", "waveform|peak|rms", "What the samples are.")]
DateOrder = Annotated[str | None, _reading("date_order", "dmy|mdy", "For dates like 01/02/2027.")]
Start = Annotated[str | None, _reading("start_s", "S", "Seconds from the start of the file.")]
End = Annotated[str | None, _reading("end_s", "S", "Seconds from the start of the file.")]
Region = Annotated[str | None, _reading("region", "L,T,R,B", "Shares of the picture to count in.")]
Overlay = Annotated[str | None, _reading("overlay", "COLOUR", "The colour of discharge.")]

Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed repeats a run.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def naming(file: Path | str) -> Iterator[None]:
    """Make any refusal inside name the file, and the flags that would settle it."""
    try:
        yield
    except MissingOptionsError as error:
        flags = " and ".join(FLAGS[name] for name in error.options)
        raise InputError(f"{file}: {error} Use {flags}.") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{error.filename or file}: {error.strerror}. Check the path.") from None
