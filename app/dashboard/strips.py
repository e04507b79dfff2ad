"""A line as a strip of towers against months."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments.models import Assessment
from app.assets.models import String, Wash
from app.recordings.models import Recording
from app.swabs.models import Swab
from ml.grading.grades import Grade, grade_of

MONTHS = 24


@dataclass
class Cell:
    esdd_mg_cm2: float | None = None
    """The dirtiest reading or swab of any of the tower's strings."""
    inconclusive: bool = False
    washed: bool = False

    @property
    def grade(self) -> Grade | None:
        return None if self.esdd_mg_cm2 is None else grade_of(self.esdd_mg_cm2)


def recent_months(today: date, count: int = MONTHS) -> list[date]:
    """The first day of each, oldest first."""
    this = today.year * 12 + today.month - 1
    return [date(month // 12, month % 12 + 1, 1) for month in range(this - count + 1, this + 1)]


def months_on_record(found: Iterable[tuple[int, date]], today: date) -> list[date]:
    """Oldest first: the last twelve, and before them every year in which something happened."""
    recent = recent_months(today, 12)
    seen = {month for _, month in found}
    earlier = (date(year, month, 1) for year in {m.year for m in seen} for month in range(1, 13))
    return sorted({*recent, *seen, *(m for m in earlier if min(seen) < m < recent[0])})


def cells(db: Session, tower_ids: Collection[int], zone: ZoneInfo) -> dict[tuple[int, date], Cell]:
    """By tower and month; only where something happened."""
    on_towers = String.tower_id.in_(tower_ids)
    found: dict[tuple[int, date], Cell] = defaultdict(Cell)

    def cell(tower_id: int, at: datetime | None) -> Cell:
        assert at is not None
        return found[tower_id, at.astimezone(zone).date().replace(day=1)]

    readings = (
        sa.select(String.tower_id, Recording.captured_at, Assessment.esdd_mg_cm2)
        .join(Recording, Recording.string_id == String.id)
        .join(Assessment, Assessment.id == Recording.assessment_id)
        .where(on_towers, Recording.captured_at.is_not(None))
    )
    swabs = sa.select(String.tower_id, Swab.taken_at, Swab.esdd_mg_cm2).join_from(String, Swab)
    swabs = swabs.where(on_towers, Swab.voided_at.is_(None))
    for tower_id, at, esdd_mg_cm2 in [*db.execute(readings), *db.execute(swabs)]:
        month = cell(tower_id, at)
        if esdd_mg_cm2 is None:
            month.inconclusive = True
        else:
            month.esdd_mg_cm2 = max(esdd_mg_cm2, month.esdd_mg_cm2 or 0)
    washes = sa.select(String.tower_id, Wash.washed_at).join_from(String, Wash)
    for tower_id, at in db.execute(washes.where(on_towers, Wash.voided_at.is_(None))):
        cell(tower_id, at).washed = True
    return dict(found)
