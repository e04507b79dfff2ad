from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query

from app.accounts.access import Crew, Planner, Viewer
from app.assets import washes
from app.assets.models import Wash
from app.assets.schemas import WashIn, WashOut
from app.core.fields import Moment, RowId, Why
from app.core.paging import Listing, Paging, page_of

router = APIRouter(tags=["Washes"])


class WashQuery(Paging):
    string_id: RowId | None = None
    since: Moment | None = None
    voided: bool | None = None


@router.get("/washes")
def list_washes(caller: Viewer, query: Annotated[WashQuery, Query()]) -> Listing[WashOut]:
    """The last recorded first."""
    found = sa.select(Wash).filter_by(**query.model_dump(include={"string_id"}, exclude_none=True))
    if query.since:
        found = found.where(Wash.washed_at >= query.since)
    if query.voided is not None:
        found = found.where(Wash.voided_at.is_not(None) == query.voided)
    with caller.read() as db:
        return page_of(db, found, [Wash.id], query, descending=True).listing(WashOut.model_validate)


@router.post("/strings/{string_id}/washes", status_code=201)
def record_wash(caller: Crew, string_id: RowId, typed: WashIn) -> WashOut:
    with caller.write() as db:
        wash = washes.record(db, string_id, typed)
        return WashOut.model_validate(wash)


@router.post("/washes/{wash_id}/void")
def void_wash(caller: Planner, wash_id: RowId, typed: Why) -> WashOut:
    with caller.write() as db:
        wash = washes.void(db, wash_id, typed.why)
        return WashOut.model_validate(wash)


@router.post("/washes/{wash_id}/restore")
def restore_wash(caller: Planner, wash_id: RowId, typed: Why) -> WashOut:
    """Bring back a wash that was voided by mistake."""
    with caller.write() as db:
        return WashOut.model_validate(washes.restore(db, wash_id, typed.why))
