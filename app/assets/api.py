from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.accounts.access import Caller, Crew, Planner, Viewer
from app.assets import register, register_export, register_files, washes
from app.assets.models import Tower
from app.assets.register_export import MEDIA_TYPES, RegisterFormat
from app.assets.register_import import import_register, preview_register
from app.assets.schemas import ImportSummary, RegisterOptions, TowerOut, WashIn, WashOut, Why
from app.conditions import service as conditions
from app.core.fields import FileName, Name, RowId
from app.core.paging import Listing, Paging, page_of
from app.core.web import bodies

router = APIRouter(tags=["Register"])


class ImportQuery(RegisterOptions):
    filename: FileName = "register"
    preview: bool = Field(default=False, description="Say what would change, and change nothing.")


def _import(caller: Caller, data: bytes, query: ImportQuery) -> ImportSummary:
    file = register_files.read_register(data, caller.zone, query)
    with caller.write() as db:
        if query.preview:
            return preview_register(db, file, query.filename)
        imported = import_register(db, file, query.filename)
        conditions.refresh(db, imported.changed_string_ids)
    return imported.summary


@router.post("/assets/import", **bodies.TAKES_FILE)
async def import_assets(
    caller: Planner, request: Request, query: Annotated[ImportQuery, Query()]
) -> ImportSummary:
    """Import CSV, XLSX, GeoJSON, KML or KMZ, all or nothing. What is there is updated."""
    data = await bodies.receive_bytes(request, register_files.MAX_BYTES)
    return await run_in_threadpool(_import, caller, data, query)


@router.get("/assets/export", **bodies.answers_with(*MEDIA_TYPES.values()))
def export_assets(
    caller: Viewer,
    form: Annotated[RegisterFormat, Query(alias="format")] = RegisterFormat.CSV,
    line: Annotated[Name | None, Query()] = None,
) -> Response:
    """The register, or one line of it, as a file that imports again unchanged."""
    with caller.read() as db:
        rows = register_export.rows(db, register.find_line(db, line).id if line else None)
    return Response(
        register_export.write(rows, form, caller.zone),
        media_type=MEDIA_TYPES[form],
        headers=bodies.download(f"register.{form}"),
    )


class TowerQuery(Paging):
    line: Name | None = None
    zone: Name | None = None
    external_ref: Name | None = None


@router.get("/towers")
def list_towers(caller: Viewer, query: Annotated[TowerQuery, Query()]) -> Listing[TowerOut]:
    with caller.read() as db:
        towers = register.towers(register.find_line(db, query.line).id if query.line else None)
        wanted = query.model_dump(include={"zone", "external_ref"}, exclude_none=True)
        page = page_of(db, towers.filter_by(**wanted), [Tower.line_id, Tower.name_key], query)
        return page.listing(TowerOut.model_validate)


@router.post("/strings/{string_id}/washes", status_code=201)
def record_wash(caller: Crew, string_id: RowId, typed: WashIn) -> WashOut:
    with caller.write() as db:
        wash = washes.record(db, string_id, typed)
        conditions.refresh(db, [string_id])
        return WashOut.model_validate(wash)


@router.post("/washes/{wash_id}/void")
def void_wash(caller: Planner, wash_id: RowId, typed: Why) -> WashOut:
    with caller.write() as db:
        wash = washes.void(db, wash_id, typed.why)
        conditions.refresh(db, [wash.string_id])
        return WashOut.model_validate(wash)
