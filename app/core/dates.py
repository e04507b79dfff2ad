"""A table's dates as moments at the site."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo

from dateutil import parser

from app.core.errors import FieldError
from app.core.fields import is_future, plausible
from ml.errors import InputError
from ml.reading.options import DateOrder
from ml.reading.text import narrow
from ml.tables.dates import DEFAULTS, orders_shown, read_date, spelt_out

_YEARLY = re.compile(r"(\d{1,2})[ ./-]+(\d{1,2})(?:\D|$)")


class DateColumn:
    """`order` is for a column whose own dates do not show it."""

    def __init__(self, cells: Iterable[str], zone: tzinfo, order: DateOrder | None = None):
        shown = orders_shown(map(narrow, set(cells)))
        self._order = shown.pop() if len(shown) == 1 else order
        self._zone = zone

    def parse(self, cell: str, field: str) -> datetime:
        """With no time it is the start of the day, and with no offset it is in the site's zone."""
        try:
            plausible(moment := read_date(cell, self._order))
        except (InputError, ValueError) as error:
            raise FieldError(field, str(error)) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def parse_past(self, cell: str, field: str) -> datetime:
        if is_future(moment := self.parse(cell, field)):
            raise FieldError(field, f"“{cell}” is in the future. Check the date.")
        return moment


def day_of_year(typed: str) -> str:
    """As MM-DD. Any year is dropped: spreadsheets add one to “31 Oct” by themselves."""
    spelt = spelt_out(typed)
    if numbers := _YEARLY.match(typed):
        first, second = int(numbers[1]), int(numbers[2])
        if first != second and max(first, second) <= 12:
            raise ValueError(f"“{typed}” could be day first or month first. Write it like 1 Oct.")
        spelt = f"2000-{min(first, second)}-{max(first, second)}"
    try:
        found = {f"{parser.parse(spelt, default=each, ignoretz=True):%m-%d}" for each in DEFAULTS}
    except (ValueError, ArithmeticError):
        found = set()
    if len(found) != 1:
        raise ValueError(f"“{typed}” is not a day of the year. Write it like 31 Oct.")
    return found.pop()
