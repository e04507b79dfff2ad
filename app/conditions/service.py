"""Keeps each string's condition row in step with its evidence."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Wash
from app.conditions.judgement import Evidence, Reading, judge
from app.conditions.models import Condition
from app.conditions.schemas import WashingRules
from app.core import events, jobs, preferences
from app.grading import standing
from app.grading.models import Assessment
from app.recordings.models import Recording

REBUILD_JOB = "rebuild_conditions"
BATCH = 1000


def refresh(db: Session, string_ids: Collection[int]) -> None:
    """Call after any change to these strings or their evidence. Many are left to the workers."""
    # A change to one swabbed string can undo, or restore, the calibration of a whole setup.
    ids = sorted({*string_ids, *standing.recheck(db, string_ids)})
    if len(ids) <= BATCH:
        rebuild(db, ids)
        return
    _add_missing_rows(db, sa.true())
    for start in range(0, len(ids), BATCH):
        jobs.enqueue(db, REBUILD_JOB, {"string_ids": ids[start : start + BATCH]}, jobs.Lane.HEAVY)


def refresh_all(db: Session) -> None:
    refresh(db, db.scalars(sa.select(String.id)).all())


def _add_missing_rows(db: Session, among: sa.ColumnElement[bool]) -> None:
    missing = sa.select(String.id).where(
        among, ~sa.exists().where(Condition.string_id == String.id)
    )
    db.execute(sa.insert(Condition).from_select(["string_id"], missing))


def rebuild(db: Session, string_ids: Collection[int]) -> None:
    if not string_ids:
        return
    # Locked first, so that of two changes at once the later one sees the earlier one's evidence.
    strings = db.execute(
        sa.select(String.id, String.wash_interval_days, String.retired_at)
        .where(String.id.in_(string_ids))
        .order_by(String.id)
        .with_for_update(key_share=True)
    ).all()
    last_washes = sa.select(Wash.string_id, sa.func.max(Wash.washed_at)).group_by(Wash.string_id)
    last_washes = last_washes.where(Wash.string_id.in_(string_ids), Wash.voided_at.is_(None))
    washed = dict(db.execute(last_washes).all())
    readings = _readings(db, string_ids)
    rules, zone = preferences.load(db, WashingRules), preferences.site_zone(db)
    rows = [
        judge(Evidence(readings[id_], washed.get(id_), interval, bool(retired)), rules, zone)
        | {"string_id": id_}
        for id_, interval, retired in strings
    ]
    _add_missing_rows(db, String.id.in_(string_ids))
    db.execute(sa.update(Condition), rows)
    events.publish(db, "conditions.changed", string_ids=list(string_ids))


def _readings(db: Session, string_ids: Collection[int]) -> dict[int, list[Reading]]:
    readings = defaultdict(list)
    for string_id, at, low, estimate, high, hazard in db.execute(
        sa.select(
            Recording.string_id,
            Recording.captured_at,
            Assessment.esdd_low,
            Assessment.esdd_mg_cm2,
            Assessment.esdd_high,
            Assessment.hazard,
        )
        .join(Assessment, Assessment.id == Recording.assessment_id)
        .where(Recording.string_id.in_(string_ids))
    ):
        if at is not None:
            esdd_range = (low or 0.0, estimate, high) if estimate and high else None
            readings[string_id].append(Reading(at, esdd_range, hazard))
    return readings
