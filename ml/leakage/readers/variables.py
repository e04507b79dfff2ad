"""Named arrays, as MATLAB and NumPy save them, sorted into channels, time, rate and unit."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ml.leakage import units
from ml.leakage.readers.series import Fetch, Series, series_source
from ml.leakage.readers.source import Channel, Source, Values, check_channel_count
from ml.leakage.timeline import looks_like_time, seconds_per_count, tidy_rate_hz
from ml.measurements.series import Seconds

MAX_TEXT = 100
"""Characters. A longer text is no unit, and is not read."""
_RATE_NAME = re.compile(r"(fs|sr|(sampl(e|ing))?rate|sampl(e|ing)freq(uency)?)(hz)?")
_STEP_NAME = re.compile(r"(dt|ts|tinterval|timestep|sampl(e|ing)(interval|period|time))s?")
_LOOKED_AT = 1000


@dataclass(frozen=True)
class Matrix:
    """Numbers whose longer side is time."""

    length: int
    columns: int
    fetch: Callable[[int, int, int], Values]
    """Gives a column's values from one position up to another."""


Variables: TypeAlias = Mapping[str, "Matrix | str | Variables"]


def matrix_of(array: Any) -> Matrix | None:
    """Of anything sliced as NumPy slices; None unless it is real and has at most two long sides."""
    sides = sorted(range(array.ndim), key=lambda axis: -array.shape[axis])
    lengths = [*(array.shape[axis] for axis in sides), 1, 1, 1]
    if array.dtype.kind not in "iuf" or lengths[2] > 1 or not array.size:
        return None

    def fetch(column: int, start: int, stop: int) -> NDArray[Any]:
        place = dict(zip(sides, (slice(start, stop), column), strict=False))
        return np.atleast_1d(array[tuple(place.get(axis, 0) for axis in range(array.ndim))])

    return Matrix(lengths[0], lengths[1], fetch)


def variables_source(format_name: str, variables: Variables, is_truncated: bool = False) -> Source:
    return series_source(format_name, list(_series(variables, "", None, None)), is_truncated)


def _series(
    variables: Variables, prefix: str, rate_hz: float | None, unit: str | None
) -> Iterator[Series]:
    """A rate or a unit holds for the variables beside it, and for those inside them."""
    clocks = {}
    for name, value in variables.items():
        key = name.casefold().replace("_", "")
        if isinstance(value, str) and key in ("unit", "units"):
            unit = units.standard_unit(value)
        elif isinstance(value, Matrix) and value.length == 1:
            rate_hz = _rate_hz(key, float(value.fetch(0, 0, 1)[0])) or rate_hz
        elif isinstance(value, Matrix) and value.columns == 1 and units.is_time_name(name):
            clocks[value.length] = _clock(partial(value.fetch, 0), units.unit_in_name(name))
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _series(value, f"{prefix}{name}.", rate_hz, unit)
        elif isinstance(value, Matrix) and value.length > 1 and units.is_analogue_name(name):
            check_channel_count(value.columns)
            columns: list[Fetch] = [partial(value.fetch, n) for n in range(value.columns)]
            clock = clocks.get(value.length)
            first = columns[0](0, min(value.length, _LOOKED_AT)).astype(np.float64)
            if len(columns) > 1 and looks_like_time(first):
                axis = columns.pop(0)
                clock = (
                    clock if (np.diff(first) == 1).all() and first[0] < 2 else _clock(axis, None)
                )
            for number, fetch in enumerate(columns, 1):
                label = f"{prefix}{name} {number}" if name and len(columns) > 1 else prefix + name
                channel = Channel(label, units.unit_in_name(name) or unit, rate_hz, bool(clock))
                yield Series(channel, value.length, fetch, clock)


def _rate_hz(name: str, number: float) -> float | None:
    if not 1e-15 < number < 1e15:
        return None
    if _RATE_NAME.fullmatch(name):
        return number
    return tidy_rate_hz(1 / number) if _STEP_NAME.fullmatch(name) else None


def _clock(fetch: Fetch, unit: str | None) -> Callable[[int, int], Seconds]:
    scale = seconds_per_count(unit, float(fetch(0, 1)[0]))
    return lambda start, stop: fetch(start, stop).astype(np.float64) * scale
