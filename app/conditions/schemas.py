from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import Field

from app.assets.models import Material
from app.conditions.models import Condition, Standing
from app.core.fields import Day, Name, Output, Typed
from app.core.paging import Paging
from app.core.preferences import Preferences
from ml.assessment import Hazard
from ml.grades import Grade

Days = Annotated[int, Field(ge=0, le=3650), Typed]


class WashingRules(Preferences):
    group = "washing"

    calendar_days: Annotated[Days, Field(ge=1)] = 365
    grade_iv_days: Days = 7
    grade_iii_days: Days = 60
    fresh_days: Annotated[Days, Field(ge=1)] = 180


class StringQuery(Paging):
    line: Name | None = None
    tower: Name | None = None
    search: Name | None = None
    grade: Grade | None = None
    status: Standing | None = None
    due_by: Day | None = None
    needs_inspection: bool | None = None
    order: Literal["register", "worst", "due"] = "register"


class ConditionOut(Output):
    status: Standing
    grade: Grade | None
    esdd_mg_cm2: float | None
    esdd_low: float | None
    esdd_high: float | None
    trusted: bool
    inferred: bool
    conflict: bool
    hazard: Hazard | None
    flashed_over: bool
    limit_mg_cm2: float | None
    limit_on: date | None
    build_up_mg_cm2_year: float | None
    risk: float
    evidence_at: datetime | None
    stale_at: datetime | None
    last_washed_at: datetime | None
    needs_inspection: bool
    inspect_on: date | None
    inspect_worth: float
    calendar_due_on: date | None
    postponed: bool
    due_on: date | None
    reason: str


class StringOut(Output):
    id: int
    line: str
    tower: str
    string: str
    tower_id: int
    tag: str
    external_ref: str | None
    latitude: float | None
    longitude: float | None
    zone: str | None
    site_class: str | None
    circuit: str | None
    phase: str | None
    orientation: str | None
    voltage_kv: float | None
    creepage_mm: float | None
    material: Material | None
    wash_interval_days: int | None
    retired_at: datetime | None
    condition: ConditionOut

    @classmethod
    def of(cls, condition: Condition) -> Self:
        string, tower = condition.string, condition.string.tower
        named = {
            "line": tower.line.name,
            "tower": tower.name,
            "string": string.name,
            "circuit": string.circuit and string.circuit.name,
            "condition": condition,
        }
        return cls.model_validate(vars(tower) | vars(string) | named)
