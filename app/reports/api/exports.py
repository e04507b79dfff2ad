"""Each takes the filters of its list, and gives every page of it."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.accounts.access import Caller, Planner, Viewer
from app.alarms import service as alarms
from app.alarms.schemas import AlarmOut, AlarmQuery
from app.conditions import queries as conditions
from app.conditions.schemas import StringOut, StringQuery
from app.core import clock, preferences
from app.core.errors import ConflictError
from app.core.exports import TableFormat
from app.core.paging import Listing
from app.core.web import downloads
from app.core.web.downloads import GIVES_TABLE
from app.grading import swabs
from app.grading.schemas import RecordingOut
from app.grading.swab_schemas import SwabOut, SwabQuery
from app.planning import plans, service
from app.planning import queries as planning
from app.planning.schemas import ItemQuery, PlanItemOut, ScheduleQuery, SurveyOut, SurveyQuery
from app.reports import lists, maintenance_export
from app.reports.maintenance_export import ExportLayout, Preset
from app.work_orders import queries as orders
from app.work_orders.schemas import OrderQuery

router = APIRouter(prefix="/exports", tags=["Exports"])


def _export(
    caller: Caller,
    name: str,
    form: TableFormat,
    model: type[BaseModel],
    query: lists.Query,
    find: Callable[[Session, lists.Query], Listing[lists.Item]],
) -> Response:
    columns, items = lists.columns(model), lists.every(caller.site, query, find)
    rows = ([lists.cell(item, path) for path in columns.values()] for item in items)
    return downloads.table(name, list(columns), rows, form, caller.zone)


@router.get("/strings.{form}", **GIVES_TABLE)
def export_strings(
    caller: Viewer, form: TableFormat, query: Annotated[StringQuery, Query()]
) -> Response:
    def find(db: Session, page: StringQuery) -> Listing[StringOut]:
        return conditions.search(db, page).listing(StringOut.of)

    return _export(caller, "strings", form, StringOut, query, find)


@router.get("/schedule.{form}", **GIVES_TABLE)
def export_schedule(
    caller: Viewer, form: TableFormat, query: Annotated[ScheduleQuery, Query()]
) -> Response:
    def find(db: Session, page: ScheduleQuery) -> Listing[StringOut]:
        by = clock.today(caller.zone) + timedelta(days=page.days)
        return service.schedule(db, by, page).listing(StringOut.of)

    return _export(caller, "schedule", form, StringOut, query, find)


@router.get("/recordings.{form}", **GIVES_TABLE)
def export_recordings(
    caller: Viewer, form: TableFormat, query: Annotated[lists.RecordingsQuery, Query()]
) -> Response:
    return _export(caller, "recordings", form, RecordingOut, query, lists.recordings)


@router.get("/alarms.{form}", **GIVES_TABLE)
def export_alarms(
    caller: Viewer, form: TableFormat, query: Annotated[AlarmQuery, Query()]
) -> Response:
    def find(db: Session, page: AlarmQuery) -> Listing[AlarmOut]:
        return alarms.search(db, page).listing(AlarmOut.of)

    return _export(caller, "alarms", form, AlarmOut, query, find)


@router.get("/swabs.{form}", **GIVES_TABLE)
def export_swabs(
    caller: Viewer, form: TableFormat, query: Annotated[SwabQuery, Query()]
) -> Response:
    def find(db: Session, page: SwabQuery) -> Listing[SwabOut]:
        return swabs.search(db, page).listing(lambda swab: swab)

    return _export(caller, "swabs", form, SwabOut, query, find)


@router.get("/washes.{form}", **GIVES_TABLE)
def export_washes(
    caller: Viewer, form: TableFormat, query: Annotated[lists.DatedQuery, Query()]
) -> Response:
    return _export(caller, "washes", form, lists.WashRow, query, lists.washes)


@router.get("/work-orders.{form}", **GIVES_TABLE)
def export_orders(
    caller: Viewer, form: TableFormat, query: Annotated[OrderQuery, Query()]
) -> Response:
    def find(db: Session, page: OrderQuery) -> Listing[lists.OrderRow]:
        return orders.search(db, page).listing(lists.order_row)

    return _export(caller, "work-orders", form, lists.OrderRow, query, find)


def _latest_plan_id(caller: Caller) -> int:
    with caller.read() as db:
        if (plan := plans.latest(db)) is None:
            raise ConflictError("There is no plan yet. Make one first.")
        return plan.id


@router.get("/plan.{form}", **GIVES_TABLE)
def export_plan(
    caller: Viewer, form: TableFormat, query: Annotated[ItemQuery, Query()]
) -> Response:
    """The latest plan, a row per string."""
    plan_id = _latest_plan_id(caller)

    def find(db: Session, page: ItemQuery) -> Listing[PlanItemOut]:
        return planning.items(db, plans.solved(db, plan_id), page).listing(PlanItemOut.of)

    return _export(caller, "plan", form, PlanItemOut, query, find)


@router.get("/surveys.{form}", **GIVES_TABLE)
def export_surveys(
    caller: Viewer, form: TableFormat, query: Annotated[SurveyQuery, Query()]
) -> Response:
    """The latest plan's inspections and swabs."""
    plan_id = _latest_plan_id(caller)

    def find(db: Session, page: SurveyQuery) -> Listing[SurveyOut]:
        return planning.surveys(db, plans.solved(db, plan_id), page).listing(SurveyOut.of)

    return _export(caller, "surveys", form, SurveyOut, query, find)


class MaintenanceQuery(OrderQuery):
    preset: Preset | None = None


@router.get("/maintenance.{form}", **GIVES_TABLE)
def export_for_maintenance_system(
    caller: Viewer, form: TableFormat, query: Annotated[MaintenanceQuery, Query()]
) -> Response:
    """Work orders in a preset's columns, or else in the saved layout."""
    layout = maintenance_export.preset(query.preset) if query.preset else get_layout(caller)
    if not layout.columns:
        raise ConflictError("No columns are saved. Save a layout, or choose a preset.")

    def find(db: Session, page: MaintenanceQuery) -> Listing[list[list[str]]]:
        return orders.search(db, page).listing(lambda o: list(maintenance_export.rows(layout, o)))

    rows = (row for order in lists.every(caller.site, query, find) for row in order)
    headings = [column.heading for column in layout.columns]
    return downloads.table(
        f"work-orders-{query.preset or 'import'}", headings, rows, form, caller.zone
    )


@router.get("/maintenance-layout")
def get_layout(caller: Viewer) -> ExportLayout:
    with caller.read() as db:
        return preferences.load(db, ExportLayout)


@router.put("/maintenance-layout")
def set_layout(caller: Planner, typed: ExportLayout) -> ExportLayout:
    with caller.write() as db:
        preferences.store(db, typed)
    return typed
