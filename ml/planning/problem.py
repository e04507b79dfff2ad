"""What the planner is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum

from ml.planning.methods import WashMethod

SHORTEST_OUTAGE_HOURS = 2


@dataclass(frozen=True, slots=True)
class TowerPoint:
    """A tower. `position` counts along its line, and stands in for missing coordinates."""

    tower_id: int
    latitude: float | None = None
    longitude: float | None = None
    line_id: int = 0
    position: int = 0


@dataclass(frozen=True, slots=True)
class WashTask:
    """A string to wash. One due after the last day is washed only if its tower is visited."""

    string_id: int
    tower_id: int
    due_on: date
    risk: float = 1.0
    """0 for a string surely under its limit, about 1 for one over it, more for an emergency."""
    circuit_id: int | None = None
    live_allowed: bool = True
    pinned_day: date | None = None
    pinned_crew_id: int | None = None
    excluded_until: date | None = None
    barred_crew_ids: frozenset[int] = frozenset()
    """Their way of cleaning is not permitted on this string."""


@dataclass(frozen=True, slots=True)
class CrewProfile:
    """A crew, as far as planning goes. With no base, its day starts at its first tower."""

    crew_id: int
    method: WashMethod = WashMethod.LIVE
    weekdays: frozenset[int] = frozenset(range(5))
    """Monday is 0."""
    strings_per_day: int = 36
    hours_per_day: float = 8.0
    speed_kmh: float = 40.0
    latitude: float | None = None
    longitude: float | None = None
    days_off: frozenset[date] = frozenset()


@dataclass(frozen=True, slots=True)
class OutagePeriod:
    """A circuit is out of service on these days, both included."""

    circuit_id: int
    first_day: date
    last_day: date
    hours: float = 24.0
    """How long a crew can work in it on each of them. Under 24 on a day that it covers in part."""

    @property
    def is_workable(self) -> bool:
        return self.hours >= SHORTEST_OUTAGE_HOURS


@dataclass(frozen=True, slots=True)
class Costs:
    """How long work takes, and what the planner trades against a minute of a crew's time."""

    minutes_per_tower: float = 20.0
    minutes_per_string: float = 6.0
    road_factor: float = 1.3
    """Road distance over straight-line distance."""
    crew_day_minutes: float = 120.0
    """For turning a crew out at all, which makes for fewer and fuller days."""
    early_minutes: float = 0.5
    """Per string and day before its tower falls due."""
    late_minutes: float = 60.0
    """Per string and day past its due date, times its risk plus `least_risk`."""
    least_risk: float = 0.1
    left_out_days: int = 30
    """A string left out counts as washed this long after the last day..."""
    left_out_minutes: float = 1440.0
    """...and costs this much more, so that no drive is a reason to leave it out."""
    bundle_days: int = 14
    """A string due this soon after the first on its tower is washed in the same visit."""


@dataclass(frozen=True, slots=True)
class PlanningProblem:
    first_day: date
    last_day: date
    towers: Sequence[TowerPoint]
    tasks: Sequence[WashTask]
    crews: Sequence[CrewProfile]
    outages: Sequence[OutagePeriod] = ()
    bad_weather: Mapping[int, frozenset[date]] = field(default_factory=dict)
    """By tower id, the days too windy or cold to wash."""
    costs: Costs = Costs()
    bad_for_live: Mapping[int, frozenset[date]] = field(default_factory=dict)
    """By tower id, the days too wet or hot to wash live."""

    @property
    def days(self) -> list[date]:
        count = (self.last_day - self.first_day).days + 1
        return [self.first_day + timedelta(days=day) for day in range(count)]


@dataclass(frozen=True, slots=True)
class TowerCall:
    tower_id: int
    string_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class CrewRoute:
    """One crew's day, with the towers in driving order."""

    crew_id: int
    day: date
    calls: tuple[TowerCall, ...]
    travel_km: float
    minutes: float


class Obstacle(StrEnum):
    NO_CREW = "no_crew"
    NO_OUTAGE = "no_outage"
    NEEDS_APPROVAL = "needs_approval"
    WEATHER = "weather"
    NOT_PERMITTED = "not_permitted"
    PIN = "pin"
    PIN_OUTSIDE_OUTAGE = "pin_outside_outage"
    TOO_FAR = "too_far"
    NO_ROOM = "no_room"
    EXCLUDED = "excluded"
    PINNED_LATER = "pinned_later"
    """To a day after the last. The solver never sees such a string."""


@dataclass(frozen=True, slots=True)
class Leftover:
    string_id: int
    risk: float
    obstacle: Obstacle


@dataclass(frozen=True, slots=True)
class Schedule:
    """Each string due by the last day is on exactly one route, or among the leftovers."""

    routes: tuple[CrewRoute, ...]
    leftovers: tuple[Leftover, ...]
    """Highest risk first."""
    cost_minutes: float
    """Driving, setting up, crew days, earliness, lateness and leftovers, weighed by `Costs`."""
