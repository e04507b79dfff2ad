from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from app.assets.models import Material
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
from app.work_orders.models import (
    CleaningMethod,
    EntryKind,
    EntryState,
    ItemOutcome,
    OrderState,
    Outage,
    Weekday,
)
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
_FOR_NO_VOLTAGE = "For no particular voltage. Orders show it only while `/live-rules` has no rows."


class WorkRules(Preferences):
    """Safety limits are the utility's own, so none has a default."""

    group = "work"

    live_limit_mg_cm2: Annotated[float, Field(gt=0, le=10), Typed] | None = Field(
        default=None, description="Above this ESDD, live washing needs an engineer's approval."
    )
    min_resistivity_ohm_cm: Positive | None = Field(default=None, description=_FOR_NO_VOLTAGE)
    min_nozzle_distance_m: Positive | None = Field(default=None, description=_FOR_NO_VOLTAGE)
    max_wind_m_s: Annotated[float, Field(gt=0, le=60), Typed] | None = None
    min_temperature_c: Annotated[float, Field(ge=-40, le=40), Typed] | None = None
    checklist: Annotated[Checklist, Lines] = Field(default_factory=list)


class LiveRule(Input):
    """What the utility allows for one way of cleaning live at one voltage."""

    voltage_kv: Annotated[float, Field(gt=0, le=2000), Typed] = Field(
        description="As the register gives it for a string."
    )
    cleaning_method: CleaningMethod
    min_distance_m: Positive | None = None
    min_resistivity_ohm_cm: Positive | None = None
    min_pressure_kpa: Positive | None = None
    max_pressure_kpa: Positive | None = None
    materials: list[Material] = Field(
        default_factory=list, max_length=10, description="The only ones permitted. Empty for any."
    )

    @property
    def key(self) -> tuple[float, CleaningMethod]:
        return self.voltage_kv, self.cleaning_method

    @model_validator(mode="after")
    def pressures_are_in_order(self) -> Self:
        if self.max_pressure_kpa and (self.min_pressure_kpa or 0) > self.max_pressure_kpa:
            raise ValueError("The least pressure is above the most.")
        return self


def _one_of_each(rows: list[LiveRule]) -> list[LiveRule]:
    if len({row.key for row in rows}) < len(rows):
        raise ValueError("A voltage can have only one rule for each cleaning method.")
    return sorted(rows, key=lambda row: row.key)


class LiveRules(Preferences):
    """What applies to live washing alone. The table is blank until the utility fills it."""

    group = "live_washing"

    rows: Annotated[list[LiveRule], Field(max_length=200), AfterValidator(_one_of_each)] = Field(
        default_factory=list
    )
    stop_in_rain: bool = Field(default=True, description="Snow counts too.")
    stop_in_fog: bool = True
    fog_humidity_pct: Annotated[float, Field(ge=50, le=100), Typed] = 95
    max_temperature_c: Annotated[float, Field(ge=0, le=60), Typed] | None = None


class OrderQuestion(StrEnum):
    LONG_AGO = "long_ago"
    CREW_BUSY = "crew_busy"
    DAY_OFF = "day_off"
    DEAD_ONLY = "dead_only"
    WEATHER = "weather"


class Confirmation(Input):
    confirm: list[OrderQuestion] = Field(
        default_factory=list,
        max_length=100,
        exclude=True,
        description="The questions, named in an earlier 409, to which the answer is to go ahead.",
    )


class CrewIn(Position, Confirmation):
    """The coordinates are those of its base. With none, a day starts at its first tower."""

    name: Name
    method: WashMethod
    cleaning_method: CleaningMethod | None = Field(default=None, description="Left out, it stays.")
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
    cleaning_method: CleaningMethod | None
    weekdays: list[Weekday]
    days_off: list[date]
    strings_per_day: int
    hours_per_day: float
    speed_kmh: float
    latitude: float | None
    longitude: float | None
    active: bool
    has_feed: bool


class OutageTimes(Input):
    """Give each end as a time, or as a day that the circuit is out for the whole of."""

    starts_at: Moment | None = None
    ends_at: Moment | None = None
    first_day: Day | None = None
    last_day: Day | None = None
    reference: Name | None = None


class OutageIn(OutageTimes):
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
    starts_at: datetime | None
    ends_at: datetime | None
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


class OrderDetails(Confirmation):
    method: WashMethod | None = Field(
        default=None, description="Left out, it is the crew's method."
    )
    cleaning_method: CleaningMethod | None = Field(
        default=None, description="Left out, it is the crew's."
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


class Completion(Confirmation):
    washed_at: PastMoment
    washed_string_ids: StringIds = Field(
        description="Those neither listed nor already marked go back on the schedule."
    )
    skip_reason: Sentence | None = None
    checked: Checklist = Field(default_factory=list)
    resistivity_ohm_cm: Positive | None = Field(
        default=None, description="As the crew measured it."
    )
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
    resistivity_ohm_cm: Positive | None = Field(
        default=None, description="As the crew measured it."
    )
    unchecked: Checklist = Field(default_factory=list, description="Lines to untick.")
    cleared: list[Literal["permit", "reclose_block"]] = Field(default_factory=list, max_length=2)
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
    breach: str | None = Field(description="The hold that this wash was made against.")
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
    cleaning_method: CleaningMethod | None
    resistivity_ohm_cm: float | None
    external_ref: str | None
    external_status: dict[str, str] | None = Field(description="By the other system's numbers.")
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
    hold: str | None = Field(description="Why it must not be washed as ordered, or not yet.")
    breach: str | None = Field(description="The hold that it was reported washed against.")
    remark: str | None
    result: str | None = Field(description="What a later inspection says of the wash.")


class StopOut(Waypoint):
    tasks: list[TaskOut]
    still_live: list[str]
    dangers: list[str] = Field(description="Flashovers and the like on the tower's strings.")
    live_rules: list[str] = Field(description="For each voltage, its rule or that none is set.")
