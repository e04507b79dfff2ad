from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from app.assets.schemas import Position
from app.core.fields import (
    Day,
    Input,
    Moment,
    Name,
    Notes,
    Output,
    PastMoment,
    Positive,
    RowId,
    Sentence,
    Typed,
)
from app.core.paging import Paging
from app.core.preferences import Preferences
from app.work_orders.models import EntryKind, EntryState, ItemOutcome, OrderState, Outage
from ml.grading.grades import Grade
from ml.planning.methods import WashMethod

MAX_STRINGS = 2000
StringIds = Annotated[list[RowId], Field(max_length=MAX_STRINGS)]
Checklist = Annotated[list[Sentence], Field(max_length=40)]
EntryKey = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{8,64}$")]


def _one_per_line(typed: object) -> object:
    """A form sends a list as the lines of one text box."""
    if isinstance(typed, list) and all(isinstance(text, str) for text in typed):
        return [line.strip() for text in typed for line in text.splitlines() if line.strip()]
    return typed


Lines = BeforeValidator(_one_per_line)


class WorkRules(Preferences):
    """Safety limits are the utility's own, so none has a default."""

    group = "work"

    live_limit_mg_cm2: Annotated[float, Field(gt=0, le=10), Typed] | None = Field(
        default=None, description="Above this ESDD, live washing needs an engineer's approval."
    )
    min_resistivity_ohm_cm: Positive | None = None
    min_nozzle_distance_m: Positive | None = None
    max_wind_m_s: Annotated[float, Field(gt=0, le=60), Typed] | None = None
    min_temperature_c: Annotated[float, Field(ge=-40, le=40), Typed] | None = None
    checklist: Annotated[Checklist, Lines] = Field(default_factory=list)


class Weekday(StrEnum):
    MONDAY = "mon"
    TUESDAY = "tue"
    WEDNESDAY = "wed"
    THURSDAY = "thu"
    FRIDAY = "fri"
    SATURDAY = "sat"
    SUNDAY = "sun"


class CrewIn(Position):
    """The coordinates are those of its base. With none, a day starts at its first tower."""

    name: Name
    method: WashMethod
    weekdays: list[Weekday] = Field(default=list(Weekday)[:5], min_length=1, max_length=7)
    days_off: Annotated[list[Day], Field(max_length=400), Lines] = Field(default_factory=list)
    strings_per_day: Annotated[int, Field(ge=1, le=MAX_STRINGS), Typed] = 36
    hours_per_day: Annotated[float, Field(ge=1, le=24), Typed] = 8
    speed_kmh: Annotated[float, Field(ge=1, le=300), Typed] = 40
    active: bool = True


class CrewOut(Output):
    id: int
    name: str
    method: WashMethod
    weekdays: list[Weekday]
    days_off: list[date]
    strings_per_day: int
    hours_per_day: float
    speed_kmh: float
    latitude: float | None
    longitude: float | None
    active: bool
    has_feed: bool


class OutageDays(Input):
    first_day: Day
    last_day: Day
    reference: Name | None = None


class OutageIn(OutageDays):
    line: Name
    circuit: Name


class OutageQuery(Paging):
    line: Name | None = None
    ending_from: Day | None = None


class OutageOut(Output):
    id: int
    line: str
    circuit: str
    first_day: date
    last_day: date
    reference: str | None
    cancelled_at: datetime | None

    @classmethod
    def of(cls, outage: Outage) -> Self:
        names = {"line": outage.line.name, "circuit": outage.circuit.name}
        return cls.model_validate(vars(outage) | names)


class ApprovalIn(Input):
    string_ids: StringIds
    engineer: Name
    why: Sentence


class ApprovalOut(Output):
    id: int
    string_id: int
    engineer: str
    why: str
    created_by: str
    expires_at: datetime


class OrderDetails(Input):
    method: WashMethod | None = Field(
        default=None, description="Left out, it is the crew's method."
    )
    external_ref: Name | None = None
    permit: Name | None = None
    reclose_block: Name | None = None
    notes: Notes | None = None


class OrderIn(OrderDetails):
    crew: Name = Field(description="A crew's name, or any name.")
    planned_on: Day
    string_ids: StringIds
    draft: bool = False


class OrderChanges(OrderDetails):
    """What is left out stays as it is, and null clears a field that may be empty."""

    crew: Name | None = None
    planned_on: Day | None = None
    add_string_ids: StringIds = Field(default_factory=list)
    remove_string_ids: StringIds = Field(default_factory=list)


class Completion(Input):
    washed_at: PastMoment
    washed_string_ids: StringIds = Field(
        description="Those neither listed nor already marked go back on the schedule."
    )
    skip_reason: Sentence | None = None
    checked: Checklist = Field(default_factory=list)
    note: Notes | None = None


class EntryStamp(Input):
    key: EntryKey = Field(description="Chosen by the phone. Sending it again changes nothing.")
    made_at: Moment
    string_id: RowId | None = None


class EntryIn(EntryStamp):
    kind: Literal["start", "washed", "skipped", "note", "sign_off"]
    revision: RowId = Field(description="The order's revision, as the crew saw it.")
    text: Notes | None = Field(default=None, description="The note, or the reason for skipping.")
    checked: Checklist = Field(default_factory=list)
    permit: Name | None = None
    reclose_block: Name | None = None
    signed_by: Name | None = None

    @model_validator(mode="after")
    def is_complete(self) -> Self:
        if self.kind in ("washed", "skipped") and self.string_id is None:
            raise ValueError("Say which string, with string_id.")
        if self.kind in ("skipped", "note") and not (self.text or "").strip():
            raise ValueError("Give the reason or the note, as text.")
        return self


class EntryReview(Input):
    entry_ids: list[RowId] = Field(max_length=10_000)
    accept: bool


class EntryOut(Output):
    id: int
    key: str
    kind: EntryKind
    string_id: int | None
    text: str | None
    made_at: datetime
    received_at: datetime
    sent_by: str
    state: EntryState
    doubt: str | None
    reviewed_by: str | None


class OrderFilter(Input):
    state: OrderState | None = None
    show: Literal["open", "overdue", "in_review"] | None = None
    crew: Name | None = None
    first_day: Day | None = None
    last_day: Day | None = None
    external_ref: Name | None = None
    string_id: RowId | None = None


class OrderQuery(OrderFilter, Paging):
    pass


class ItemOut(Output):
    string_id: int
    grade: Grade | None
    reason: str
    swab_first: bool
    outcome: ItemOutcome
    marked_at: datetime | None
    skip_reason: str | None
    wash_id: int | None


class OrderOut(Output):
    id: int
    number: str
    state: OrderState
    revision: int
    crew: str
    crew_id: int | None
    planned_on: date
    method: WashMethod | None
    external_ref: str | None
    permit: str | None
    reclose_block: str | None
    notes: str | None
    checklist: list[str]
    checked: list[str]
    issued_at: datetime | None
    closed_at: datetime | None
    closed_by: str | None
    closing_note: str | None
    items: list[ItemOut]


class Waypoint(Output):
    tower_id: int
    line: str
    tower: str
    latitude: float | None
    longitude: float | None
    string_ids: list[int]


class TaskOut(Output):
    string_id: int
    hold: str | None = Field(description="Why it must not be washed as ordered.")
    remark: str | None
    result: str | None = Field(description="What a later inspection says of the wash.")


class StopOut(Waypoint):
    tasks: list[TaskOut]
    still_live: list[str]
