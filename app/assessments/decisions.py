"""What a person decided about a result, beside the model's own figure."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from app.assessments import trust
from app.assessments.models import Assessment, Review
from app.assets.models import Wash
from app.core import formats
from app.core.fields import Output
from app.recordings.models import Recording
from ml.grading.grades import Grade


class Decision(Output):
    review: Review
    grade: Grade | None
    by: str
    why: str | None
    at: datetime
    model_grade: Grade | None
    model_esdd_mg_cm2: float | None

    @property
    def sentence(self) -> str:
        found = "no grade"
        if self.model_grade:
            found = f"grade {self.model_grade}, {formats.esdd(self.model_esdd_mg_cm2)} mg/cm²"
        if self.review is Review.CONFIRMED:
            return f"{self.by} confirmed the model's result ({found}): “{self.why}”"
        return f"{self.by} set grade {self.grade} where the model gave {found}: “{self.why}”"


def _decided(db: Session, *only: sa.ColumnElement[bool]) -> list[tuple[int, int, Decision]]:
    said, by_model = Assessment, aliased(Assessment)
    found = (
        sa.select(Recording.id, Recording.string_id, said.review, said.grade)
        .add_columns(said.created_by.label("by"), said.why, said.created_at.label("at"))
        .add_columns(by_model.grade.label("model_grade"))
        .add_columns(by_model.esdd_mg_cm2.label("model_esdd_mg_cm2"))
        .select_from(Recording)
        .join(said, said.id == Recording.assessment_id)
        .join(by_model, by_model.id == trust.newest_by_model())
        .where(said.review.is_not(None), *only)
    )
    rows = db.execute(found.order_by(Recording.captured_at, Recording.id))
    return [(row.id, row.string_id, Decision.model_validate(row)) for row in rows]


def on_recordings_of(db: Session, string_id: int) -> dict[int, Decision]:
    return {id_: each for id_, _, each in _decided(db, Recording.string_id == string_id)}


def latest(db: Session, string_ids: Collection[int]) -> dict[int, Decision]:
    """By string: the one on its newest reviewed recording that no wash has followed."""
    washed = sa.exists().where(Wash.string_id == Recording.string_id, Wash.voided_at.is_(None))
    since = washed.where(Wash.washed_at > Recording.captured_at)
    return {id_: each for _, id_, each in _decided(db, Recording.string_id.in_(string_ids), ~since)}
