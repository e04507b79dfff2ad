from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.accounts.access import Crew, Planner, Viewer
from app.calibration import advice
from app.calibration.advice import Suggestion
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Listing
from app.core.web import bodies
from app.imports import web as imports
from app.swabs import importing
from app.swabs import service as swabs
from app.swabs.models import Swab
from app.swabs.schemas import (
    Placing,
    SwabImportQuery,
    SwabImportSummary,
    SwabIn,
    SwabOut,
    SwabQuery,
)

router = APIRouter(tags=["Swabs"])


@router.get("/swabs")
def list_swabs(caller: Viewer, query: Annotated[SwabQuery, Query()]) -> Listing[SwabOut]:
    """Newest entry first, each with the recordings that it pairs with now."""
    with caller.read() as db:
        return swabs.search(db, query).listing(lambda swab: swab)


@router.get("/swabs/suggested")
def list_swabs_worth_taking(
    caller: Viewer, limit: Annotated[int, Query(ge=1, le=10_000)] = 50
) -> Listing[Suggestion]:
    """The strings whose swabs would teach the setups most, best first."""
    with caller.read() as db:
        return Listing(items=advice.swabs_worth_taking(db, limit), next=None)


@router.get("/swabs/{swab_id}")
def get_swab(caller: Viewer, swab_id: RowId) -> SwabOut:
    with caller.read() as db:
        return swabs.described(db, [fetch(db, Swab, swab_id)])[0]


@router.post("/strings/{string_id}/swabs", status_code=201)
def record_swab(caller: Crew, string_id: RowId, typed: SwabIn) -> SwabOut:
    """Sending the same swab again gives the first record."""
    with caller.write() as db:
        swab = swabs.record(db, string_id, typed)
    return get_swab(caller, swab.id)


@router.post("/swabs/{swab_id}/void")
def void_swab(caller: Planner, swab_id: RowId, typed: Why) -> SwabOut:
    """It stays on record. A calibration that needs it goes back to provisional at once."""
    with caller.write() as db:
        swabs.void(db, swab_id, typed.why)
    return get_swab(caller, swab_id)


@router.post("/swabs/{swab_id}/restore")
def restore_swab(caller: Planner, swab_id: RowId, typed: Why) -> SwabOut:
    """Bring back a swab that was voided by mistake."""
    with caller.write() as db:
        swabs.restore(db, swab_id, typed.why)
    return get_swab(caller, swab_id)


@router.put("/swabs/{swab_id}/placing")
def place_swab(caller: Planner, swab_id: RowId, typed: Placing) -> SwabOut:
    """Say whether a swab known only by its day came before that day's wash."""
    with caller.write() as db:
        swabs.place(db, swab_id, typed.before_wash)
    return get_swab(caller, swab_id)


@router.post("/swabs/import", **bodies.TAKES_FILE)
async def import_swabs(
    caller: Planner, request: Request, query: Annotated[SwabImportQuery, Query()]
) -> SwabImportSummary:
    """Import a CSV or XLSX table, all or nothing. Swabs that are already there are skipped."""
    return await imports.receive(caller, request, importing.IMPORTER, query)
