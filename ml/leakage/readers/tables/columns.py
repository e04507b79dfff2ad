"""What each column of a table is: time, an index, a channel or something to leave out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.source import Channel
from ml.leakage.readers.tables.cells import Kind, kind_of, to_number
from ml.leakage.readers.tables.layout import Layout
from ml.leakage.timeline import looks_like_time, seconds_per_count, tidy_rate_hz
from ml.measurements.series import Seconds

_RATE = re.compile(r"(sampl(e|ing)[ _]?(rate|freq\w*)|rate|fs|abtastrate)(?![a-z])")
_STEP = re.compile(r"(sampl(e|ing)[ _]?(interval|period)|delta[ _]?[xt]|dt|x?increment)(?![a-z])")
_UNIT = re.compile(r"(vertical |y[ _]?)?units?(_label)?$")
_AMOUNT = re.compile(r"\d+[.,]?\d*(e[+-]?\d+)?", re.ASCII)
_RATE_PREFIX = re.compile(r"(?<![a-z])([kmg])(hz|sa?/s|sps)")
_WITH_UNIT = re.compile(r"[+-]?\d+[.,]\d+ ?([^\W\d]{1,4})")
_AXIS_NAMES = ("x", "x-axis", "x axis")
_SCOPE_COLUMNS = 40
"""An oscilloscope may put its settings among the headings, and has no more than this."""
_SPREADSHEET_DAYS = (30_000, 80_000)


@dataclass(frozen=True)
class TimeAxis:
    """One column of numbers, or one or two of dates and clock times."""

    columns: tuple[int, ...]
    seconds_per_count: float | None = None
    unit_is_assumed: bool = False


@dataclass(frozen=True)
class Column:
    position: int
    channel: Channel
    axis: TimeAxis | None
    has_values: bool
    """In the first rows. One without may still have some further down."""


def find_columns(layout: Layout) -> list[Column]:
    axes = _time_axes(layout)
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
        if units.is_status_name(name) or _holds_settings(layout, position):
            continue
        before = [axis for axis in axes if axis.columns[0] < position]
        # A date beside elapsed seconds is the same time twice; only X columns go with one channel.
        repeated = (
            before and layout.names[before[-1].columns[0]] == layout.names[axes[0].columns[0]]
        )
        axis = before[-1] if repeated else next(iter(axes), None)
        unit, rate_hz = _unit(layout, position), _stated_rate_hz(layout, position)
        is_assumed = axis is not None and axis.unit_is_assumed
        channel = Channel(name, unit, rate_hz, is_assumed, is_timed=axis is not None)
        columns.append(Column(position, channel, axis, has_values))
    return columns


def _numbers(layout: Layout, column: int) -> Seconds:
    numbers = np.array([to_number(cell, layout.dialect) for cell in layout.cells(column)])
    return np.asarray(numbers[np.isfinite(numbers)])


def _first_filled(layout: Layout) -> int:
    """The column that would hold an unnamed time or index; -1 if it is the only one of numbers."""
    numeric = [
        column
        for column in range(len(layout.names))
        if layout.share(column, Kind.NUMBER) > 0.5 and not _holds_settings(layout, column)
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
    low, high = _SPREADSHEET_DAYS
    if not unit and re.search("(?i)date|stamp", name) and low < numbers[0] < high:
        unit = "d" if np.ptp(numbers) < len(numbers) / 2 else None
    unit = unit or {"millis": "ms", "micros": "us"}.get(name.casefold())
    return TimeAxis((column,), seconds_per_count(unit, numbers[0]), not unit)


def _holds_settings(layout: Layout, column: int) -> bool:
    """A few values, each behind a label, beside the first rows of data."""
    if layout.names[column] or not column or all(layout.cells(column)[-3:]):
        return False
    return all(kind_of(row[column - 1]) is Kind.TEXT for row in layout.rows if row[column])


def _own_unit(layout: Layout, column: int) -> str | None:
    if (unit := units.standard_unit(layout.units[column])) and unit.casefold() != "sequence":
        return unit
    return units.unit_in_name(layout.names[column])


def _unit(layout: Layout, column: int) -> str | None:
    stated = (value for label, value in _settings(layout, column) if _UNIT.match(label))
    return _own_unit(layout, column) or units.standard_unit(next(stated, None))


def _settings(layout: Layout, column: int) -> Iterator[tuple[str, str]]:
    """Each label in or beside the header, with its value for this column."""
    beside = (
        [row[:2] for row in layout.rows[:30]] if _holds_settings(layout, min(1, column)) else []
    )
    for row in (
        *layout.preamble,
        *beside,
        *map(list, islice(zip(layout.names, layout.units, strict=True), _SCOPE_COLUMNS)),
    ):
        line = " ".join(row).strip()
        if len(row) == 1 and not re.search("[:=]", line):
            line = re.sub("[;\t]", ":", line, count=1)
        values = [cell for cell in row[1:] if cell]
        if re.search(r"[:=]\s*\S", line):
            for label, value in re.findall(r"([^:=,;]+)[:=]\s*((?:[^,;]|,(?=\d))+)", line):
                yield label.strip("#% ").casefold(), value
        elif values:
            # With a value for each channel, they stand in the channels' columns or their X columns.
            own = next(
                (cell for cell in reversed(row[max(column - 1, 1) : column + 1]) if cell), ""
            )
            is_per_column = len(values) > 1 and (kind_of(values[0]) is kind_of(values[1]))
            value = own if is_per_column else " ".join(values)
            yield row[0].strip("#% ").casefold(), value


def _stated_rate_hz(layout: Layout, column: int) -> float | None:
    for label, value in _settings(layout, column):
        text = re.sub(r"(?<=\d)[, ](?=000\b)", "", value.casefold().strip())
        if not (amount := _AMOUNT.match(text)):
            continue
        if not 1e-15 < (number := float(amount[0].replace(",", "."))) < 1e15:
            continue
        suffix = text[amount.end() :].strip()
        if _RATE.match(label) and units.standard_unit(suffix) not in units.SECONDS_PER_UNIT:
            prefix = _RATE_PREFIX.search(f"{label} {suffix}")
            return number * (1000 ** ("kmg".index(prefix[1]) + 1) if prefix else 1)
        if _RATE.match(label) or _STEP.match(label):
            unit = units.standard_unit(suffix) or units.unit_in_name(label) or "s"
            if unit in units.SECONDS_PER_UNIT:
                return tidy_rate_hz(1 / (number * units.SECONDS_PER_UNIT[unit]))
    return None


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
