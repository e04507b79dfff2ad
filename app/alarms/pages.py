from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.alarms import service
from app.alarms.schemas import AlarmQuery
from app.assets.schemas import Why
from app.core.fields import RowId
from app.core.web.forms import Form
from app.core.web.rendering import redirect

router = APIRouter(prefix="/alarms")


@router.get("")
def alarms_page(caller: Viewer, closed: bool = False, cursor: str | None = None) -> Response:
    with caller.read() as db:
        page = service.search(db, AlarmQuery(active=not closed, cursor=cursor))
        return caller.render("alarms/list.html", page=page, closed=closed)


@router.post("/{alarm_id}/acknowledge")
def acknowledge_alarm(caller: Crew, alarm_id: RowId) -> Response:
    with caller.write() as db:
        service.acknowledge(db, alarm_id)
    return redirect("/alarms", "Alarm acknowledged.")


@router.post("/{alarm_id}/close")
def close_alarm(caller: Planner, alarm_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.close(db, alarm_id, form.parse(Why).why)
        return redirect("/alarms", "Alarm closed.")
    return alarms_page(caller)
