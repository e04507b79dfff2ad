"""The times of a weather table's rows, from one column or several."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from app.core.errors import FieldError
from app.core.tables import Row
from app.imports.matching import MatchedTable
from app.weather.columns import TIMES
from ml.errors import InputError
from ml.reading.text import narrow, parse_number

_UNSTATED = timezone(timedelta(0), "unstated")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*|\d{1,4}|\d\d? ?[ap]m|\d\d?[.,]\d+", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")
_HAS_CLOCK = re.compile(r"\d:\d|^\d{8}[T_ -]?\d\d|^\d{5}[.,]\d*[1-9]")


class RowTimes:
    def __init__(self, table: MatchedTable, zone: tzinfo | None) -> None:
        """`zone` gives way to a heading that says UTC, and to the cells' own offsets."""
        self._table = table
        self._days, self._clock = _time_fields(table)
        for name in {*TIMES} - {*self._days, *self._clock}:
            table.leave_out(name, "Another column gives the time.")
        is_utc = any(table.heading(name).unit == "UTC" for name in (*self._days, *self._clock))
        self._zone = UTC if is_utc else zone or _UNSTATED
        self._dates = table.dates(self._days[0], self._zone)
        self._most = max(map(_count, table.values(self._clock[0])), default=0) if self._clock else 0
        self._latest: dict[str | None, datetime] = {}
        self.is_daily = not self._clock and self._has_only_days()

    def _has_only_days(self) -> bool:
        cells = self._table.values(self._days[0])
        if len(cells) == 1:
            return not _HAS_CLOCK.search(cells[0])
        with suppress(FieldError):
            return all(self._dates.parse(cell, "time").time() == time.min for cell in cells)
        return len(self._days) > 1

    def in_order(self, rows: list[Row]) -> list[Row]:
        """Earliest first, for a file that runs backwards."""
        with suppress(FieldError):
            if self._written(rows[0]) > self._written(rows[-1]):
                return rows[::-1]
        return rows

    def of(self, row: Row, keeps_standard_time: bool) -> datetime:
        """In UTC. Call it for each row in order, to tell apart the hour that comes twice."""
        at, station = self._written(row), row.cells.get("station")
        if at.tzinfo is _UNSTATED:
            self._table.ask("time_zone", "The file's times have no offset. Give their time zone.")
        if self.is_daily:
            at += timedelta(days=1)  # As with an hour, the rain is that of the day which ends here.
        if keeps_standard_time and at.tzinfo is self._zone:
            standard = (at.utcoffset() or timedelta()) - (at.dst() or timedelta())
            at = at.replace(tzinfo=timezone(standard))
        first, second = at.astimezone(UTC), at.replace(fold=1).astimezone(UTC)
        if first > second and not self.is_daily:
            raise FieldError(
                "time",
                f"The clocks skipped {at:%H:%M} on this day in {self._zone}. If the logger keeps "
                "one time all year, choose a zone such as UTC or Etc/GMT-1.",
            )
        has_passed = station in self._latest and first <= self._latest[station]
        self._latest[station] = second if has_passed else first
        return self._latest[station]

    def _written(self, row: Row) -> datetime:
        for name in (*self._days, *self._clock):
            if name not in row.cells:
                raise FieldError(name, "This is needed.")
        day = "-".join(row.cells[name] for name in self._days)
        if not self._clock:
            return self._dates.parse(day, "time")
        clock = narrow(row.cells[self._clock[0]])
        if (count := _count(clock)) >= 0:
            if self._most > 24:  # 630 is half past six.
                minutes = count // 100 * 60 + count % 100
            else:  # A spreadsheet saves a time as a share of a day.
                minutes = count * (1440 if 0 < self._most < 1 else 60)
            minutes += _count(row.cells["minute"]) if "minute" in self._clock else 0
            seconds = round(minutes * 60)
            clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return self._dates.parse(f"{_MIDNIGHT.sub('', day)} {clock}", "time")


def _count(cell: str) -> float:
    """Below zero for anything but a number that could be a time of day."""
    try:
        number = -1 if ":" in cell else parse_number(cell.replace(",", "."))
    except InputError:
        return -1
    return number if number <= 2400 else -1


def _time_fields(table: MatchedTable) -> tuple[list[str], list[str]]:
    """Those that give the day, and those that give the time of day if it is apart."""
    times = [narrow(cell) for cell in table.values("time")[:50]]
    is_clock = 2 * sum(bool(_TIME_OF_DAY.fullmatch(cell)) for cell in times) > len(times)
    if times and not is_clock:
        days = ["time"]
    elif "date" in table.used:
        days = ["date"]
    elif {"year", "month", "day"} <= table.used.keys():
        days = ["year", "month", "day"]
    else:
        raise FieldError("date", "No column gives the day. Match one to it, or add one.")
    if any(_HAS_CLOCK.search(_MIDNIGHT.sub("", cell)) for cell in table.values(days[0])):
        return days, []
    if is_clock:
        return days, ["time"]
    return days, [name for name in ("hour", "minute") if {"hour", name} <= table.used.keys()]
