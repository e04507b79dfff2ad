"""Named arrays, as MATLAB and NumPy save them, sorted into channels, time, rate and unit."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.series import Fetch, Series, read_strided, series_source
from ml.leakage.readers.source import (
    SignalChannel,
    SignalSource,
    Values,
    are_whole,
    check_channel_count,
)
from ml.leakage.timeline import looks_like_time, seconds_per_count, tidy_rate_hz
from ml.measurements.series import Seconds

MAX_TEXT = 100
"""Characters. A longer text is no unit, and is not read."""
_RATE_NAME = re.compile(r"(fs|sr|(sampl(e|ing))?rate|sampl(e|ing)freq(uency)?)(hz)?")
_STEP_NAME = re.compile(r"(dt|ts|tinterval|timestep|sampl(e|ing)(interval|period|time))s?")
_LOOKED_AT = 1000
_MOST_SCALES = 64
"""One for each channel. A longer array of that name is a series."""


@dataclass(frozen=True)
class Matrix:
    """Numbers whose longer side is time."""

    length: int
    columns: int
    fetch: Callable[[int, int, int], Values]
    """Gives a column's values from one position up to another."""
    has_scale: bool = False
    """The file attaches a scale or gain to it."""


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


def stored_matrix(
    file: IO[bytes], origin: int, dtype: np.dtype[Any], rows: int, columns: int
) -> Matrix:
    """As MATLAB stores one, column after column."""
    time_step, channel_step = (1, rows) if rows >= columns else (rows, 1)

    def fetch(channel: int, start: int, stop: int) -> Values:
        first = origin + (start * time_step + channel * channel_step) * dtype.itemsize
        return read_strided(file, first, dtype, time_step * dtype.itemsize, stop - start)

    return Matrix(max(rows, columns), min(rows, columns), fetch)


def variables_source(
    format_name: str, variables: Variables, is_truncated: bool = False
) -> SignalSource:
    found = list(_series(variables, "", None, None, has_scale=False))
    if not found and format_name == "mat":
        raise InputError(
            "There is no series of numbers in this file. Creepage reads arrays, structs and cell "
            "arrays, but not tables or other MATLAB objects. Save the current as a plain array."
        )
    return series_source(format_name, found, is_truncated)


def _series(
    variables: Variables, prefix: str, rate_hz: float | None, unit: str | None, has_scale: bool
) -> Iterator[Series]:
    """A rate, unit or scale holds for the variables beside it, and for those inside them."""
    clocks = {}
    for name, value in variables.items():
        key = name.casefold().replace("_", "")
        if isinstance(value, str) and key in ("unit", "units"):
            unit = units.standard_unit(value)
        elif isinstance(value, Matrix) and value.length == 1:
            number = float(value.fetch(0, 0, 1)[0])
            rate_hz = _rate_hz(key, number) or rate_hz
            has_scale |= units.names_a_scale(name) and number != 1
        elif isinstance(value, Matrix) and value.columns == 1 and units.is_time_name(name):
            clocks[value.length] = _clock(partial(value.fetch, 0), units.unit_in_name(name))
        elif isinstance(value, Matrix) and value.length <= _MOST_SCALES:
            has_scale |= units.names_a_scale(name)
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _series(value, f"{prefix}{name}.", rate_hz, unit, has_scale)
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
                stated = units.unit_in_name(name) or unit
                if (has_scale or value.has_scale) and not units.is_other_quantity(stated):
                    is_raw = are_whole(fetch(0, min(value.length, _LOOKED_AT)))
                    stated = units.COUNTS if is_raw else stated
                yield Series(
                    SignalChannel(label, stated, rate_hz, bool(clock)), value.length, fetch, clock
                )


def _rate_hz(name: str, number: float) -> float | None:
    if not 1e-15 < number < 1e15:
        return None
    if _RATE_NAME.fullmatch(name):
        return number
    return tidy_rate_hz(1 / number) if _STEP_NAME.fullmatch(name) else None


def _clock(fetch: Fetch, unit: str | None) -> Callable[[int, int], Seconds]:
    scale = seconds_per_count(unit, float(fetch(0, 1)[0]))
    return lambda start, stop: fetch(start, stop).astype(np.float64) * scale
