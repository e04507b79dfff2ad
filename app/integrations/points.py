"""Conditions as SCADA points."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

from app.conditions.models import Condition, Standing
from app.core.fields import Output


class PointQuality(StrEnum):
    GOOD = "good"
    UNCERTAIN = "uncertain"
    BAD = "bad"


class Point(Output):
    tag: str
    value: int | float | None
    unit: str | None
    time: datetime | None
    quality: PointQuality
    string_id: int


def _quality(condition: Condition, now: datetime) -> PointQuality:
    if condition.grade is None:
        return PointQuality.BAD
    is_fresh = condition.stale_at is not None and condition.stale_at > now
    is_sure = condition.status is Standing.GRADED and not condition.needs_inspection
    return PointQuality.GOOD if is_fresh and is_sure else PointQuality.UNCERTAIN


def string_points(condition: Condition, now: datetime, zone: ZoneInfo) -> Iterator[Point]:
    """A string with no grade is `bad` with no value, never grade 0."""
    quality = _quality(condition, now)
    known = quality is not PointQuality.BAD
    days = (condition.due_on - now.astimezone(zone).date()).days if condition.due_on else None
    for name, value, unit in (
        ("grade", condition.grade.rank if condition.grade else None, None),
        ("esdd", condition.esdd_mg_cm2, "mg/cm2"),
        ("days_until_due", days, "d"),
    ):
        yield Point(
            tag=f"{condition.string.tag}.{name}",
            value=value if known else None,
            unit=unit,
            time=condition.evidence_at,
            quality=quality,
            string_id=condition.string_id,
        )
