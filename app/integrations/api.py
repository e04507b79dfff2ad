from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import ViewerOrScada
from app.conditions import queries
from app.conditions.schemas import StringQuery
from app.core import clock
from app.core.paging import Listing, Paging
from app.integrations.points import Point, string_points

router = APIRouter(prefix="/scada", tags=["SCADA"])


@router.get("/points")
def list_points(caller: ViewerOrScada, paging: Annotated[Paging, Query()]) -> Listing[Point]:
    """Each string's grade, ESDD and days until due. `limit` counts strings."""
    with caller.read() as db:
        page = queries.search(db, StringQuery(**dict(paging)))
    now = clock.now()
    points = [point for each in page.items for point in string_points(each, now, caller.zone)]
    return Listing(items=points, next=page.next)
