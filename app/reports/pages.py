from fastapi import APIRouter, Request, Response

from app.accounts.access import Planner, Viewer, site_of
from app.assets.register_export import RegisterFormat
from app.core import preferences
from app.core.errors import NotFoundError
from app.core.fields import RowId, validate
from app.core.jobs import Job
from app.core.orm import fetch
from app.core.web import downloads
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.reports import crew_calendar, exports, maintenance_export, printing
from app.reports.maintenance_export import ExportLayout, MaintenanceFilter, Preset
from app.work_orders import crews, queries

router = APIRouter()


@router.get("/feeds/{secret}.ics")
def crew_feed(request: Request, secret: str) -> Response:
    """Calendar programs cannot sign in, so the address is the credential."""
    with site_of(request).read() as db:
        feed = crew_calendar.feed(db, crews.with_feed(db, secret), str(request.base_url))
    return Response(feed, media_type="text/calendar")


@router.get("/work-order-export")
def export_page(caller: Viewer) -> Response:
    wanted = validate(MaintenanceFilter, caller.request.query_params)
    with caller.read() as db:
        layouts = {name: maintenance_export.layout_of(db, name) for name in (None, *Preset)}
        return caller.render(
            "reports/maintenance.html",
            filters=wanted.model_dump(exclude_defaults=True),
            count=queries.count(db, wanted.orders()),
            layouts=layouts,
            warnings={n: maintenance_export.warnings(db, layouts[n], wanted) for n in layouts},
            fields=(*maintenance_export.EXACT, *maintenance_export.DESCRIPTIVE),
        )


@router.post("/work-order-export")
def save_layout(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(ExportLayout))
        return redirect("/work-order-export", "Columns saved.")
    return export_page(caller)


def _download(file: exports.File) -> Response:
    return downloads.download(file.data, file.name, file.media_type)


@router.get("/reports/{name}.pdf")
def print_document(caller: Viewer, name: str) -> Response:
    """A short document comes at once. A long one is left to a job."""
    filters, site_url = caller.request.query_params, str(caller.request.base_url)
    query = printing.query_of(name, filters)
    with caller.read() as db:
        is_short = printing.is_short(db, name, query)
    if is_short:
        draft = printing.drafted(caller.site, name, query, site_url)
        return _download(printing.typeset(caller.site, draft))
    with caller.write() as db:
        return redirect(f"/exports/jobs/{printing.start(db, name, filters, site_url).id}")


@router.get("/exports/{name}.{form}")
def export_list(caller: Viewer, name: str, form: RegisterFormat) -> Response:
    """A short list comes at once. A long one is left to a job."""
    filters = caller.request.query_params
    table = exports.read(caller.site, name, form, filters)
    if file := exports.write_if_short(caller.site, table, form):
        return _download(file)
    with caller.write() as db:
        return redirect(f"/exports/jobs/{exports.start(db, name, form, filters).id}")


@router.get("/exports/jobs/{job_id}")
def export_job_page(caller: Viewer, job_id: RowId) -> Response:
    with caller.read() as db:
        job = fetch(db, Job, job_id)
        if job.kind not in (exports.JOB, printing.JOB) or not caller.may_look_into(job):
            raise NotFoundError(f"Job {job_id} is not an export of yours.")
        return caller.render("reports/export.html", job=job)
