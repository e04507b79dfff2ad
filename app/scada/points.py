"""Conditions as SCADA points. A tower or a line shows the worst of its strings in service."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.alarms.models import Alarm, AlarmState
from app.alarms.service import ACTIVE, muted
from app.assets.models import Line, String, Tower
from app.conditions.models import Condition, Standing
from app.core.fields import Output
from app.sensors.models import Sensor
from ml.grading.grades import GRADES, Grade


class Level(StrEnum):
    STRING = "string"
    TOWER = "tower"
    LINE = "line"


class PointName(StrEnum):
    GRADE = "grade"
    ESDD = "esdd"
    DAYS_UNTIL_DUE = "days_until_due"
    CURRENT = "current"
    ALARM = "alarm"
    EVIDENCE_AGE = "evidence_age"


class PointQuality(StrEnum):
    GOOD = "good"
    UNCERTAIN = "uncertain"
    BAD = "bad"


class Point(Output):
    tag: str
    value: int | float | None = Field(description="Null exactly when the quality is bad.")
    unit: str | None
    time: datetime | None
    quality: PointQuality
    level: Level
    asset_id: int
    external_ref: str | None


TABLES: dict[Level, type[String | Tower | Line]] = {
    Level.STRING: String,
    Level.TOWER: Tower,
    Level.LINE: Line,
}
OWNER = {Level.STRING: String.id, Level.TOWER: String.tower_id, Level.LINE: Tower.line_id}
UNITS = {
    PointName.ESDD: "mg/cm2",
    PointName.DAYS_UNTIL_DUE: "d",
    PointName.CURRENT: "mA",
    PointName.EVIDENCE_AGE: "d",
}


@dataclass(frozen=True)
class AssetTally:
    """Of an asset's strings."""

    strings: int = 0
    graded: int = 0
    sure: int = 0
    seen: int = 0
    """With evidence of any kind, conclusive or not."""
    grade: int | None = None
    esdd_mg_cm2: float | None = None
    due_on: date | None = None
    oldest_at: datetime | None = None
    sensors: int = 0
    sound_sensors: int = 0
    current_ma: float | None = None
    current_at: datetime | None = None


@dataclass(frozen=True)
class Alarming:
    state: int
    changed_at: datetime


def _how_many(among: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count(sa.case((among, 1)))


def _grouped(level: Level, ids: Collection[int], *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    strings = sa.select(OWNER[level], *columns).select_from(String)
    strings = strings.join(String.tower) if level is Level.LINE else strings
    return strings.where(OWNER[level].in_(ids), String.retired_at.is_(None)).group_by(OWNER[level])


def _tallies(
    db: Session, level: Level, ids: Collection[int], now: datetime
) -> dict[int, AssetTally]:
    doubt = (
        Condition.inferred | Condition.conflict | Condition.hazard.is_not(None) | ~Condition.trusted
    )
    tallies = _grouped(
        level,
        ids,
        sa.func.count(),
        sa.func.count(Condition.grade),
        _how_many((Condition.status == Standing.GRADED) & ~doubt & (Condition.stale_at > now)),
        _how_many((Condition.status != Standing.UNKNOWN) | Condition.hazard.is_not(None)),
        sa.func.max(sa.case(*((Condition.grade == grade, grade.rank) for grade in GRADES))),
        sa.func.max(Condition.esdd_mg_cm2),
        sa.func.min(Condition.due_on),
        sa.func.min(Condition.evidence_at),
        sa.func.count(Sensor.id),
        _how_many(Sensor.good_until > now),
        sa.func.max(Sensor.latest_peak_ma),
        sa.func.min(Sensor.latest_at),
    )
    tallies = tallies.outerjoin(Condition, Condition.string_id == String.id)
    tallies = tallies.outerjoin(
        Sensor, (Sensor.string_id == String.id) & Sensor.retired_at.is_(None)
    )
    return {row[0]: AssetTally(*row[1:]) for row in db.execute(tallies)}


def _alarms(db: Session, level: Level, ids: Collection[int]) -> dict[int, Alarming]:
    state = sa.case((Alarm.state == AlarmState.OPEN, 2), (ACTIVE | muted(), 1), else_=0)
    changed_at = sa.func.coalesce(Alarm.closed_at, Alarm.acknowledged_at, Alarm.opened_at)
    alarms = _grouped(level, ids, sa.func.max(state), sa.func.max(changed_at))
    found = db.execute(alarms.join(Alarm, Alarm.string_id == String.id))
    return {row[0]: Alarming(row[1], row[2]) for row in found.all()}


def of_assets(
    db: Session,
    level: Level,
    ids: Collection[int],
    names: Collection[PointName],
    now: datetime,
    zone: ZoneInfo,
) -> Iterator[tuple[PointName, Point]]:
    """In order of id. An asset with no string in service is `bad` throughout."""
    table, tallies, alarms = TABLES[level], _tallies(db, level, ids, now), _alarms(db, level, ids)
    assets = sa.select(table.id, table.tag, table.external_ref).where(table.id.in_(ids))
    for id_, tag, external_ref in db.execute(assets.order_by(table.id)).all():
        values = _values(tallies.get(id_, AssetTally()), alarms.get(id_), now, zone)
        for name, value, time, is_good in values:
            if name not in names:
                continue
            quality = PointQuality.GOOD if is_good else PointQuality.UNCERTAIN
            point = Point(
                tag=f"{tag}.{name}",
                value=value,
                unit=UNITS.get(name),
                time=None if value is None else time,
                quality=PointQuality.BAD if value is None else quality,
                level=level,
                asset_id=id_,
                external_ref=external_ref,
            )
            yield name, point


def _values(
    tally: AssetTally, alarm: Alarming | None, now: datetime, zone: ZoneInfo
) -> Iterator[tuple[PointName, float | None, datetime | None, bool]]:
    today, at = now.astimezone(zone).date(), tally.oldest_at
    sure = tally.sure == tally.strings
    # With some strings unknown, the worst of the rest is a lower bound. A low one would mislead.
    shown = tally.graded == tally.strings or (tally.grade or 0) >= Grade.II.rank
    yield PointName.GRADE, tally.grade if shown else None, at, sure
    yield PointName.ESDD, tally.esdd_mg_cm2 if shown else None, at, sure
    days = (tally.due_on - today).days if tally.due_on and tally.seen else None
    yield PointName.DAYS_UNTIL_DUE, days, at, sure
    current_ma = None if tally.current_ma is None else float(f"{tally.current_ma:.5g}")
    yield PointName.CURRENT, current_ma, tally.current_at, tally.sound_sensors == tally.sensors
    # "No alarm" says nothing of a string that nothing has ever looked at.
    if alarm and alarm.state:
        yield PointName.ALARM, alarm.state, alarm.changed_at, True
    else:
        state = 0 if alarm or tally.seen or tally.current_at else None
        since = alarm.changed_at if alarm else at or tally.current_at
        yield PointName.ALARM, state, since, sure or tally.sound_sensors == tally.strings
    age_days = (today - at.astimezone(zone).date()).days if at else None
    yield PointName.EVIDENCE_AGE, age_days, at, sure
