"""What has changed since a plan was made, among the days that are still to approve."""

import heapq

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import RETIRED, String
from app.conditions.models import Condition
from app.core import clock, formats, preferences
from app.planning import inputs
from app.planning.models import Plan, PlanItem, PlanRoute
from app.planning.schemas import PlanChanges
from app.work_orders import safety
from app.work_orders.service import ON_ORDER

EXAMPLES = 5
RISK_STEP = 5


def changes(db: Session, plan: Plan) -> PlanChanges:
    now = inputs.basis(db, plan.first_day, plan.last_day)
    sentences = [text for text, digest in now.items() if (plan.basis or {}).get(text) != digest]
    strings = {
        what: db.connection()
        .execute(found.with_only_columns(Condition.string_id, Condition.risk))
        .all()
        for what, found in _changed_strings(db, plan).items()
    }
    sentences += [
        f"{formats.count(len(rows), 'string has', 'strings have')} {what}."
        for what, rows in strings.items()
        if rows
    ]
    sentences += _lost_days(db, plan)
    risks = {string_id: risk for rows in strings.values() for string_id, risk in rows}
    ids = sorted(risks)
    worst = heapq.nlargest(EXAMPLES, ids, key=risks.__getitem__)
    # Risk drifts from day to day, but a hazard adds tens: the planner must see that afresh.
    seen = [ids, [risks[string_id] // RISK_STEP for string_id in ids]]
    labels = register.labels(db, worst)
    return PlanChanges(
        sentences=sentences,
        examples=[labels[string_id] for string_id in worst],
        token=inputs.digest([plan.id, sentences, now, seen]) if sentences else None,
    )


def _changed_strings(db: Session, plan: Plan) -> dict[str, sa.Select[int]]:
    """By what has happened to them."""
    waiting = sa.select(PlanItem.string_id).select_from(PlanItem)
    waiting = waiting.outerjoin(PlanRoute, PlanRoute.id == PlanItem.route_id)
    waiting = waiting.where(PlanItem.plan_id == plan.id, PlanRoute.order_id.is_(None))
    judged = waiting.join(PlanItem.condition).join(Condition.string)
    still_overdue = sa.and_(PlanItem.due_on <= plan.first_day, Condition.due_on <= plan.first_day)
    differs = sa.or_(
        PlanItem.due_on.is_distinct_from(Condition.due_on) & still_overdue.is_not(sa.true()),
        PlanItem.evidence_at.is_distinct_from(Condition.evidence_at),
        PlanItem.last_washed_at.is_distinct_from(Condition.last_washed_at),
        PlanItem.hazard.is_distinct_from(Condition.hazard),
        PlanItem.circuit_id.is_distinct_from(String.circuit_id),
        PlanItem.awaits_approval != safety.awaits_approval(db).self_group(),
        String.retired_at.is_not(None),
    )
    unplanned = sa.select(Condition.string_id).where(
        Condition.string_id.not_in(RETIRED),
        Condition.due_on <= plan.last_day,
        Condition.string_id.not_in(ON_ORDER),
        ~waiting.where(PlanItem.string_id == Condition.string_id).exists(),
    )
    return {
        "fallen due": unplanned,
        "new evidence or a new due date": judged.where(differs),
        "gone on another order": judged.where(PlanItem.string_id.in_(ON_ORDER)),
    }


def _lost_days(db: Session, plan: Plan) -> list[str]:
    waiting = sa.select(PlanRoute.crew_id, PlanRoute.day).filter_by(plan_id=plan.id, order_id=None)
    days = [(crew_id, day) for crew_id, day in db.execute(waiting)]
    today = clock.today(preferences.site_zone(db))
    taken = inputs.taken_days(db, plan.first_day, plan.last_day)
    counts = {
        "passed": sum(day < today for _, day in days),
        "been given another order": sum(pair in taken for pair in days),
    }
    return [
        f"{formats.count(count, 'crew day has', 'crew days have')} {what}."
        for what, count in counts.items()
        if count
    ]
