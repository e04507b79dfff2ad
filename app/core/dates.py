"""Dates in a table's column, in whatever spelling a spreadsheet gave them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser

from app.core.errors import FieldError
from app.core.fields import YEARS, is_future
from ml.errors import InputError
from ml.reading.options import DateOrder

_YEAR_FIRST = re.compile(r"\d{4}")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[ ./-]+(\d{1,2})[ ./-]+\d{2,4}")
_YEARLY = re.compile(r"(\d{1,2})[ ./-]+(\d{1,2})(?:\D|$)")
# A spreadsheet's count of days, for 1982 to 2064, perhaps with the time from another column.
_SERIAL = re.compile(r"([3-5]\d{4})(?:(?:[.,]0+)? 0)?([.,]\d+)?( \d\d?:.*)?")
_SERIAL_START = datetime(1899, 12, 30)  # noqa: DTZ001
_UNIX_TIME = re.compile(r"1\d{9}")
# Parsing against two defaults shows whether the text left a part of the date out.
# Both are in leap years, for 29 Feb.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class DateColumn:
    """One unmistakable date, such as 25/03/2027, settles the order for its whole column."""

    def __init__(self, cells: Iterable[str], zone: tzinfo, order: DateOrder | None = None):
        shown = {found for cell in set(cells) if (found := _order_shown(cell))}
        self._order = order or (shown.pop() if len(shown) == 1 else None)
        self._zone = zone
        self._parsed: dict[str, datetime] = {}

    def parse(self, cell: str, field: str) -> datetime:
        """With no time it is the start of the day, and with no offset it is in the site's zone."""
        if cell not in self._parsed:
            try:
                moment = self._read(_spelt_out(cell))
            except InputError as error:
                raise FieldError(field, str(error)) from None
            self._parsed[cell] = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        return self._parsed[cell]

    def parse_past(self, cell: str, field: str) -> datetime:
        if is_future(moment := self.parse(cell, field)):
            raise FieldError(field, f"“{cell}” is in the future. Check the date.")
        return moment

    def _read(self, cell: str) -> datetime:
        with suppress(ValueError):  # Fifty times quicker, for the commonest spelling.
            if (moment := datetime.fromisoformat(cell)).year in YEARS:
                return moment
        if re.fullmatch(r"\d{6}", cell):
            raise InputError(f"“{cell}” could be several dates. Write it like 2027-03-25.")
        day_first = not _YEAR_FIRST.match(cell)
        if (parts := _DAY_AND_MONTH.match(cell)) and int(parts[1]) != int(parts[2]):
            if (order := _order_shown(cell) or self._order) is None:
                raise InputError(
                    f"“{cell}” could be day first or month first. Say which, or write it like "
                    "2027-03-25."
                )
            day_first = order is DateOrder.DAY_FIRST
        try:
            first, second = (
                parser.parse(cell, default=default, dayfirst=day_first, tzinfos=_named_zone)
                for default in _DEFAULTS
            )
            first.utcoffset()  # Raises for an offset of a day or more.
        except (ValueError, ArithmeticError):
            first, second = _DEFAULTS
        if first != second or first.year not in YEARS:
            raise InputError(f"“{cell[:40]}” is not a whole date. Write it like 2027-03-25.")
        return first


def day_of_year(typed: str) -> str:
    """As MM-DD. Any year is dropped: spreadsheets add one to “31 Oct” by themselves."""
    spelt = _spelt_out(typed)
    if numbers := _YEARLY.match(typed):
        first, second = int(numbers[1]), int(numbers[2])
        if first != second and max(first, second) <= 12:
            raise ValueError(f"“{typed}” could be day first or month first. Write it like 1 Oct.")
        spelt = f"2000-{min(first, second)}-{max(first, second)}"
    try:
        found = {f"{parser.parse(spelt, default=each, ignoretz=True):%m-%d}" for each in _DEFAULTS}
    except (ValueError, ArithmeticError):
        found = set()
    if len(found) != 1:
        raise ValueError(f"“{typed}” is not a day of the year. Write it like 31 Oct.")
    return found.pop()


def _spelt_out(cell: str) -> str:
    """A date that was saved as a number, in ISO 8601."""
    if _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(cell), UTC).isoformat()
    if (serial := _SERIAL.fullmatch(cell)) is None:
        return cell
    days = float(serial[1] + (serial[2] or "").replace(",", "."))
    moment = _SERIAL_START + timedelta(seconds=round(days * 86400))
    return f"{moment.date()}{serial[3]}" if serial[3] else moment.isoformat()


def _named_zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise InputError(f"The time zone “{name}” is ambiguous. Give an offset, like +05:45.")
    return offset_s


def _order_shown(cell: str) -> DateOrder | None:
    if parts := _DAY_AND_MONTH.match(cell):
        first, second = int(parts[1]), int(parts[2])
        if first > 12 >= second:
            return DateOrder.DAY_FIRST
        if second > 12 >= first:
            return DateOrder.MONTH_FIRST
    return None
