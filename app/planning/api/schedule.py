from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import Viewer
from app.conditions.schemas import StringOut
from app.core import clock
from app.core.paging import Listing
from app.planning import service
from app.planning.schemas import ScheduleQuery

router = APIRouter(tags=["Planning"])


@router.get("/schedule")
def get_schedule(caller: Viewer, query: Annotated[ScheduleQuery, Query()]) -> Listing[StringOut]:
    """Strings due within `days` that are on no open work order, worst first."""
    with caller.read() as db:
        by = clock.today(caller.zone) + timedelta(days=query.days)
        return service.schedule(db, by, query).listing(StringOut.of)
