"""Results that a person should look at, worst first."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from app.assessments import service as assessments
from app.assessments.models import Assessment, Doubt
from app.assets.models import String, Wash
from app.conditions.models import Condition
from app.core import clock
from app.core.paging import Page, Paging, SortColumn, page_of
from app.recordings.models import Recording
from app.swabs.models import Swab

WORTH_REVIEWING_FOR = timedelta(days=90)
STORED_DOUBTS: list[Doubt] = [doubt for doubt in Doubt if doubt is not Doubt.CONFLICT]


class ReviewQuery(Paging):
    doubt: Doubt | None = None


@dataclass(frozen=True)
class QueuedResult:
    recording: Recording
    assessment: Assessment
    doubts: list[Doubt]


def _is_newest(*, of_its_setup: bool) -> sa.ColumnElement[bool]:
    """Of its string's recordings that gave a grade. A live sensor would otherwise flood this."""
    other, verdict = aliased(Recording), aliased(Assessment)
    later = sa.select(other.id).join(verdict, verdict.id == other.assessment_id)
    later = later.where(other.string_id == Recording.string_id, verdict.grade.is_not(None))
    later = later.where(other.captured_at >= Recording.captured_at)
    later = later.where(sa.or_(other.captured_at > Recording.captured_at, other.id > Recording.id))
    return ~(later.where(other.setup_id == Recording.setup_id) if of_its_setup else later).exists()


def _doubted(doubts: list[Doubt]) -> sa.Select[int]:
    """Until a person, a wash, a swab or a newer recording settles it."""
    since = clock.now() - WORTH_REVIEWING_FOR
    washed = sa.exists().where(Wash.string_id == Recording.string_id, Wash.voided_at.is_(None))
    swabbed = sa.exists().where(Swab.string_id == Recording.string_id, Swab.voided_at.is_(None))
    return (
        sa.select(Recording.id)
        .join(Assessment, Assessment.recording_id == Recording.id)
        .where(Assessment.doubt.in_(doubts), Assessment.created_at >= since)
        # A row newer than the current one is a model's, made under a person's override.
        .where(Assessment.id >= Recording.assessment_id, Recording.captured_at >= since)
        .where(~washed.where(Wash.washed_at > Recording.captured_at))
        .where(~swabbed.where(Swab.taken_at > Recording.captured_at))
        .where(_is_newest(of_its_setup=True))
    )


def _conflicting() -> sa.Select[int]:
    """A string in conflict is reviewed by its newest recording, and again after a new swab."""
    swabbed_since = sa.exists().where(
        Swab.string_id == Recording.string_id,
        Swab.voided_at.is_(None),
        Swab.created_at > Assessment.created_at,
    )
    in_conflict = sa.select(Condition.string_id).where(Condition.conflict == sa.true())
    return (
        sa.select(Recording.id)
        .join(Assessment, Assessment.id == Recording.assessment_id)
        .where(Recording.string_id.in_(in_conflict.correlate(None)), Assessment.grade.is_not(None))
        .where(sa.or_(Assessment.review.is_(None), swabbed_since), _is_newest(of_its_setup=False))
    )


def _waiting(doubt: Doubt | None) -> sa.Select[Recording]:
    parts = [] if doubt is Doubt.CONFLICT else [_doubted([doubt] if doubt else STORED_DOUBTS)]
    parts += [_conflicting()] if doubt in (None, Doubt.CONFLICT) else []
    ids = sa.union(*parts).subquery()
    return (
        sa.select(Recording)
        .join(ids, ids.c.id == Recording.id)
        .join(String, String.id == Recording.string_id)
        .where(String.retired_at.is_(None))
    )


def _strings_in_conflict() -> sa.Select[Condition]:
    """Those with no graded recording to be reviewed by, so the conflict is between swabs."""
    filmed = sa.exists().where(
        Recording.string_id == Condition.string_id,
        Assessment.id == Recording.assessment_id,
        Assessment.grade.is_not(None),
    )
    return sa.select(Condition).where(Condition.conflict == sa.true(), ~filmed)


def strings_in_conflict(db: Session, paging: Paging) -> Page[Condition]:
    return page_of(db, _strings_in_conflict(), [Condition.rank, Condition.string_id], paging)


def count(db: Session) -> int:
    recordings = _waiting(None).with_only_columns(sa.func.count(Recording.id))
    strings = _strings_in_conflict().with_only_columns(sa.func.count(Condition.string_id))
    both = recordings.scalar_subquery() + strings.scalar_subquery()
    return int(db.execute(sa.select(both)).scalar_one())


def search(db: Session, query: ReviewQuery) -> Page[QueuedResult]:
    """By the higher upper end: the result's or its string's."""
    own, string = (sa.func.coalesce(table.esdd_high, 0.0) for table in (Assessment, Condition))
    waiting = _waiting(query.doubt).join(Assessment, Assessment.id == Recording.assessment_id)
    waiting = waiting.outerjoin(Condition, Condition.string_id == Recording.string_id)
    order: list[SortColumn] = [sa.case((own > string, own), else_=string), Recording.id]
    page = page_of(db, waiting, order, query, descending=True)
    results, doubts = (
        assessments.current(db, page.items),
        doubts_of(db, [r.id for r in page.items]),
    )
    return Page([QueuedResult(r, results[r.id], doubts[r.id]) for r in page.items], page.next)


def doubts_of(db: Session, recording_ids: list[int]) -> dict[int, list[Doubt]]:
    """Empty for a recording that is not waiting."""
    doubts: dict[int, list[Doubt]] = {recording_id: [] for recording_id in recording_ids}
    among = Recording.id.in_(recording_ids)
    for recording_id in db.scalars(_conflicting().where(among)):
        doubts[recording_id].append(Doubt.CONFLICT)
    stored = _doubted(STORED_DOUBTS).where(among).add_columns(Assessment.doubt).distinct()
    for recording_id, doubt in db.execute(stored):
        doubts[recording_id] += [doubt] if doubt else []
    return doubts
