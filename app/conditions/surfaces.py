"""What a water-repellent surface adds to a string's limit, as it wears."""

from collections.abc import Sequence
from datetime import UTC, datetime

from app.assets.insulators import WATER_REPELLENT
from app.assets.models import Material, StringEvent, StringEventKind
from app.conditions.rules import WashingRules
from app.core import clock
from ml.insulation.creepage import allowance, repellency_left


def material_factor(
    rules: WashingRules,
    material: Material | None,
    events: Sequence[StringEvent],
    installed_year: int | None,
    registered_at: datetime,
    at: datetime | None = None,
) -> float:
    """`events` are oldest first. An undated coating is as old as its string, or its entry."""
    if material not in WATER_REPELLENT:
        return 1.0
    since = registered_at
    if installed_year:
        since = min(since, datetime(installed_year, 1, 1, tzinfo=UTC))
    worst_class = 1
    for event in events:
        if event.kind is StringEventKind.REPELLENCY:
            worst_class = max(worst_class, event.repellency_class or 1)
        else:
            since, worst_class = event.occurred_at, 1
    is_coated = material is Material.COATED
    age_years = ((at or clock.now()) - since).days / 365.25 if is_coated else 0
    left = repellency_left(age_years, rules.coating_life_years, worst_class)
    return allowance(rules.coated_factor if is_coated else rules.composite_factor, left)
