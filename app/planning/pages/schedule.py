from collections.abc import Mapping, Sequence
from datetime import timedelta

from fastapi import APIRouter, Response
from starlette.datastructures import URL, QueryParams

from app.accounts.access import Caller, Planner, Viewer
from app.assessments import decisions
from app.core import clock
from app.core.fields import validate
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.planning import adjustments, service
from app.planning.schemas import ScheduleQuery
from app.work_orders import crews
from app.work_orders import service as orders
from app.work_orders.schemas import OrderIn

router = APIRouter(prefix="/schedule")


def _page(caller: Caller, asked: Mapping[str, str], ticked: Sequence[int] = ()) -> Response:
    query = validate(ScheduleQuery, {**asked, "limit": 50})
    by = clock.today(caller.zone) + timedelta(days=query.days)
    with caller.read() as db:
        page = service.schedule(db, by, query)
        return caller.render(
            "planning/schedule.html",
            page=page,
            total=service.due_count(db, by),
            days=query.days,
            crews=crews.active(db),
            adjusted=adjustments.of_strings(db, [each.string_id for each in page.items]),
            ticked=service.on_no_order(db, ticked),
            decisions=decisions.latest(db, [each.string_id for each in page.items]),
        )


@router.get("")
def schedule_page(caller: Viewer) -> Response:
    return _page(caller, caller.request.query_params)


@router.post("")
def issue_order(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        order = orders.create(db, form.parse(OrderIn))
        verb = "issued" if order.issued_at else "saved as a draft"
        return redirect(f"/work-orders/{order.id}", f"{order.number} {verb}.")
    typed = map(str, form.typed.getlist("string_ids"))
    ticked = [int(text) for text in typed if text.isdecimal() and len(text) < 10]
    return _page(caller, QueryParams(URL(form.page or "").query), ticked)
