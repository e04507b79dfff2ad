from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.accounts.access import Caller, Planner, Viewer
from app.assets import register, register_export, register_files, register_import
from app.assets.register_export import MEDIA_TYPES, RegisterFormat
from app.assets.schemas import ImportSummary, RegisterOptions
from app.core import long_jobs
from app.core.fields import Name
from app.core.web import bodies, downloads
from app.imports import web as imports
from app.operations.schemas import JobOut

router = APIRouter(tags=["Register"])


@router.post("/assets/import", **bodies.TAKES_FILE)
async def import_assets(
    caller: Planner, request: Request, query: Annotated[RegisterOptions, Query()]
) -> ImportSummary:
    """Import a table or a map of towers, all or nothing. What is there is updated."""
    return await imports.receive(caller, request, register_import.IMPORTER, query)


def _start_import(caller: Caller, data: bytes, query: RegisterOptions) -> JobOut:
    folder = long_jobs.keep(caller.site.storage, data)
    with caller.write() as db:
        payload = {"query": query.model_dump(mode="json", exclude_unset=True)}
        return JobOut.model_validate(long_jobs.start(db, register_import.JOB, payload, folder))


@router.post("/assets/import-jobs", status_code=202, **bodies.TAKES_FILE)
async def start_import(
    caller: Planner, request: Request, query: Annotated[RegisterOptions, Query()]
) -> JobOut:
    """The same import as a job. Its `result` is the summary or, if it failed, the problem."""
    data = await bodies.receive_bytes(request, register_files.MAX_BYTES)
    return await run_in_threadpool(_start_import, caller, data, query)


@router.get("/assets/export", **downloads.answers_with(*MEDIA_TYPES.values()))
def export_assets(
    caller: Viewer,
    form: Annotated[RegisterFormat, Query(alias="format")] = RegisterFormat.CSV,
    line: Annotated[Name | None, Query()] = None,
) -> Response:
    """The register, or one line of it, as a file that imports again unchanged."""
    with caller.read() as db:
        rows = register_export.rows(db, register.find_line(db, line).id if line else None)
    return downloads.download(
        register_export.write(rows, form, caller.zone), f"register.{form}", MEDIA_TYPES[form]
    )
