from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from app.assets.schemas import Units
from app.core.fields import Day, Input, Name, Notes, Output, PastMoment, RowId, Sentence, Typed
from app.core.paging import Paging
from app.findings.models import Component, Finding, FindingSeverity, PictureKind, RepairTask
from app.work_orders.models import OrderState
from ml.planning.methods import WashMethod

MAX_STRINGS = 200
InWords = BeforeValidator(
    lambda value: "_".join(value.casefold().split()) if isinstance(value, str) else value
)
Ids = Annotated[list[RowId], Field(max_length=MAX_STRINGS)]


class FindingIn(Input):
    found_at: PastMoment
    component: Annotated[Component, InWords]
    severity: Annotated[FindingSeverity, InWords]
    action: Annotated[RepairTask, InWords]
    due_on: Day | None = Field(default=None, description="When the action should be done by.")
    photons_per_min: Annotated[float, Field(ge=0, le=1e9), Typed] | None = None
    temperature_rise_c: Annotated[float, Field(ge=0, le=1000), Typed] | None = None
    note: Sentence | None = None
    closed_on: Day | None = Field(default=None, description="When it was dealt with.")


class PictureOut(Output):
    id: int
    kind: PictureKind
    problem: str | None


class FindingOut(Output):
    id: int
    string_id: int
    line: str
    tower: str
    string: str
    found_at: datetime
    component: Component
    severity: FindingSeverity
    action: RepairTask
    due_on: date | None
    photons_per_min: float | None
    temperature_rise_c: float | None
    note: str | None
    state: Literal["open", "closed", "voided"]
    closed_on: date | None
    closed_by_order_id: int | None
    created_by: str
    void_reason: str | None
    pictures: list[PictureOut]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        string = finding.string
        names = {"line": string.tower.line.name, "tower": string.tower.name, "string": string.name}
        own = {name: getattr(finding, name) for name in cls.model_fields.keys() - names.keys()}
        return cls.model_validate(own | names)


class FindingQuery(Paging):
    line_id: RowId | None = None
    string_id: RowId | None = None
    severity: FindingSeverity | None = None
    state: Literal["open", "closed", "voided", "all"] = "open"


class RepairOrderIn(Input):
    task: RepairTask
    crew: Name
    planned_on: Day
    method: WashMethod | None = Field(default=None, description="Only an inspection needs none.")
    string_ids: Ids = Field(default=[])
    finding_ids: Ids = Field(default=[], description="Their strings join the order.")
    notes: Notes | None = None


class RepairCompletion(Input):
    done_at: PastMoment
    done_string_ids: Annotated[Ids, Field(min_length=1)]
    insulator_type: Name | None = Field(
        default=None, description="Of a replacement, from the catalogue. Null for like with like."
    )
    units: Units | None = None
    note: Sentence | None = None

    @model_validator(mode="after")
    def has_units_with_its_type(self) -> Self:
        if bool(self.insulator_type) != bool(self.units):
            raise ValueError("Give both the new type and its units, or neither for like with like.")
        return self


class RepairItemOut(Output):
    string_id: int
    done: bool
    event_id: int | None
    breach: str | None = Field(description="The hold that the work was done against.")


class RepairOrderOut(Output):
    id: int
    number: str
    task: RepairTask
    state: OrderState
    crew: str
    planned_on: date
    method: WashMethod | None
    notes: str | None
    finding_ids: list[int]
    done_at: datetime | None
    closed_by: str | None
    closing_note: str | None
    items: list[RepairItemOut]


class RepairOrderQuery(Paging):
    state: OrderState | None = None
    string_id: RowId | None = None
