"""Every list that can be saved as a file. Each takes its list's filters, and gives every page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.alarms import service as alarms
from app.alarms.models import Alarm
from app.alarms.schemas import AlarmOut, AlarmQuery
from app.assessments.schemas import RecordingOut
from app.assets import register, register_export
from app.assets.models import Flashover, String, Wash
from app.assets.register_export import RegisterFormat
from app.conditions import queries as conditions
from app.conditions.schemas import StringOut, StringQuery
from app.core import clock, long_jobs, preferences
from app.core.errors import ConflictError, NotFoundError
from app.core.exports import Cell, TableFormat, write_table
from app.core.fields import Input, Name, validate
from app.core.jobs import Job
from app.core.orm import Base
from app.core.paging import Listing
from app.core.site import Site
from app.findings import service as findings
from app.findings.models import Finding
from app.findings.schemas import FindingOut, FindingQuery
from app.flashovers import queries as flashovers
from app.planning import plans, service
from app.planning import queries as planning
from app.planning.models import PlanItem, PlanSurvey
from app.planning.schemas import ItemQuery, PlanItemOut, ScheduleQuery, SurveyOut, SurveyQuery
from app.recordings.models import Recording
from app.reports import lists, maintenance_export
from app.reports.maintenance_export import MaintenanceFilter, Preset
from app.swabs import service as swabs
from app.swabs.models import Swab
from app.swabs.schemas import SwabOut, SwabQuery
from app.work_orders import queries as orders
from app.work_orders.models import OrderItem, WorkOrder
from app.work_orders.schemas import OrderQuery
from ml.reading.contents import Progress

JOB = "export_list"
REGISTER = "register"
QUICK_ROWS = 1500
"""A list no longer than this is written while its reader waits."""


@dataclass(frozen=True)
class ExportTable:
    name: str
    header: Sequence[str]
    rows: Iterator[Sequence[Cell]]


@dataclass(frozen=True)
class Export:
    filters: type[BaseModel]
    source: type[Base]
    """It has a row for each that can be exported, which is enough to show progress."""
    read: Callable[[Site, Any], ExportTable]


class MaintenanceQuery(MaintenanceFilter, OrderQuery):
    preset: Preset | None = None


class RegisterQuery(Input):
    line: Name | None = None


def _listed(
    name: str,
    model: type[BaseModel],
    find: Callable[[Session, Any], Listing[Any]],
    site: Site,
    query: Any,
) -> ExportTable:
    columns, items = lists.columns(model), lists.every(site, query, find)
    rows = ([lists.cell(item, path) for path in columns.values()] for item in items)
    return ExportTable(name, list(columns), rows)


def _strings(db: Session, page: StringQuery) -> Listing[StringOut]:
    return conditions.search(db, page).listing(StringOut.of)


def _schedule(db: Session, page: ScheduleQuery) -> Listing[StringOut]:
    by = clock.today(preferences.site_zone(db)) + timedelta(days=page.days)
    return service.schedule(db, by, page).listing(StringOut.of)


def _alarms(db: Session, page: AlarmQuery) -> Listing[AlarmOut]:
    return alarms.search(db, page).listing(AlarmOut.of)


def _swabs(db: Session, page: SwabQuery) -> Listing[SwabOut]:
    return swabs.search(db, page).listing(lambda swab: swab)


def _findings(db: Session, page: FindingQuery) -> Listing[FindingOut]:
    return findings.search(db, page).listing(FindingOut.of)


def _orders(db: Session, page: OrderQuery) -> Listing[lists.OrderRow]:
    return orders.search(db, page).listing(lists.order_row)


def _latest_plan_id(site: Site) -> int:
    with site.read() as db:
        if (plan := plans.latest(db)) is None:
            raise ConflictError("There is no plan yet. Make one first.")
        return plan.id


def _plan(site: Site, query: ItemQuery) -> ExportTable:
    plan_id = _latest_plan_id(site)

    def find(db: Session, page: ItemQuery) -> Listing[PlanItemOut]:
        return planning.items(db, plans.solved(db, plan_id), page).listing(PlanItemOut.of)

    return _listed("plan", PlanItemOut, find, site, query)


def _surveys(site: Site, query: SurveyQuery) -> ExportTable:
    plan_id = _latest_plan_id(site)

    def find(db: Session, page: SurveyQuery) -> Listing[SurveyOut]:
        return planning.surveys(db, plans.solved(db, plan_id), page).listing(SurveyOut.of)

    return _listed("surveys", SurveyOut, find, site, query)


def _maintenance(site: Site, query: MaintenanceQuery) -> ExportTable:
    with site.read() as db:
        layout = maintenance_export.layout_of(db, query.preset)
    query = query.model_copy(update=dict(query.orders()))
    if not layout.columns:
        raise ConflictError("No columns are saved. Save a layout, or choose a preset.")

    def find(db: Session, page: MaintenanceQuery) -> Listing[list[list[str]]]:
        return orders.search(db, page).listing(lambda o: list(maintenance_export.rows(layout, o)))

    rows = (row for order in lists.every(site, query, find) for row in order)
    headings = [column.heading for column in layout.columns]
    return ExportTable(f"work-orders-{query.preset or 'import'}", headings, rows)


def _register(site: Site, query: RegisterQuery) -> ExportTable:
    with site.read() as db:
        lines = [register.find_line(db, query.line)] if query.line else register.lines(db)

    def on_line(line_id: int) -> Sequence[Sequence[Cell]]:
        with site.read() as db:
            return register_export.rows(db, line_id)

    rows = (row for line in lines for row in on_line(line.id))
    return ExportTable(REGISTER, register_export.HEADER, rows)


EXPORTS = {
    name: Export(filters, source, partial(_listed, name, model, find))
    for name, filters, source, model, find in (
        ("strings", StringQuery, String, StringOut, _strings),
        ("schedule", ScheduleQuery, String, StringOut, _schedule),
        ("recordings", lists.RecordingsQuery, Recording, RecordingOut, lists.recordings),
        ("alarms", AlarmQuery, Alarm, AlarmOut, _alarms),
        ("swabs", SwabQuery, Swab, SwabOut, _swabs),
        ("findings", FindingQuery, Finding, FindingOut, _findings),
        ("flashovers", flashovers.FlashoverQuery, Flashover, lists.FlashoverRow, lists.flashovers),
        ("washes", lists.DatedQuery, Wash, lists.WashRow, lists.washes),
        ("work-orders", OrderQuery, WorkOrder, lists.OrderRow, _orders),
    )
} | {
    "plan": Export(ItemQuery, PlanItem, _plan),
    "surveys": Export(SurveyQuery, PlanSurvey, _surveys),
    "maintenance": Export(MaintenanceQuery, OrderItem, _maintenance),
    REGISTER: Export(RegisterQuery, String, _register),
}


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes


def read(site: Site, name: str, form: RegisterFormat, filters: Mapping[str, str]) -> ExportTable:
    """Its rows are fetched only as they are taken."""
    is_table = form in (RegisterFormat.CSV, RegisterFormat.XLSX)
    if name not in EXPORTS or not (is_table or name == REGISTER):
        raise NotFoundError(f"Export one of these as csv or xlsx: {', '.join(EXPORTS)}.")
    return EXPORTS[name].read(site, validate(EXPORTS[name].filters, filters))


def write(site: Site, table: ExportTable, form: RegisterFormat) -> File:
    with site.read() as db:
        zone = preferences.site_zone(db)
    if table.name == REGISTER:
        data = register_export.write(table.rows, form, zone)
    else:
        data = write_table(table.header, table.rows, TableFormat(form), zone)
    return File(f"{table.name}.{form}", register_export.MEDIA_TYPES[form], data)


def write_if_short(site: Site, table: ExportTable, form: RegisterFormat) -> File | None:
    first = list(islice(table.rows, QUICK_ROWS + 1))
    return None if len(first) > QUICK_ROWS else write(site, replace(table, rows=iter(first)), form)


def start(db: Session, name: str, form: RegisterFormat, filters: Mapping[str, str]) -> Job:
    return long_jobs.start(db, JOB, {"name": name, "form": form, "filters": dict(filters)})


def write_for(site: Site, job: Job, progress: Progress) -> File:
    name, form = job.payload["name"], RegisterFormat(job.payload["form"])
    table = read(site, name, form, job.payload["filters"])
    with site.read() as db:
        most = db.scalar(sa.select(sa.func.count()).select_from(EXPORTS[name].source)) or 1

    def watched() -> Iterator[Sequence[Cell]]:
        for done, row in enumerate(table.rows):
            if done % 500 == 0:
                progress(min(done / most, 1))
            yield row

    return write(site, replace(table, rows=watched()), form)
