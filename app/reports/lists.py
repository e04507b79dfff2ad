"""Any list of the API as rows of a table, with the same names for its columns."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import TypeVar, get_args, get_origin

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.assessments import service as assessments
from app.assessments.schemas import RecordingOut
from app.assets.models import Flashover, FlashoverCause, Reclose, String, Wash
from app.core import clock, preferences
from app.core.errors import TooLargeError
from app.core.exports import Cell
from app.core.fields import Day, Output, RowId
from app.core.paging import Listing, Paging, page_of
from app.core.site import Site
from app.flashovers import queries as trips
from app.recordings.models import CONFIRMED, Recording, State
from app.work_orders.models import CleaningMethod, ItemOutcome, OrderState, WorkOrder
from ml.planning.methods import WashMethod

MAX_ROWS = 250_000
PAGE_ROWS = 2000

Item = TypeVar("Item")
Query = TypeVar("Query", bound=Paging)
Path = tuple[str, ...]


def every(
    site: Site, query: Query, find: Callable[[Session, Query], Listing[Item]]
) -> Iterator[Item]:
    """Each page is a read of its own, so that a long export keeps no writer waiting."""
    cursor = None
    while True:
        with site.read() as db:
            page = find(db, query.model_copy(update={"limit": PAGE_ROWS, "cursor": cursor}))
        yield from page.items
        if (cursor := page.next) is None:
            return


def columns(model: type[BaseModel]) -> dict[str, Path]:
    """A nested model's fields become columns too, prefixed where a name is taken."""
    found: dict[str, Path] = {}
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        nested = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
        if any(get_origin(kind) is dict for kind in kinds):
            continue
        if nested is None:
            found[name] = (name,)
        elif get_origin(field.annotation) is not list:
            for inner, path in columns(nested).items():
                found[f"{name}_{inner}" if inner in model.model_fields else inner] = (name, *path)
    return found


def cell(item: object, path: Path) -> Cell:
    for name in path:
        item = getattr(item, name, None)
    if isinstance(item, list):
        return ", ".join(map(str, item))
    return item if item is None or isinstance(item, str | int | float | date) else str(item)


class DatedQuery(Paging):
    string_id: RowId | None = None
    first_day: Day | None = None
    last_day: Day | None = None


def _narrowed(
    db: Session, found: sa.Select[Item], at: sa.SQLColumnExpression[datetime], query: DatedQuery
) -> sa.Select[Item]:
    zone = preferences.site_zone(db)
    filters = query.model_dump(
        exclude={"limit", "cursor", "first_day", "last_day"}, exclude_none=True
    )
    found = found.filter_by(**filters)
    if query.first_day:
        found = found.where(at >= clock.start_of(query.first_day, zone))
    if query.last_day:
        found = found.where(at <= datetime.combine(query.last_day, datetime.max.time(), zone))
    return found


def _exportable(db: Session, found: sa.Select[Item], query: Paging) -> sa.Select[Item]:
    if query.cursor is None:
        count = db.execute(sa.select(sa.func.count()).select_from(found.subquery())).scalar_one()
        if count > MAX_ROWS:
            raise TooLargeError(
                f"That is {count:,} rows, and an export holds {MAX_ROWS:,}. "
                "Narrow it with first_day and last_day."
            )
    return found


class RecordingsQuery(DatedQuery):
    flight_id: RowId | None = None
    state: State | None = None


def matching_recordings(db: Session, query: RecordingsQuery) -> sa.Select[Recording]:
    at = sa.func.coalesce(Recording.captured_at, Recording.created_at)
    return _narrowed(db, sa.select(Recording).where(CONFIRMED), at, query)


def recordings(db: Session, query: RecordingsQuery) -> Listing[RecordingOut]:
    found = _exportable(db, matching_recordings(db, query), query)
    page = page_of(db, found, [Recording.id], query, descending=True)
    results = assessments.current(db, page.items)
    return page.listing(lambda each: RecordingOut.of(each, results.get(each.id)))


class WashRow(Output):
    id: int
    line: str
    tower: str
    string: str
    string_id: int
    washed_at: datetime
    note: str | None
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


def washes(db: Session, query: DatedQuery) -> Listing[WashRow]:
    found = _exportable(db, _narrowed(db, sa.select(Wash), Wash.washed_at, query), query)
    page = page_of(db, found, [Wash.id], query, descending=True)
    washed = sa.select(String).where(String.id.in_({wash.string_id for wash in page.items}))
    names = {
        each.id: {"line": each.tower.line.name, "tower": each.tower.name, "string": each.name}
        for each in db.scalars(washed)
    }
    return page.listing(lambda wash: WashRow.model_validate(vars(wash) | names[wash.string_id]))


class OrderRow(Output):
    number: str
    state: OrderState
    planned_on: date
    crew: str
    method: WashMethod | None
    lines: list[str]
    towers: int
    strings: int
    washed: int
    skipped: int
    external_ref: str | None
    permit: str | None
    reclose_block: str | None
    notes: str | None
    closed_at: datetime | None
    closed_by: str | None
    closing_note: str | None
    cleaning_method: CleaningMethod | None
    resistivity_ohm_cm: float | None


def order_row(order: WorkOrder) -> OrderRow:
    towers = dict.fromkeys(item.string.tower for item in order.items)
    worked_out = {
        "number": order.number,
        "lines": list(dict.fromkeys(tower.line.name for tower in towers)),
        "towers": len(towers),
        "strings": len(order.items),
        "washed": order.count(ItemOutcome.WASHED),
        "skipped": order.count(ItemOutcome.SKIPPED),
    }
    return OrderRow.model_validate(vars(order) | worked_out)


class FlashoverRow(Output):
    """Headed as the import takes it."""

    id: int
    line: str
    tower: str | None
    string: str | None
    distance_km: float | None
    nearest_tower: str | None
    occurred_at: datetime
    cause: FlashoverCause
    reclose: Reclose | None
    outage_minutes: float | None
    note: str | None
    created_by: str
    void_reason: str | None


def flashovers(db: Session, query: trips.FlashoverQuery) -> Listing[FlashoverRow]:
    def row(each: Flashover) -> FlashoverRow:
        tower = each.tower and each.tower.name
        names = {
            "line": each.line.name,
            "tower": None if each.by_distance else tower,
            "nearest_tower": tower if each.by_distance else None,
            "string": each.string and each.string.name,
        }
        return FlashoverRow.model_validate(vars(each) | names)

    return trips.search(db, query).listing(row)
