from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import Viewer
from app.conditions import queries
from app.conditions.schemas import StringOut, StringQuery
from app.core.fields import RowId
from app.core.paging import Listing

router = APIRouter(prefix="/strings", tags=["Strings"])


@router.get("")
def list_strings(caller: Viewer, query: Annotated[StringQuery, Query()]) -> Listing[StringOut]:
    """Strings in service, with their conditions."""
    with caller.read() as db:
        return queries.search(db, query).listing(StringOut.of)


@router.get("/{string_id}")
def get_string(caller: Viewer, string_id: RowId) -> StringOut:
    with caller.read() as db:
        return StringOut.of(queries.of_string(db, string_id))
