"""Dates in a table's column, in whatever spelling a spreadsheet or a logger gave them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from ml.errors import InputError
from ml.reading.options import DateOrder
from ml.reading.text import narrow

SPREADSHEET_DAYS = range(30_000, 60_000)
"""A spreadsheet's count of days, for 1982 to 2064."""

_SERIAL_START = datetime(1899, 12, 30)  # noqa: DTZ001
# Perhaps with the time from another column.
_SERIAL = re.compile(r"(\d{5})(?:(?:[.,]0+)? 0)?([.,]\d+)?( \d\d?:.*)?")
_RUN_TOGETHER = re.compile(
    r"(19[5-9]\d|20\d\d)(0\d|1[0-2])([0-3]\d)[T:_ -]?([0-2]\d)(?::?([0-5]\d))?([0-5]\d)?"
)
_UNIX_TIME = re.compile(r"1\d{9}")
_YEAR_FIRST = re.compile(r"\d{4}")
_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]{3,9}, )?(\d{1,2})[ ./-]+(\d{1,2})[ ./-]+\d{2,4}")
_PLAIN_CLOCK = re.compile(r"(.{6,}?)[ T]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:00(?::00)?(?![:\d]))")
# Parsing against two defaults shows whether the text left a part of the date out.
# Both are in leap years, for 29 Feb.
DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


def reads_both_ways(cell: str) -> bool:
    parts = _DAY_AND_MONTH.match(cell)
    return parts is not None and 12 >= int(parts[1]) != int(parts[2]) <= 12


def orders_shown(cells: Iterable[str]) -> set[DateOrder]:
    """One unmistakable date, such as 25/03/2027, shows the order of its whole column."""
    pairs = ((int(m[1]), int(m[2])) for m in map(_DAY_AND_MONTH.match, cells) if m)
    return {
        DateOrder.DAY_FIRST if first > 12 else DateOrder.MONTH_FIRST
        for first, second in pairs
        if (first > 12) != (second > 12)
    }


def read_date(cell: str, order: DateOrder | None) -> datetime:
    """With no time it is the start of the day. It has a zone only if the cell gives an offset."""
    text = spelt_out(cell)
    with suppress(ValueError):  # Fifty times quicker, for the commonest spelling.
        return datetime.fromisoformat(text)
    order = next(iter(orders_shown([text])), order)
    if order is None and reads_both_ways(text):
        raise InputError(
            f"“{cell[:40]}” could be day first or month first. Say which, or write it like "
            "2027-03-25."
        )
    if re.fullmatch(r"\d{6}", text):
        raise InputError(f"“{cell}” could be several dates. Write it like 2027-03-25.")
    text, days = _END_OF_DAY.subn("00", text, count=1)
    clock = [0, 0, 0]
    if parts := _PLAIN_CLOCK.fullmatch(text):  # So that a log's day is parsed only once.
        text, clock = parts[1], [int(part) for part in parts.groups("0")[1:]]
    day_first = not _YEAR_FIRST.match(text) and order is not DateOrder.MONTH_FIRST
    if (moment := _parsed(text, day_first)) is None or moment.year == MAXYEAR:
        raise InputError(f"“{cell[:40]}” is not a whole date. Write it like 2027-03-25.")
    return moment + timedelta(days, hours=clock[0], minutes=clock[1], seconds=clock[2])


@lru_cache(maxsize=1024)
def _parsed(text: str, day_first: bool) -> datetime | None:
    try:
        first, second = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_named_zone)
            for default in DEFAULTS
        )
        first.utcoffset()  # Raises for an offset of a day or more.
    except (ValueError, ArithmeticError):
        return None
    return first if first == second else None


def spelt_out(cell: str) -> str:
    """A date that was saved as a number, in ISO 8601."""
    cell = narrow(cell)
    if parts := _RUN_TOGETHER.fullmatch(cell):
        return "{}-{}-{} {}:{}:{}".format(*parts.groups("00"))
    if _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(cell), UTC).isoformat()
    if (serial := _SERIAL.fullmatch(cell)) is None or int(serial[1]) not in SPREADSHEET_DAYS:
        return cell
    days = float(serial[1] + (serial[2] or "").replace(",", "."))
    moment = _SERIAL_START + timedelta(seconds=round(days * 86400))
    return f"{moment.date()}{serial[3]}" if serial[3] else moment.isoformat()


def _named_zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise InputError(f"The time zone “{name}” is ambiguous. Give an offset, like +05:45.")
    return offset_s
