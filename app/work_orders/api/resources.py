"""Crews, outages, the rules and approvals of live washing, and other systems' statuses."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from app.accounts.access import Admin, Planner, Viewer
from app.core import preferences
from app.core.fields import RowId, Why
from app.core.paging import Listing
from app.core.web import bodies
from app.imports import web as imports
from app.imports.schemas import ImportOptions
from app.work_orders import crews, outages, safety, status_import
from app.work_orders.schemas import (
    ApprovalIn,
    ApprovalOut,
    CrewIn,
    CrewOut,
    LiveRules,
    OutageIn,
    OutageOut,
    OutageQuery,
    OutageTimes,
    WorkRules,
)
from app.work_orders.status_import import StatusesImported

router = APIRouter(tags=["Crews and outages"])


class FeedOut(BaseModel):
    url: str


@router.get("/crews")
def list_crews(caller: Viewer) -> Listing[CrewOut]:
    with caller.read() as db:
        return Listing(items=[CrewOut.model_validate(crew) for crew in crews.every(db)], next=None)


@router.post("/crews", status_code=201)
def add_crew(caller: Planner, typed: CrewIn) -> CrewOut:
    with caller.write() as db:
        return CrewOut.model_validate(crews.save(db, typed))


@router.put("/crews/{crew_id}")
def change_crew(caller: Planner, crew_id: RowId, typed: CrewIn) -> CrewOut:
    with caller.write() as db:
        return CrewOut.model_validate(crews.save(db, typed, crew_id))


@router.post("/crews/{crew_id}/feed", status_code=201)
def open_crew_feed(caller: Planner, crew_id: RowId) -> FeedOut:
    """A secret iCalendar address, shown only now. The crew's earlier address stops working."""
    with caller.write() as db:
        return FeedOut(
            url=crews.feed_url(str(caller.request.base_url), crews.open_feed(db, crew_id))
        )


@router.delete("/crews/{crew_id}/feed", status_code=204)
def close_crew_feed(caller: Planner, crew_id: RowId) -> None:
    with caller.write() as db:
        crews.close_feed(db, crew_id)


@router.get("/outages")
def list_outages(caller: Viewer, query: Annotated[OutageQuery, Query()]) -> Listing[OutageOut]:
    with caller.read() as db:
        return outages.search(db, query).listing(OutageOut.of)


@router.post("/outages", status_code=201)
def add_outage(caller: Planner, typed: OutageIn) -> OutageOut:
    with caller.write() as db:
        return OutageOut.of(outages.add(db, typed))


@router.put("/outages/{outage_id}")
def change_outage(caller: Planner, outage_id: RowId, typed: OutageTimes) -> OutageOut:
    with caller.write() as db:
        return OutageOut.of(outages.change(db, outage_id, typed))


@router.post("/outages/{outage_id}/cancel")
def cancel_outage(caller: Planner, outage_id: RowId, typed: Why) -> OutageOut:
    """Dead-wash orders that relied on it are flagged, not cancelled."""
    with caller.write() as db:
        return OutageOut.of(outages.cancel(db, outage_id, typed.why))


@router.post("/live-approvals", status_code=201)
def approve_live_washing(caller: Planner, typed: ApprovalIn) -> Listing[ApprovalOut]:
    """Records an engineer's approval. It lasts 30 days, or until new evidence or a wash."""
    with caller.write() as db:
        given = safety.approve_live(db, typed)
        return Listing(items=[ApprovalOut.model_validate(each) for each in given], next=None)


@router.get("/work-rules")
def get_work_rules(caller: Viewer) -> WorkRules:
    with caller.read() as db:
        return preferences.load(db, WorkRules)


@router.put("/work-rules")
def set_work_rules(caller: Admin, typed: WorkRules) -> WorkRules:
    with caller.write() as db:
        preferences.store(db, typed)
    return typed


@router.get("/live-rules")
def get_live_rules(caller: Viewer) -> LiveRules:
    with caller.read() as db:
        return preferences.load(db, LiveRules)


@router.put("/live-rules")
def set_live_rules(caller: Admin, typed: LiveRules) -> LiveRules:
    with caller.write() as db:
        preferences.store(db, typed)
    return typed


@router.post("/work-order-statuses/import", **bodies.TAKES_FILE)
async def import_statuses(
    caller: Planner, request: Request, query: Annotated[ImportOptions, Query()]
) -> StatusesImported:
    """Takes Maximo's or SAP's numbers and statuses from a table, by our number.

    An order cancelled there is cancelled here. No status marks a string washed.
    """
    return await imports.receive(caller, request, status_import.IMPORTER, query)
