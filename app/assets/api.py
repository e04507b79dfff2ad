from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from app.accounts.access import Caller, Crew, Planner, Viewer
from app.assets import register, register_files, washes
from app.assets.models import Tower
from app.assets.register_import import import_register
from app.assets.schemas import ImportSummary, TowerOut, WashIn, WashOut, Why
from app.conditions import service as conditions
from app.core.fields import FileName, Input, Name, RowId
from app.core.paging import Listing, Paging, page_of
from app.core.web import bodies
from ml.options import DateOrder

router = APIRouter(tags=["Register"])


class ImportQuery(Input):
    filename: FileName = "register"
    date_order: DateOrder | None = None


def _import(caller: Caller, data: bytes, query: ImportQuery) -> ImportSummary:
    file = register_files.read_register(data, caller.zone, query.date_order)
    with caller.write() as db:
        imported = import_register(db, file, query.filename)
        conditions.refresh(db, imported.changed_string_ids)
    return imported.summary


@router.post("/assets/import", **bodies.TAKES_FILE)
async def import_assets(
    caller: Planner, request: Request, query: Annotated[ImportQuery, Query()]
) -> ImportSummary:
    """Import a register, all or nothing. Rows that are already there are updated."""
    data = await bodies.receive_bytes(request, register_files.MAX_BYTES)
    return await run_in_threadpool(_import, caller, data, query)


class TowerQuery(Paging):
    line: Name | None = None


@router.get("/towers")
def list_towers(caller: Viewer, query: Annotated[TowerQuery, Query()]) -> Listing[TowerOut]:
    with caller.read() as db:
        towers = register.towers(register.find_line(db, query.line).id if query.line else None)
        page = page_of(db, towers, [Tower.line_id, Tower.name_key], query)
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
