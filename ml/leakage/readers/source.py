"""The streaming interface that every reader offers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.errors import InputError
from ml.leakage.rates import RateSchedule
from ml.measurements.series import Measurement, Seconds

MAX_CHANNELS = 2000

Values = NDArray[np.number[Any]]


@dataclass(frozen=True)
class SignalChannel:
    """A numeric analogue series with at least one value."""

    name: str
    unit: str | None = None
    rate_hz: float | None = None
    """As the header gives it. Timestamps outrank it."""
    timing_is_assumed: bool = False
    """The rate is the writer's default, or the times have no unit and are taken as seconds."""
    length: int | None = None
    """Samples, or the least that there can be, if known without reading them."""
    is_timed: bool = False
    is_full_scale: bool = False
    """The values are shares of a range that the file does not give."""
    to_primary: float = 1.0
    """The ratio of the instrument transformer that the values were measured behind."""
    rates: RateSchedule | None = None
    """Where the header gives more than one rate."""
    refusal: str | None = None
    """Why its values can be shown but not measured, as the rest of a sentence after its name."""


@dataclass(frozen=True)
class Stamps:
    """A block's times, from any origin. Most blocks need only their ends, which cost nothing."""

    first_s: float
    last_s: float
    every_s: Callable[[], Seconds]
    """NaN on a row that has no time."""


@dataclass(frozen=True)
class SampleBlock:
    """Consecutive samples of one channel, NaN where a value is missing."""

    channel: int
    values: Values
    share_read: float
    stamps: Stamps | None = None


@dataclass(frozen=True)
class SignalSource:
    format: str
    channels: Sequence[SignalChannel]
    read: Callable[[Sequence[int]], Iterator[SampleBlock]]
    """Streams the channels at these positions, each in order. It can be called again."""
    is_truncated: bool = False
    date_order_is_open: bool = False
    """The dates read both day first and month first, with different results."""
    starts: tuple[str, ...] = ()
    """When the file says that it begins, in ISO form: each way that this can be read."""
    measurement: Callable[[], Measurement] | None = None
    """Reads the file as the finished measurement that it is."""


def stamps_of(time_s: Seconds) -> Stamps:
    return Stamps(float(time_s[0]), float(time_s[-1]), lambda: time_s)


def are_whole(values: Values) -> bool:
    finite = values[np.isfinite(values)]
    return bool((finite == np.rint(finite)).all())


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(
            f"This has over {MAX_CHANNELS} channels. Save only the leakage currents, "
            "with a column for each channel and a row for each sample."
        )


def with_unique_names(channels: Sequence[SignalChannel]) -> list[SignalChannel]:
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    named = []
    for position, channel in enumerate(channels, 1):
        stem = name = " ".join(channel.name.split())[:200] or f"Channel {position}"
        while name.casefold() in taken:
            repeats[stem] += 1
            name = f"{stem} #{repeats[stem] + 1}"
        taken.add(name.casefold())
        named.append(replace(channel, name=name))
    return named


def combine(format_name: str, parts: Mapping[str, SignalSource]) -> SignalSource:
    """The channels of several sources, each under its part's name if there is more than one."""
    if len(parts) == 1:
        return replace(*parts.values(), format=format_name)
    places = [(part, n) for part, source in parts.items() for n in range(len(source.channels))]
    channels = [
        replace(channel, name=f"{part}/{channel.name}")
        for part, source in parts.items()
        for channel in source.channels
    ]

    def read(wanted: Sequence[int]) -> Iterator[SampleBlock]:
        for part, source in parts.items():
            if outer := {places[n][1]: n for n in wanted if places[n][0] == part}:
                for block in source.read(list(outer)):
                    yield replace(block, channel=outer[block.channel])

    date_order_is_open = any(source.date_order_is_open for source in parts.values())
    starts = tuple(start for source in parts.values() for start in source.starts)
    return SignalSource(
        format_name, channels, read, date_order_is_open=date_order_is_open, starts=starts
    )
