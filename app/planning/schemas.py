from datetime import date, datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field

from app.core.fields import Day, Input, Name, Output, RowId, Sentence, Typed
from app.core.jobs import JobState
from app.core.paging import Paging
from app.core.preferences import Preferences
from app.planning.models import AdjustmentKind, PlanItem, PlanState, PlanSurvey
from app.work_orders.schemas import StringIds, Waypoint
from ml.grading.grades import Grade
from ml.planning.methods import WashMethod
from ml.planning.problem import Costs, Obstacle
from ml.planning.surveys import InspectionRequests, SurveyKind

MAX_DAYS = 92
_COSTS, _REQUESTS = Costs(), InspectionRequests()

OBSTACLES = {
    Obstacle.NO_CREW: "No crew has a free working day.",
    Obstacle.NO_OUTAGE: "It needs an outage on a dead-washing crew's working day.",
    Obstacle.NEEDS_APPROVAL: "Live washing needs an engineer's approval; else it needs an outage.",
    Obstacle.WEATHER: "Each day that it could have has weather that stops the work.",
    Obstacle.NOT_PERMITTED: "The live-washing rules permit no crew's cleaning method on it.",
    Obstacle.PIN: "No suitable crew is free where it is pinned.",
    Obstacle.PIN_OUTSIDE_OUTAGE: "It is pinned to a day when its circuit has no outage.",
    Obstacle.PINNED_LATER: "It is pinned to a day after this plan ends.",
    Obstacle.TOO_FAR: "No crew can get there and back in a day, or within the outage.",
    Obstacle.NO_ROOM: "The crews' days are full.",
    Obstacle.EXCLUDED: "A planner excluded it.",
}


class PlanRules(Preferences):
    group = "planning"

    minutes_per_tower: Annotated[float, Field(ge=0, le=480), Typed] = _COSTS.minutes_per_tower
    minutes_per_string: Annotated[float, Field(ge=0, le=480), Typed] = _COSTS.minutes_per_string
    road_factor: Annotated[float, Field(ge=1, le=10), Typed] = _COSTS.road_factor
    bundle_days: Annotated[int, Field(ge=0, le=365), Typed] = _COSTS.bundle_days
    inspected_towers_per_day: Annotated[int, Field(ge=0, le=5000), Typed] = _REQUESTS.towers_per_day
    swabs_per_day: Annotated[int, Field(ge=0, le=500), Typed] = _REQUESTS.swabs_per_day


class ScheduleQuery(Paging):
    days: int = Field(default=30, ge=0, le=3650)


class PlanIn(Input):
    first_day: Day | None = Field(default=None, description="Today if left out.")
    days: Annotated[int, Field(ge=1, le=MAX_DAYS), Typed] = 28


class PlanSummary(BaseModel):
    strings: int
    crew_days: int
    travel_km: float
    late_strings: int = Field(description="Planned for after their due date.")
    left_out: int
    left_out_risk: float = Field(description="The sum of their risks.")


class PlanOut(Output):
    id: int
    state: PlanState
    progress: float = 0
    first_day: date
    last_day: date
    message: str | None
    summary: PlanSummary | None
    created_at: datetime
    created_by: str


class ComparisonIn(Input):
    crew_id: RowId = Field(description="The crew to double, and to do without.")


class Comparison(BaseModel):
    crew: str
    one_fewer: PlanSummary
    as_now: PlanSummary
    one_more: PlanSummary


class ComparisonOut(BaseModel):
    state: JobState | None
    progress: float
    error: str | None
    result: Comparison | None


class PlanChanges(BaseModel):
    """What has happened since a plan was made."""

    sentences: list[str]
    examples: list[str]
    token: str | None = Field(description="Pass it as `despite` to approve the plan all the same.")


class PlanApproval(Input):
    through: Day | None = Field(default=None, description="The last day to approve; else all.")
    route_ids: list[RowId] = Field(default_factory=list, max_length=10_000)
    draft: bool = False
    despite: Name | None = None


class Approved(BaseModel):
    order_ids: list[int]
    withheld: list[str] = Field(description="What was not ordered, and why. It stays due.")


class RouteQuery(Paging):
    day: Day | None = None
    crew_id: RowId | None = None


class RouteOut(Output):
    id: int
    day: date
    crew_id: int
    crew: str
    method: WashMethod
    base_latitude: float | None
    base_longitude: float | None
    travel_km: float
    minutes: float
    late_strings: int
    order_id: int | None
    stops: list[Waypoint]


class ItemQuery(Paging):
    left_out: bool | None = None
    obstacle: Obstacle | None = None


class PlanItemOut(Output):
    day: date | None
    crew: str | None
    string_id: int
    line: str
    tower: str
    string: str
    latitude: float | None
    longitude: float | None
    grade: Grade | None
    due_on: date | None
    risk: float
    reason: str
    obstacle: Obstacle | None
    why_left_out: str | None

    @classmethod
    def of(cls, item: PlanItem) -> Self:
        string, route = item.condition.string, item.route
        return cls(
            day=route.day if route else None,
            crew=route.crew.name if route else None,
            string_id=string.id,
            line=string.tower.line.name,
            tower=string.tower.name,
            string=string.name,
            latitude=string.tower.latitude,
            longitude=string.tower.longitude,
            grade=item.condition.grade,
            due_on=item.due_on,
            risk=item.risk,
            reason=item.condition.reason,
            obstacle=item.obstacle,
            why_left_out=OBSTACLES[item.obstacle] if item.obstacle else None,
        )


class SurveyQuery(Paging):
    kind: SurveyKind | None = None


class SurveyOut(Output):
    kind: SurveyKind
    day: date | None
    string_id: int
    line: str
    tower: str
    string: str
    worth: float

    @classmethod
    def of(cls, survey: PlanSurvey) -> Self:
        tower = survey.string.tower
        names = {"line": tower.line.name, "tower": tower.name, "string": survey.string.name}
        return cls.model_validate(vars(survey) | names)


class AdjustmentIn(Input):
    """To move work, pin it to another day or crew."""

    kind: AdjustmentKind
    string_ids: StringIds
    day: Day | None = None
    crew_id: RowId | None = None
    until: Day | None = Field(default=None, description="The last day of an exclusion.")
    why: Sentence | None = None


class Release(Input):
    string_ids: StringIds


class AdjustmentOut(Output):
    string_id: int
    kind: AdjustmentKind
    day: date | None
    crew_id: int | None
    until: date
    why: str | None
    created_by: str
