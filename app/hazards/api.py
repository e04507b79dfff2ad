from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import Field

from app.accounts.access import Planner, Viewer
from app.assets.models import FlashoverCause
from app.core.fields import Output, RowId, Why
from app.core.paging import Listing, Paging, page_of
from app.hazards import service
from app.hazards.models import Hazard, HazardSource, HazardState
from ml.grading.assessment import HazardKind

router = APIRouter(prefix="/hazards", tags=["Alarms"])


class HazardQuery(Paging):
    string_id: RowId | None = None
    kind: HazardKind | None = None
    state: HazardState = HazardState.STANDING


class HazardOut(Output):
    id: int
    string_id: int
    kind: HazardKind
    at: datetime
    last_at: datetime = Field(description="A wash after this answers it.")
    peak_ma: float | None
    finding: str
    source: HazardSource
    recording_id: int | None
    flashover_id: int | None
    cause: FlashoverCause | None
    alarm_id: int | None
    state: HazardState


@router.get("")
def list_hazards(caller: Viewer, query: Annotated[HazardQuery, Query()]) -> Listing[HazardOut]:
    """Signs of danger from uploads, sensors and reports. Alarms and holds follow from them."""
    wanted = query.model_dump(include={"string_id", "kind", "state"}, exclude_none=True)
    with caller.read() as db:
        found = sa.select(Hazard).filter_by(**wanted)
        page = page_of(db, found, [Hazard.id], query, descending=True)
        return page.listing(HazardOut.model_validate)


@router.post("/{hazard_id}/void")
def void_hazard(caller: Planner, hazard_id: RowId, typed: Why) -> HazardOut:
    """Withdraw one that a faulty sensor pushed. Any other goes with its recording or report."""
    with caller.write() as db:
        return HazardOut.model_validate(service.void(db, hazard_id, typed.why))
