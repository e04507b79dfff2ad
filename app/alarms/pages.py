from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.alarms import service
from app.alarms.models import AlarmKind
from app.alarms.schemas import AlarmQuery, Chosen
from app.core.fields import RowId, Why
from app.core.formats import count
from app.core.web.forms import Form
from app.core.web.rendering import redirect

router = APIRouter(prefix="/alarms")


@router.get("")
def alarms_page(
    caller: Viewer,
    closed: bool = False,
    kind: AlarmKind | None = None,
    string_id: RowId | None = None,
    cursor: str | None = None,
) -> Response:
    query = AlarmQuery(
        active=not closed,
        kind=kind,
        string_id=string_id,
        cursor=cursor,
        limit=50,
        order="newest" if closed else "gravest",
    )
    with caller.read() as db:
        page, counts = service.search(db, query), service.active_counts(db)
        return caller.render(
            "alarms/list.html",
            page=page,
            closed=closed,
            kind=kind,
            counts=counts,
            query=query,
            muted=[] if closed else service.all_muted(db, string_id),
        )


@router.post("/acknowledgements")
def acknowledge_alarms(caller: Crew, form: Form) -> Response:
    with form, caller.write() as db:
        done = service.acknowledge_all(db, form.parse(Chosen).alarm_ids)
        return redirect("/alarms", f"{count(len(done), 'alarm')} acknowledged.")
    return alarms_page(caller)


@router.post("/{alarm_id}/acknowledge")
def acknowledge_alarm(caller: Crew, alarm_id: RowId) -> Response:
    with caller.write() as db:
        service.acknowledge(db, alarm_id)
    return redirect("/alarms", "Alarm acknowledged.")


@router.post("/{alarm_id}/close")
def close_alarm(caller: Planner, alarm_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        alarm, closed_now = service.close(db, alarm_id, form.parse(Why).why)
        if not closed_now:
            said = f"{alarm.closed_by} had already closed this alarm. Your note is kept with it."
            return redirect("/alarms?closed=yes", said)
        muted = " Its cause lasts, so it is muted, and listed here meanwhile." * alarm.is_muted
        return redirect("/alarms", f"Alarm closed.{muted}")
    return alarms_page(caller)
