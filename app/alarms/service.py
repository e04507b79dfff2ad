from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alarms.models import Alarm, AlarmKind, AlarmState
from app.alarms.schemas import AlarmQuery
from app.assets.models import String
from app.core import audit, clock, events
from app.core.database import SYSTEM, actor_of
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.recordings.models import Recording
from ml.assessment import Hazard

ACTIVE = Alarm.state.in_([AlarmState.OPEN, AlarmState.ACKNOWLEDGED])
SHELVED_FOR = timedelta(hours=12)
ADVICE = {
    Hazard.FLASHOVER: "The current ends as it does in a flashover. Check the protection log, and "
    "inspect the string before anyone works on it live.",
    Hazard.HEAVY_ACTIVITY: "Activity is heavy, so the string may be near flashover. Wash it "
    "before the next wet weather.",
    Hazard.DRY_DISCHARGE: "There is discharge in dry air, which points to damaged hardware. "
    "Inspect the string; washing will not cure it.",
}


def raise_alarm(
    db: Session, string_id: int, kind: AlarmKind, message: str, recording_id: int | None = None
) -> Alarm | None:
    """A string has one active alarm of a kind, so call this as often as the cause is seen.

    Gives the alarm if it is new.
    """
    fetch(db, String, string_id, lock=True)
    latest = _latest(db, string_id, kind)
    if latest and latest.state is not AlarmState.CLOSED:
        latest.message = message
        return None
    if latest and recording_id is None and _is_shelved(latest):
        return None
    alarm = Alarm(string_id=string_id, recording_id=recording_id, kind=kind, message=message)
    db.add(alarm)
    db.flush()
    events.publish(db, "alarm.opened", alarm_id=alarm.id, string_id=string_id)
    return alarm


def _latest(db: Session, string_id: int, kind: AlarmKind) -> Alarm | None:
    same = sa.select(Alarm).filter_by(string_id=string_id, kind=kind).order_by(Alarm.id.desc())
    return db.scalar(same.limit(1).execution_options(populate_existing=True))


def _is_shelved(alarm: Alarm) -> bool:
    """Somebody closed it while its cause lasted, and does not want it straight back."""
    if alarm.kind is AlarmKind.FLASHOVER or alarm.cleared_at or alarm.closed_at is None:
        return False
    return clock.now() - alarm.closed_at < SHELVED_FOR


def clear(db: Session, string_id: int, kind: AlarmKind) -> None:
    """The cause has gone. A flashover stays until a person closes it."""
    fetch(db, String, string_id, lock=True)
    alarm = _latest(db, string_id, kind)
    if alarm is None or alarm.cleared_at or kind == AlarmKind.FLASHOVER:
        return
    alarm.cleared_at = clock.now()
    if alarm.state is not AlarmState.CLOSED:
        _close(db, alarm, SYSTEM, "It cleared by itself.")


def strings_with(db: Session, kind: AlarmKind) -> set[int]:
    """The strings that have an active alarm of this kind."""
    return set(db.scalars(sa.select(Alarm.string_id).where(ACTIVE, Alarm.kind == kind)))


def raise_for(db: Session, recording: Recording, hazard: Hazard) -> None:
    """Regrading never reopens an alarm that was closed."""
    kind = AlarmKind(hazard)
    same = sa.select(Alarm.id).filter_by(string_id=recording.string_id, kind=kind)
    if not db.scalar(same.filter_by(recording_id=recording.id).limit(1)):
        raise_alarm(db, recording.string_id, kind, ADVICE[hazard], recording.id)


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
        _close(db, alarm, actor_of(db), why)
        audit.record(db, "closed an alarm", f"alarm {alarm.id}", why=why)
    return alarm


def _close(db: Session, alarm: Alarm, by: str, note: str) -> None:
    alarm.state = AlarmState.CLOSED
    alarm.closed_at, alarm.closed_by, alarm.closing_note = clock.now(), by, note
    events.publish(db, "alarm.closed", alarm_id=alarm.id, string_id=alarm.string_id)


def search(db: Session, query: AlarmQuery) -> Page[Alarm]:
    wanted = query.model_dump(include={"state", "string_id"}, exclude_none=True)
    alarms = sa.select(Alarm).filter_by(**wanted)
    if query.active is not None:
        alarms = alarms.where(ACTIVE if query.active else ~ACTIVE)
    return page_of(db, alarms, [Alarm.id], query, descending=True)


def active_count(db: Session) -> int:
    return db.execute(sa.select(sa.func.count()).where(ACTIVE)).scalar_one()
