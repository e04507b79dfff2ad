from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import Crew, Planner, Viewer
from app.alarms import service
from app.alarms.models import Alarm
from app.alarms.schemas import AlarmOut, AlarmQuery, Chosen
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Listing

router = APIRouter(prefix="/alarms", tags=["Alarms"])


@router.get("")
def list_alarms(caller: Viewer, query: Annotated[AlarmQuery, Query()]) -> Listing[AlarmOut]:
    with caller.read() as db:
        return service.search(db, query).listing(AlarmOut.of)


@router.get("/{alarm_id}")
def get_alarm(caller: Viewer, alarm_id: RowId) -> AlarmOut:
    with caller.read() as db:
        return AlarmOut.of(fetch(db, Alarm, alarm_id))


@router.post("/acknowledgements")
def acknowledge_alarms(caller: Crew, typed: Chosen) -> list[AlarmOut]:
    with caller.write() as db:
        return [AlarmOut.of(alarm) for alarm in service.acknowledge_all(db, typed.alarm_ids)]


@router.post("/{alarm_id}/acknowledge")
def acknowledge_alarm(caller: Crew, alarm_id: RowId) -> AlarmOut:
    with caller.write() as db:
        return AlarmOut.of(service.acknowledge(db, alarm_id))


@router.post("/{alarm_id}/close")
def close_alarm(caller: Planner, alarm_id: RowId, typed: Why) -> AlarmOut:
    """If it is closed already, the note is added to its closing note."""
    with caller.write() as db:
        return AlarmOut.of(service.close(db, alarm_id, typed.why)[0])
