"""Each takes the filters of its list, and gives every page of it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.accounts.access import Planner, Viewer
from app.assets.register_export import RegisterFormat
from app.core import preferences
from app.core.exports import MEDIA_TYPES, TableFormat
from app.core.fields import Output
from app.core.web import downloads
from app.operations.schemas import JobOut
from app.reports import exports, maintenance_export
from app.reports.exports import EXPORTS
from app.reports.maintenance_export import ExportLayout

router = APIRouter(prefix="/exports", tags=["Exports"])
GIVES_TABLE = downloads.answers_with(*MEDIA_TYPES.values())


def _add_download(name: str) -> None:
    """A route for each list, so that the specification has its filters."""

    def download(caller: Viewer, form: TableFormat, query: Any) -> Response:
        """The file, however long it takes. POST to the same address to have a job make it."""
        table = EXPORTS[name].read(caller.site, query)
        file = exports.write(caller.site, table, RegisterFormat(form))
        return downloads.download(file.data, file.name, file.media_type)

    download.__annotations__["query"] = Annotated[EXPORTS[name].filters, Query()]
    download.__name__ = f"export_{name.replace('-', '_')}"
    router.get(f"/{name}.{{form}}", **GIVES_TABLE)(download)


for listed in sorted(EXPORTS.keys() - {exports.REGISTER}):
    _add_download(listed)


@router.post("/{name}.{form}", status_code=202)
def start_export(caller: Viewer, name: str, form: RegisterFormat) -> JobOut:
    """Takes the filters of the GET, or the name `register`. Fetch `/jobs/{id}/file` once done."""
    filters = caller.request.query_params
    exports.read(caller.site, name, form, filters)
    with caller.write() as db:
        return JobOut.model_validate(exports.start(db, name, form, filters))


class MaintenanceWarnings(Output):
    warnings: list[str]


@router.get("/maintenance-warnings")
def check_maintenance_export(
    caller: Viewer, query: Annotated[exports.MaintenanceQuery, Query()]
) -> MaintenanceWarnings:
    """What would be blank or repeated in the maintenance export with these filters."""
    with caller.read() as db:
        layout = maintenance_export.layout_of(db, query.preset)
        return MaintenanceWarnings(warnings=maintenance_export.warnings(db, layout, query))


@router.get("/maintenance-layout")
def get_layout(caller: Viewer) -> ExportLayout:
    with caller.read() as db:
        return preferences.load(db, ExportLayout)


@router.put("/maintenance-layout")
def set_layout(caller: Planner, typed: ExportLayout) -> ExportLayout:
    """A site or notification type that is left out stays."""
    with caller.write() as db:
        kept = {"maximo_site_id", "sap_notification_type"} - typed.model_fields_set
        saved = preferences.load_to_change(db, ExportLayout)
        preferences.store(db, typed := typed.model_copy(update=saved.model_dump(include=kept)))
    return typed
