"""The list of flashovers, and the rate at which lines trip."""

import math
from collections import Counter, defaultdict
from datetime import date, timedelta

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.assets import chainage
from app.assets.models import Flashover, FlashoverCause, Line
from app.core import clock, preferences
from app.core.errors import FieldError
from app.core.fields import Day, Input, Output, RowId
from app.core.paging import Page, Paging, page_of

YEAR_DAYS = 365.25


class FlashoverFilter(Input):
    line_id: RowId | None = None
    cause: FlashoverCause | None = None
    first_day: Day | None = None
    last_day: Day | None = None


class FlashoverQuery(FlashoverFilter, Paging):
    tower_id: RowId | None = None
    voided: bool = False


class TripRate(Output):
    cause: FlashoverCause | None = Field(description="Null for all causes.")
    trips: int
    per_100_km_year: float | None


class LineTripRates(Output):
    line_id: int
    line: str
    length_km: float | None = Field(description="Null unless all its towers have positions.")
    outage_minutes: float
    total: TripRate
    causes: list[TripRate]


class TripRates(Output):
    first_day: date
    last_day: date
    years: float
    lines: list[LineTripRates] = Field(description="Those that tripped, the highest rate first.")


def _matching(db: Session, wanted: FlashoverFilter) -> sa.Select[Flashover]:
    given = wanted.model_dump(include={"line_id", "tower_id", "cause"}, exclude_none=True)
    found, zone = sa.select(Flashover).filter_by(**given), preferences.site_zone(db)
    if wanted.first_day:
        found = found.where(Flashover.occurred_at >= clock.start_of(wanted.first_day, zone))
    if wanted.last_day:
        end = clock.start_of(wanted.last_day + timedelta(days=1), zone)
        found = found.where(Flashover.occurred_at < end)
    return found


def search(db: Session, query: FlashoverQuery) -> Page[Flashover]:
    """Newest first."""
    stands = Flashover.voided_at.is_(None)
    found = _matching(db, query).where(~stands if query.voided else stands)
    return page_of(db, found, [Flashover.occurred_at, Flashover.id], query, descending=True)


def _period(db: Session, wanted: FlashoverFilter) -> tuple[date, date]:
    """Unless told, the whole years that reach back to the site's earliest flashover."""
    zone = preferences.site_zone(db)
    last = min(wanted.last_day or date.max, clock.today(zone))
    if wanted.first_day:
        if wanted.first_day > last:
            raise FieldError("first_day", "This is after the last day, or in the future.")
        return wanted.first_day, last
    earliest = db.scalar(sa.select(sa.func.min(Flashover.occurred_at)).filter_by(voided_at=None))
    days = (last - earliest.astimezone(zone).date()).days if earliest else 0
    years = max(math.ceil((days + 1) / YEAR_DAYS), 1)
    return last - timedelta(days=int(years * YEAR_DAYS) - 1), last


def rates(db: Session, wanted: FlashoverFilter) -> TripRates:
    """Strings that flashed over at one moment on one line are one trip."""
    first, last = _period(db, wanted)
    years = ((last - first).days + 1) / YEAR_DAYS
    told = (Flashover.line_id, Flashover.occurred_at, Flashover.cause)
    rows = _matching(db, wanted).with_only_columns(*told, sa.func.max(Flashover.outage_minutes))
    minutes: dict[int, dict[object, float]] = defaultdict(dict)
    counts: dict[int, Counter[FlashoverCause]] = defaultdict(Counter)
    for line_id, at, cause, outage in db.execute(rows.filter_by(voided_at=None).group_by(*told)):
        minutes[line_id][at] = max(minutes[line_id].get(at, 0), outage or 0)
        counts[line_id][cause] += 1
    lengths_km = {key: max(km.values()) for key, km in chainage.of_lines(db, counts).items()}

    def rate(line: Line, cause: FlashoverCause | None, trips: int) -> TripRate:
        km = lengths_km.get(line.id)
        return TripRate(cause=cause, trips=trips, per_100_km_year=km and 100 * trips / km / years)

    lines = [
        LineTripRates(
            line_id=line.id,
            line=line.name,
            length_km=lengths_km.get(line.id),
            outage_minutes=sum(minutes[line.id].values()),
            total=rate(line, None, len(minutes[line.id])),
            causes=[rate(line, c, n) for c in FlashoverCause if (n := counts[line.id][c])],
        )
        for line in db.scalars(sa.select(Line).where(Line.id.in_(counts)).order_by(Line.name_key))
    ]
    lines.sort(key=lambda each: -(each.total.per_100_km_year or 0))
    return TripRates(first_day=first, last_day=last, years=years, lines=lines)
