"""Site-wide figures. They are counted in the background, and each month's last count is kept."""

from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import RETIRED
from app.conditions import savings
from app.conditions.models import Condition
from app.core import clock, events, preferences
from app.core.fields import Output
from app.dashboard.models import Tally
from app.dashboard.strips import MONTHS
from app.planning import service as planning
from app.review import queue as review_queue
from ml.grading.grades import GRADES, Grade

JOB = "count_the_site"
QUICK_TO_COUNT = 5000
"""With no more strings than this, a page counts afresh and so is never behind."""
SOONEST_RECOUNT = timedelta(seconds=20)
LATEST_RECOUNT = timedelta(minutes=10)


class Figures(Output):
    strings: int
    by_grade: dict[Grade, int]
    trusted: int
    due: int
    to_review: int
    savings: savings.Savings

    @property
    def ungraded(self) -> int:
        return self.strings - sum(self.by_grade.values())


def _count(db: Session) -> Figures:
    groups = db.execute(
        sa.select(Condition.grade, Condition.trusted, sa.func.count())
        .where(Condition.string_id.not_in(RETIRED))
        .group_by(Condition.grade, Condition.trusted)
    ).all()
    return Figures(
        strings=sum(count for _, _, count in groups),
        by_grade={grade: sum(n for each, _, n in groups if each is grade) for grade in GRADES},
        trusted=sum(count for _, trusted, count in groups if trusted),
        due=planning.due_count(db, clock.today(preferences.site_zone(db))),
        to_review=review_queue.count(db),
        savings=savings.total(db),
    )


def _so_far(db: Session) -> sa.Select[Tally]:
    """Newest first, without any month that was counted while the clock was ahead."""
    today = clock.today(preferences.site_zone(db))
    return sa.select(Tally).where(Tally.month <= today).order_by(Tally.month.desc())


def _newest(db: Session) -> Tally | None:
    return db.scalar(_so_far(db).limit(1))


def present(db: Session) -> Figures:
    newest = _newest(db)
    is_large = newest and newest.figures["strings"] > QUICK_TO_COUNT
    return Figures.model_validate(newest.figures) if newest and is_large else _count(db)


def by_month(db: Session) -> dict[date, Figures]:
    recent = db.scalars(_so_far(db).limit(MONTHS))
    return {tally.month: Figures.model_validate(tally.figures) for tally in recent}


def is_outdated(db: Session) -> bool:
    if (newest := _newest(db)) is None:
        return events.latest(db) > 0
    has_news = events.latest(db) > newest.event_id
    return abs(clock.now() - newest.counted_at) > (SOONEST_RECOUNT if has_news else LATEST_RECOUNT)


def recount(db: Session) -> None:
    month, event_id = clock.today(preferences.site_zone(db)).replace(day=1), events.latest(db)
    figures = _count(db).model_dump(mode="json")
    db.merge(Tally(month=month, counted_at=clock.now(), event_id=event_id, figures=figures))
