"""What each column of a table is: time, an index, a channel or something to leave out."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.source import SignalChannel
from ml.leakage.readers.tables.layout import Layout
from ml.leakage.readers.tables.preamble import holds_settings, settings, stated_rate_hz
from ml.leakage.timeline import looks_like_time, regular_rate_hz, seconds_per_count, usual_step_s
from ml.measurements.series import Seconds
from ml.tables.cells import Kind, kind_of, to_number
from ml.tables.dates import SPREADSHEET_DAYS

_UNIT = re.compile(r"(vertical |y[ _]?)?units?(_label)?$")
_WITH_UNIT = re.compile(r"[+-]?\d+[.,]\d+ ?([^\W\d]{1,4})")
_AXIS_NAMES = ("x", "x-axis", "x axis")
_DAY_S = units.SECONDS_PER_UNIT["d"]
_LOGGING_STEPS_S = (
    *(0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30),
    *(60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180)),
)


@dataclass(frozen=True)
class TimeAxis:
    """One column, or one of days and one of times of day, as numbers or as written."""

    columns: tuple[int, ...]
    seconds_per_count: float | None = None
    unit_is_assumed: bool = False
    is_time_of_day: bool = False
    """The numbers start again at midnight."""


@dataclass(frozen=True)
class SignalColumn:
    position: int
    channel: SignalChannel
    axis: TimeAxis | None
    has_values: bool
    """In the first rows. One without may still have some further down."""


def find_columns(layout: Layout, last_rows: list[list[str]]) -> list[SignalColumn]:
    axes = _with_times_of_day(_time_axes(layout), layout, last_rows)
    not_channels = {column for axis in axes for column in axis.columns} | set(_indexes(layout))
    _refuse_other_tables(layout, axes)
    _refuse_units_in_cells(layout)
    columns = []
    for position, name in enumerate(layout.names):
        has_values = layout.share(position, Kind.NUMBER) > 0.5
        is_blank = all(
            kind_of(cell) in (Kind.EMPTY, Kind.NO_VALUE) for cell in layout.cells(position)
        )
        if position in not_channels or not (has_values or (is_blank and name)):
            continue
        if units.is_status_name(name) or holds_settings(layout, position):
            continue
        before = [axis for axis in axes if axis.columns[0] < position]
        # A date beside elapsed seconds is the same time twice; only X columns go with one channel.
        axis = next(iter(axes), None)
        if before and before[-1].columns[0] not in axes[0].columns:
            names = {layout.names[each.columns[0]] for each in (before[-1], axes[0])}
            axis = before[-1] if len(names) == 1 else axis
        unit, rate_hz = _unit(layout, position), stated_rate_hz(layout, position)
        is_assumed = axis is not None and axis.unit_is_assumed
        channel = SignalChannel(name, unit, rate_hz, is_assumed, is_timed=axis is not None)
        columns.append(SignalColumn(position, channel, axis, has_values))
    return columns


def _numbers(layout: Layout, column: int) -> Seconds:
    numbers = np.array([to_number(cell, layout.dialect) for cell in layout.cells(column)])
    return np.asarray(numbers[np.isfinite(numbers)])


def _first_filled(layout: Layout) -> int:
    """The column that would hold an unnamed time or index; -1 if it is the only one of numbers."""
    numeric = [
        column
        for column in range(len(layout.names))
        if layout.share(column, Kind.NUMBER) > 0.5 and not holds_settings(layout, column)
    ]
    return numeric[0] if len(numeric) > 1 else -1


def _counts_rows(numbers: Seconds) -> bool:
    return len(numbers) > 1 and abs(numbers[0]) < 1e8 and np.mean(np.diff(numbers) == 1) > 0.9


def _indexes(layout: Layout) -> Iterator[int]:
    first = _first_filled(layout)
    for column, name in enumerate(layout.names):
        is_named = units.is_index_name(name)
        if is_named or (column == first and not _own_unit(layout, column)):
            numbers = _numbers(layout, column)
            only_rises = not (numbers % 1).any() and (np.diff(numbers) >= 0).all()
            if _counts_rows(numbers) or (is_named and first >= 0 and only_rises):
                yield column


def _time_axes(layout: Layout) -> list[TimeAxis]:
    """The most exact first."""
    positions = range(len(layout.names))
    stamps = [column for column in positions if layout.share(column, Kind.STAMP) > 0.5]
    first = -1 if stamps else _first_filled(layout)
    counted = [
        axis for column in positions if (axis := _counted_axis(layout, column, column == first))
    ]
    if not stamps:
        return counted
    with_clock = [column for column in stamps if any(":" in cell for cell in layout.cells(column))]
    dates = [column for column in stamps if column not in with_clock]
    written = [TimeAxis((*dates[:1], *with_clock[:1]))]
    written += [TimeAxis((column,)) for column in stamps if column not in written[0].columns]
    rising = [axis for axis in counted if (np.diff(_numbers(layout, axis.columns[0])) > 0).all()]
    is_fast = (
        rising
        and np.ptp(_numbers(layout, rising[0].columns[0])) * (rising[0].seconds_per_count or 1)
        < len(layout.rows) / 2
    )
    return counted + written if is_fast else written + counted


def _counted_axis(layout: Layout, column: int, is_first: bool) -> TimeAxis | None:
    name, unit = layout.names[column], _own_unit(layout, column)
    if layout.share(column, Kind.NUMBER) <= 0.5 or not len(numbers := _numbers(layout, column)):
        return None
    if units.is_time_name(name) and not units.is_other_quantity(unit):
        # A column headed T that wanders is a temperature.
        is_time = len(name) > 1 or looks_like_time(numbers) or len(numbers) < 3
    elif unit in units.SECONDS_PER_UNIT:
        is_time = is_first or units.is_time_name(name)
    else:
        is_unlabelled = is_first and not unit and not units.is_index_name(name)
        is_rising = looks_like_time(numbers) or name.casefold() in _AXIS_NAMES
        is_time = is_unlabelled and is_rising and not _counts_rows(numbers)
    if not is_time:
        return None
    if not unit and _counts_days(name, numbers):
        unit = "d"
    unit = unit or {"millis": "ms", "micros": "us"}.get(name.casefold())
    return TimeAxis((column,), seconds_per_count(unit, numbers[0]), not unit)


def _counts_days(name: str, numbers: Seconds) -> bool:
    """As a spreadsheet does. Seconds since midnight are as large, but rise at a sampling rate."""
    if not SPREADSHEET_DAYS.start <= numbers[0] < SPREADSHEET_DAYS.stop:
        return False
    if np.ptp(numbers) >= len(numbers) / 2:
        return False
    is_named = re.search("(?i)date|datum|fecha|stamp", name)
    return bool(is_named) or _has_logging_step(numbers) or regular_rate_hz(numbers) is None


def _has_logging_step(days: Seconds) -> bool:
    step_s = usual_step_s(days * _DAY_S) or 0
    return any(math.isclose(step_s, each, rel_tol=0.005) for each in _LOGGING_STEPS_S)


def _with_times_of_day(
    axes: list[TimeAxis], layout: Layout, last_rows: list[list[str]]
) -> list[TimeAxis]:
    """A spreadsheet saves a time of day as a share of one, perhaps beside its count of days."""
    for axis in filter(lambda each: each.unit_is_assumed, axes):
        (column,) = axis.columns
        ending = [to_number(row[column], layout.dialect) for row in last_rows if row[column:]]
        shares = _numbers(layout, column)
        if any(abs(share) >= 1 for share in (*shares, *ending)) or not _has_logging_step(shares):
            continue
        if any(_alternates(_numbers(layout, n)) for n in range(len(layout.names))):
            continue  # Under a second of a waveform.
        days = [
            each.columns[0]
            for each in axes
            if each.seconds_per_count == _DAY_S
            and not (_numbers(layout, each.columns[0]) % 1).any()
        ]
        return [TimeAxis((*days[:1], column), _DAY_S, is_time_of_day=not days), *axes]
    return axes


def _alternates(numbers: Seconds) -> bool:
    return bool(len(numbers) and 0.3 < np.mean(numbers < 0) < 0.7)


def _own_unit(layout: Layout, column: int) -> str | None:
    if (unit := units.standard_unit(layout.units[column])) and unit.casefold() != "sequence":
        return unit
    return units.unit_in_name(layout.names[column])


def _unit(layout: Layout, column: int) -> str | None:
    stated = (value for label, value in settings(layout, column) if _UNIT.match(label))
    return _own_unit(layout, column) or units.standard_unit(next(stated, None))


def _refuse_units_in_cells(layout: Layout) -> None:
    for column in range(len(layout.names)):
        cells = layout.cells(column)
        found = [match for match in map(_WITH_UNIT.fullmatch, cells) if match]
        if 2 * len(found) > len(cells) and units.is_electrical(units.standard_unit(found[0][1])):
            raise InputError(
                f"Its cells hold units as well as numbers, such as “{found[0][0]}”. "
                "Save the numbers in one unit, and put that in the heading."
            )


def _refuse_other_tables(layout: Layout, axes: list[TimeAxis]) -> None:
    names = {name.casefold() for name in layout.names}
    has_current = any(units.is_electrical(units.unit_in_name(name)) for name in layout.names)
    for what, needed in (("register", {"tower", "string"}), ("manifest", {"file", "string"})):
        if needed <= names and not has_current:
            raise InputError(
                f"This is a {what}, not a recording. Choose a logger's file or a video."
            )
    if not axes:
        return
    times = [tuple(row[column] for column in axes[0].columns) for row in layout.rows]
    for column, name in enumerate(layout.names):
        if layout.share(column, Kind.TEXT) > 0.5 or units.is_index_name(name):
            labels = layout.cells(column)
            is_key = len(set(zip(times, labels, strict=True))) > 0.95 * len(times)
            if is_key and len(set(times)) < 0.6 * len(times) and len(set(labels)) < len(times) / 2:
                raise InputError(
                    f"The rows take turns between several values of “{name or labels[0]}”. "
                    "Save it with a column for each string, or a file for each."
                )
