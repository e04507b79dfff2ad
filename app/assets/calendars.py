"""Each line's washing calendar and criticality."""

from datetime import date
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import AfterValidator, Field, model_validator
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import CalendarKind, Line, String, Tower
from app.core import audit, changes
from app.core.dates import day_of_year
from app.core.errors import FieldError
from app.core.fields import AnyCase, Input, Name, Output, Typed, validate
from app.core.tables import Row, parse_rows, read_table
from ml.errors import InputError
from ml.forecast.rules import Criticality

MAX_BYTES = 5_000_000
ALIASES = {
    "line_name": "line",
    **dict.fromkeys(("wash_interval_days", "interval"), "interval_days"),
    **dict.fromkeys(("yearly_deadline", "wash_by"), "deadline"),
}


class CalendarIn(Input):
    """What is left out stays as it is."""

    criticality: Annotated[Criticality, AnyCase] | None = None
    calendar: Annotated[CalendarKind, AnyCase] | None = None
    interval_days: Annotated[int, Field(ge=1, le=36_500), Typed] | None = None
    deadline: Annotated[Name, AfterValidator(day_of_year)] | None = Field(
        default=None, description="Each year, like 31 Oct."
    )

    @property
    def kind(self) -> CalendarKind | None:
        if self.interval_days:
            return CalendarKind.INTERVAL
        return CalendarKind.DEADLINE if self.deadline else self.calendar

    @model_validator(mode="after")
    def names_one_calendar(self) -> Self:
        if (self.interval_days and self.deadline) or self.calendar not in (None, self.kind):
            raise ValueError("Give only one of an interval, a yearly deadline, usual and never.")
        if self.kind is CalendarKind.INTERVAL and not self.interval_days:
            raise ValueError("Give the interval in days.")
        if self.kind is CalendarKind.DEADLINE and not self.deadline:
            raise ValueError("Give the deadline, like 31 Oct.")
        return self


class CalendarOut(Output):
    line_id: int
    line: str
    criticality: Criticality
    calendar: CalendarKind
    interval_days: int | None
    deadline: str | None

    @classmethod
    def of(cls, line: Line) -> Self:
        day = date.fromisoformat(f"2000-{line.deadline}") if line.deadline else None
        return cls(
            line_id=line.id,
            line=line.name,
            criticality=line.criticality,
            calendar=line.calendar,
            interval_days=line.interval_days,
            deadline=f"{day.day} {day:%b}" if day else None,
        )


class CalendarsImported(Output):
    lines_updated: int
    lines_unchanged: int
    ignored_columns: list[str]


def save(db: Session, line: Line, typed: CalendarIn) -> bool:
    """True if anything changed."""
    wanted: dict[str, object] = {"criticality": typed.criticality or line.criticality}
    if typed.kind:
        wanted |= typed.model_dump(include={"interval_days", "deadline"}) | {"calendar": typed.kind}
    edits = {name: value for name, value in wanted.items() if getattr(line, name) != value}
    for name, value in edits.items():
        setattr(line, name, value)
    if edits:
        audit.record(db, "changed a line's calendar", f"line {line.id}", **edits)
        on_line = sa.select(String.id).join(String.tower).where(Tower.line_id == line.id)
        changes.mark(db, db.scalars(on_line))
    return bool(edits)


def read(data: bytes) -> list[Row]:
    rows = read_table(data, ["line"], ALIASES)
    if not any(name in row.cells for row in rows for name in CalendarIn.model_fields):
        raise InputError("No column is headed interval_days, deadline, calendar or criticality.")
    return rows


def import_rows(db: Session, rows: list[Row]) -> CalendarsImported:
    """All or nothing."""
    first_rows: dict[int, int] = {}

    def parse(row: Row) -> tuple[Line, CalendarIn]:
        cells = dict(row.cells)
        line = register.find_line(db, validate(_Named, cells).line)
        if (first := first_rows.setdefault(line.id, row.number)) != row.number:
            raise FieldError("line", f"{line.name} is also in row {first}.")
        if cells.get("interval_days", "").casefold() == CalendarKind.NEVER:
            cells["calendar"] = cells.pop("interval_days")
        return line, validate(CalendarIn, cells)

    changed = [line.id for line, typed in parse_rows(rows, parse) if save(db, line, typed)]
    ignored = {name for row in rows for name in row.cells} - {"line", *CalendarIn.model_fields}
    return CalendarsImported(
        lines_updated=len(changed),
        lines_unchanged=len(rows) - len(changed),
        ignored_columns=sorted(ignored),
    )


class _Named(Input):
    line: Name
