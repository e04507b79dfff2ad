from datetime import date, datetime

from pydantic import Field

from app.core.fields import Day, Input, Name, Notes, Output, PastMoment, RowId, Sentence
from app.core.paging import Paging
from app.work_orders.models import OrderState, Outcome
from ml.grades import Grade


class OrderIn(Input):
    crew: Name
    planned_on: Day
    string_ids: list[RowId] = Field(max_length=2000)
    notes: Notes | None = None


class Completion(Input):
    washed_at: PastMoment
    washed_string_ids: list[RowId] = Field(description="The rest go back on the schedule.")
    skip_reason: Sentence | None = None


class OrderQuery(Paging):
    state: OrderState | None = None


class ItemOut(Output):
    string_id: int
    grade: Grade | None
    reason: str
    outcome: Outcome
    skip_reason: str | None


class OrderOut(Output):
    id: int
    number: str
    state: OrderState
    crew: str
    planned_on: date
    notes: str | None
    closed_at: datetime | None
    closed_by: str | None
    items: list[ItemOut]
