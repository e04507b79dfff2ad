from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query

from app.accounts.access import Planner, Viewer
from app.core.fields import RowId, Why
from app.core.paging import Listing, Paging, page_of
from app.importers import IMPORTERS
from app.imports import service
from app.imports.models import Import
from app.imports.schemas import ImportOut

router = APIRouter(prefix="/imports", tags=["Imports"])


@router.get("")
def list_imports(caller: Viewer, paging: Annotated[Paging, Query()]) -> Listing[ImportOut]:
    """Registers, calendars, past washes and flashovers, swabs and weather, the newest first."""
    with caller.read() as db:
        page = page_of(db, sa.select(Import), [Import.id], paging, descending=True)
        return page.listing(ImportOut.model_validate)


@router.post("/{import_id}/undo")
def undo_import(caller: Planner, import_id: RowId, typed: Why) -> ImportOut:
    """Take back all that an import did, except what has been changed or used since."""
    with caller.write() as db:
        return ImportOut.model_validate(service.undo(db, IMPORTERS, import_id, typed.why))
