from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from app.accounts.access import Planner, Viewer
from app.core.fields import RowId, Why
from app.core.paging import Paging, page_of
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.importers import IMPORTERS
from app.imports import service
from app.imports.models import Import

router = APIRouter(prefix="/imports")


@router.get("")
def imports_page(caller: Viewer, paging: Annotated[Paging, Query()]) -> Response:
    with caller.read() as db:
        page = page_of(db, sa.select(Import), [Import.id], paging, descending=True)
        return caller.render("imports/list.html", page=page)


@router.post("/{import_id}/undo")
def undo_import(caller: Planner, import_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        undone = service.undo(db, IMPORTERS, import_id, form.parse(Why).why)
        return redirect("/imports", " ".join(["The import is undone.", *(undone.kept or [])]))
    return imports_page(caller, Paging())
