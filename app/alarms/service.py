import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alarms.models import Alarm, AlarmKind, AlarmState
from app.alarms.schemas import AlarmQuery
from app.assets.models import String
from app.core import audit, clock, events
from app.core.database import actor_of
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.recordings.models import Recording
from ml.assessment import Hazard

ACTIVE = Alarm.state.in_([AlarmState.OPEN, AlarmState.ACKNOWLEDGED])
ADVICE = {
    Hazard.FLASHOVER: "The current ends as it does in a flashover. Check the protection log, and "
    "inspect the string before anyone works on it live.",
    Hazard.HEAVY_ACTIVITY: "Activity is heavy, so the string may be near flashover. Wash it "
    "before the next wet weather.",
    Hazard.DRY_DISCHARGE: "There is discharge in dry air, which points to damaged hardware. "
    "Inspect the string; washing will not cure it.",
}


def raise_for(db: Session, recording: Recording, hazard: Hazard) -> None:
    """A string has one active alarm of a kind, and regrading never reopens a closed one."""
    fetch(db, String, recording.string_id, lock=True)
    same = sa.select(Alarm.id).filter_by(string_id=recording.string_id, kind=AlarmKind(hazard))
    if db.scalar(same.where(sa.or_(ACTIVE, Alarm.recording_id == recording.id)).limit(1)):
        return
    alarm = Alarm(
        string_id=recording.string_id,
        recording_id=recording.id,
        kind=AlarmKind(hazard),
        message=ADVICE[hazard],
    )
    db.add(alarm)
    db.flush()
    events.publish(db, "alarm.opened", alarm_id=alarm.id, string_id=alarm.string_id)


def acknowledge(db: Session, alarm_id: int) -> Alarm:
    alarm = fetch(db, Alarm, alarm_id, lock=True)
    if alarm.state is AlarmState.OPEN:
        alarm.state = AlarmState.ACKNOWLEDGED
        alarm.acknowledged_at, alarm.acknowledged_by = clock.now(), actor_of(db)
        audit.record(db, "acknowledged an alarm", f"alarm {alarm.id}")
        events.publish(db, "alarm.acknowledged", alarm_id=alarm.id, string_id=alarm.string_id)
    return alarm


def close(db: Session, alarm_id: int, why: str) -> Alarm:
    alarm = fetch(db, Alarm, alarm_id, lock=True)
    if alarm.state is not AlarmState.CLOSED:
        alarm.state = AlarmState.CLOSED
        alarm.closed_at, alarm.closed_by, alarm.closing_note = clock.now(), actor_of(db), why
        audit.record(db, "closed an alarm", f"alarm {alarm.id}", why=why)
        events.publish(db, "alarm.closed", alarm_id=alarm.id, string_id=alarm.string_id)
    return alarm


def search(db: Session, query: AlarmQuery) -> Page[Alarm]:
    wanted = query.model_dump(include={"state", "string_id"}, exclude_none=True)
    alarms = sa.select(Alarm).filter_by(**wanted)
    if query.active is not None:
        alarms = alarms.where(ACTIVE if query.active else ~ACTIVE)
    return page_of(db, alarms, [Alarm.id], query, descending=True)


def active_count(db: Session) -> int:
    return db.execute(sa.select(sa.func.count()).where(ACTIVE)).scalar_one()
