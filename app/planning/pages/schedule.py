from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.accounts.access import Planner, Viewer
from app.assessments import decisions
from app.core import clock
from app.core.paging import Paging
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.planning import service
from app.work_orders import crews
from app.work_orders import service as orders
from app.work_orders.schemas import OrderIn

router = APIRouter(prefix="/schedule")


@router.get("")
def schedule_page(
    caller: Viewer, days: Annotated[int, Query(ge=0, le=3650)] = 30, cursor: str | None = None
) -> Response:
    by = clock.today(caller.zone) + timedelta(days=days)
    with caller.read() as db:
        page = service.schedule(db, by, Paging(cursor=cursor, limit=50))
        total = service.due_count(db, by)
        return caller.render(
            "planning/schedule.html",
            page=page,
            total=total,
            days=days,
            crews=crews.active(db),
            decisions=decisions.latest(db, [each.string_id for each in page.items]),
        )


@router.post("")
def issue_order(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        order = orders.create(db, form.parse(OrderIn))
        verb = "issued" if order.issued_at else "saved as a draft"
        return redirect(f"/work-orders/{order.id}", f"{order.number} {verb}.")
    return schedule_page(caller)
