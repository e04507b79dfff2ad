from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alarms.models import Alarm, AlarmKind, AlarmState
from app.alarms.schemas import AlarmQuery
from app.assets.models import Flashover, String
from app.core import audit, clock, events, formats, preferences
from app.core.database import SYSTEM, actor_of
from app.core.orm import fetch
from app.core.paging import Page, SortColumn, page_of
from app.recordings.models import Recording
from ml.grading.assessment import HazardKind

ACTIVE = Alarm.state.in_([AlarmState.OPEN, AlarmState.ACKNOWLEDGED])
GRAVITY = sa.case(*((Alarm.kind == kind, -rank) for rank, kind in enumerate(AlarmKind)))
SHELVED_FOR = timedelta(hours=12)
STILL_ALARMING_FOR = timedelta(days=30)
"""What comes to light later than this is history."""
LATCHED = (AlarmKind.FLASHOVER, AlarmKind.HEAVY_ACTIVITY, AlarmKind.DRY_DISCHARGE)
"""Only a person closes these: damage and dirt do not go away when the signs of them do."""
TO_BE_SEEN = (AlarmKind.HIGH_CURRENT, AlarmKind.PULSES, AlarmKind.BURSTINESS)
"""These wait to be acknowledged after their cause has gone, so that the day shift sees them."""
_WASH = "Inspect the string, and wash it before the next wet weather."
ADVICE = {
    AlarmKind.FLASHOVER: "Check the protection log, and inspect the string before anyone works "
    "on it live.",
    AlarmKind.HEAVY_ACTIVITY: "Wash it before the next wet weather.",
    AlarmKind.DRY_DISCHARGE: "That points to damaged hardware. Inspect the string; washing will "
    "not cure it.",
    AlarmKind.HIGH_CURRENT: "It may be near flashover. Wash it as soon as it is safe to.",
    AlarmKind.PULSES: _WASH,
    AlarmKind.BURSTINESS: _WASH,
}
FINDINGS = {
    HazardKind.FLASHOVER: "The current ends as it does in a flashover.",
    HazardKind.HEAVY_ACTIVITY: "Activity is heavy, so the string may be near flashover.",
    HazardKind.DRY_DISCHARGE: "There is discharge in dry air.",
}


def message_for(hazard: HazardKind) -> str:
    return f"{FINDINGS[hazard]} {ADVICE[AlarmKind(hazard)]}"


def raise_alarm(db: Session, string_id: int, kind: AlarmKind, message: str) -> Alarm | None:
    """A string has one active alarm of a kind, so call this as often as the cause is seen.

    Gives the alarm if it is new.
    """
    latest = _latest(db, string_id, kind)
    if latest is None or latest.state is AlarmState.CLOSED:
        return None if latest and _is_shelved(latest) else _open(db, string_id, kind, message)
    # A second flashover is news, even to someone who has acknowledged the first.
    if latest.cleared_at or (kind == AlarmKind.FLASHOVER and message != latest.message):
        latest.state, latest.cleared_at = AlarmState.OPEN, None
        _announce(db, latest, "reopened")
    latest.message = message
    return None


def renew(db: Session, string_id: int, kind: AlarmKind) -> None:
    """The cause is still there. Bring its alarm back if that was closed a while ago."""
    latest = _latest(db, string_id, kind)
    if latest and latest.state is AlarmState.CLOSED and not _is_shelved(latest):
        _open(db, string_id, kind, latest.message)


def raise_for(db: Session, recording: Recording, hazard: HazardKind) -> None:
    """Regrading never reopens a closed alarm, nor does a sensor's window that rolls over it."""
    kind = AlarmKind(hazard)
    fetch(db, String, recording.string_id, lock=True)
    known = ACTIVE | (Alarm.recording_id == recording.id)
    if "sensor" in recording.as_uploaded:
        known |= Alarm.closed_at >= recording.captured_at
    same = sa.select(Alarm.id).filter_by(string_id=recording.string_id, kind=kind)
    if not db.scalar(same.where(known).limit(1)):
        _open(db, recording.string_id, kind, message_for(hazard), recording.id)


def raise_for_reports(db: Session, string_ids: Collection[int]) -> None:
    """For recent flashovers that people have reported, unless an alarm was closed since."""
    answered = sa.exists().where(
        Alarm.string_id == Flashover.string_id,
        Alarm.kind == AlarmKind.FLASHOVER,
        Alarm.closed_at >= Flashover.created_at,
    )
    recent = (
        sa.select(Flashover.string_id, sa.func.max(Flashover.occurred_at))
        .where(Flashover.occurred_at > clock.now() - STILL_ALARMING_FOR)
        .where(Flashover.voided_at.is_(None), ~answered)
        .group_by(Flashover.string_id)
        .order_by(Flashover.string_id)
    )
    wanted, zone = set(string_ids), preferences.site_zone(db)
    for string_id, at in db.execute(recent).all():
        if string_id in wanted:
            finding = f"A flashover on {formats.day(at, zone)} has been reported."
            message = f"{finding} {ADVICE[AlarmKind.FLASHOVER]}"
            raise_alarm(db, string_id, AlarmKind.FLASHOVER, message)


def _latest(db: Session, string_id: int, kind: AlarmKind) -> Alarm | None:
    """Every change to a string's alarms holds the string's lock."""
    fetch(db, String, string_id, lock=True)
    same = sa.select(Alarm).filter_by(string_id=string_id, kind=kind).order_by(Alarm.id.desc())
    return db.scalar(same.limit(1).execution_options(populate_existing=True))


def _locked(db: Session, alarm_id: int) -> Alarm:
    fetch(db, String, fetch(db, Alarm, alarm_id).string_id, lock=True)
    return fetch(db, Alarm, alarm_id, lock=True)


def _is_shelved(alarm: Alarm) -> bool:
    """Somebody closed it while its cause lasted, and does not want it straight back."""
    if alarm.kind is AlarmKind.FLASHOVER or alarm.cleared_at or alarm.closed_at is None:
        return False
    return clock.now() - alarm.closed_at < SHELVED_FOR


def _open(
    db: Session, string_id: int, kind: AlarmKind, message: str, recording_id: int | None = None
) -> Alarm:
    alarm = Alarm(string_id=string_id, recording_id=recording_id, kind=kind, message=message)
    db.add(alarm)
    db.flush()
    _announce(db, alarm, "opened")
    return alarm


def _announce(db: Session, alarm: Alarm, verb: str) -> None:
    about = {"alarm_id": alarm.id, "alarm_kind": alarm.kind, "string_id": alarm.string_id}
    events.publish(db, f"alarm.{verb}", **about)


def clear(db: Session, string_id: int, kind: AlarmKind) -> None:
    """The cause has gone."""
    alarm = _latest(db, string_id, kind)
    if alarm is None or alarm.cleared_at:
        return
    if alarm.state is AlarmState.CLOSED:
        alarm.cleared_at = clock.now()
    elif kind not in LATCHED:
        alarm.cleared_at = clock.now()
        if kind in TO_BE_SEEN and alarm.state is AlarmState.OPEN:
            _announce(db, alarm, "cleared")
        else:
            _close(db, alarm, SYSTEM, "It cleared by itself.")


def strings_with(db: Session, kind: AlarmKind) -> set[int]:
    """The strings that have an active alarm of this kind."""
    return set(db.scalars(sa.select(Alarm.string_id).where(ACTIVE, Alarm.kind == kind)))


def acknowledge(db: Session, alarm_id: int) -> Alarm:
    alarm = _locked(db, alarm_id)
    if alarm.state is AlarmState.OPEN:
        alarm.state = AlarmState.ACKNOWLEDGED
        alarm.acknowledged_at, alarm.acknowledged_by = clock.now(), actor_of(db)
        audit.record(db, "acknowledged an alarm", f"alarm {alarm.id}")
        _announce(db, alarm, "acknowledged")
        if alarm.cleared_at:
            _close(db, alarm, SYSTEM, "It cleared by itself.")
    return alarm


def acknowledge_all(db: Session, alarm_ids: Collection[int]) -> list[Alarm]:
    alarms = [fetch(db, Alarm, alarm_id) for alarm_id in set(alarm_ids)]
    return [acknowledge(db, alarm.id) for alarm in sorted(alarms, key=lambda a: a.string_id)]


def close(db: Session, alarm_id: int, why: str) -> Alarm:
    alarm = _locked(db, alarm_id)
    if alarm.state is not AlarmState.CLOSED:
        _close(db, alarm, actor_of(db), why)
        audit.record(db, "closed an alarm", f"alarm {alarm.id}", why=why)
    return alarm


def _close(db: Session, alarm: Alarm, by: str, note: str) -> None:
    alarm.state = AlarmState.CLOSED
    alarm.closed_at, alarm.closed_by, alarm.closing_note = clock.now(), by, note
    _announce(db, alarm, "closed")


def search(db: Session, query: AlarmQuery) -> Page[Alarm]:
    wanted = query.model_dump(include={"state", "string_id", "kind"}, exclude_none=True)
    alarms = sa.select(Alarm).filter_by(**wanted)
    if query.opened_since:
        alarms = alarms.where(Alarm.opened_at >= query.opened_since)
    if query.active is not None:
        alarms = alarms.where(ACTIVE if query.active else ~ACTIVE)
    order: list[SortColumn] = [GRAVITY, Alarm.id] if query.order == "gravest" else [Alarm.id]
    return page_of(db, alarms, order, query, descending=True)


def active_count(db: Session) -> int:
    return db.execute(sa.select(sa.func.count()).where(ACTIVE)).scalar_one()


def active_counts(db: Session) -> dict[AlarmKind, int]:
    """The gravest kind first."""
    counted = sa.select(Alarm.kind, sa.func.count()).where(ACTIVE).group_by(Alarm.kind)
    counts = dict(db.execute(counted).all())
    return {kind: counts[kind] for kind in AlarmKind if kind in counts}


def active_kinds(db: Session, string_ids: Collection[int]) -> dict[int, list[AlarmKind]]:
    kinds: dict[int, list[AlarmKind]] = {}
    active = sa.select(Alarm.string_id, Alarm.kind).where(ACTIVE, Alarm.string_id.in_(string_ids))
    for string_id, kind in db.execute(active.order_by(Alarm.id)):
        kinds.setdefault(string_id, []).append(kind)
    return kinds
