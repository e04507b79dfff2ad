"""Dates in a table's column, in whatever spelling a spreadsheet gave them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo

from dateutil import parser

from app.core.fields import YEARS
from ml.errors import InputError
from ml.options import DateOrder

_YEAR_FIRST = re.compile(r"\d{4}")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})[ ./-]+(\d{1,2})[ ./-]+\d{2,4}")
# Parsing against two defaults shows whether the text left a part of the date out.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class DateColumn:
    """One unmistakable date, such as 25/03/2027, settles the order for its whole column."""

    def __init__(self, cells: Iterable[str], zone: tzinfo, order: DateOrder | None = None):
        shown = {found for cell in set(cells) if (found := _order_shown(cell))}
        self._order = order or (shown.pop() if len(shown) == 1 else None)
        self._zone = zone
        self._parsed: dict[str, datetime] = {}

    def parse(self, cell: str) -> datetime:
        """With no time it is the start of the day, and with no offset it is in the site's zone."""
        if cell not in self._parsed:
            moment = self._read(cell)
            self._parsed[cell] = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        return self._parsed[cell]

    def _read(self, cell: str) -> datetime:
        with suppress(ValueError):  # Fifty times quicker, for the commonest spelling.
            if (moment := datetime.fromisoformat(cell)).year in YEARS:
                return moment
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
