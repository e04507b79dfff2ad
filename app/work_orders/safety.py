"""Which strings may be washed live, and which are dead on a day."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments.models import Assessment
from app.assets.models import Flashover, String
from app.conditions.models import Condition
from app.core import audit, clock, formats, preferences
from app.core.database import actor_of
from app.core.errors import FieldError
from app.recordings.models import Recording
from app.work_orders import outages
from app.work_orders.models import LiveApproval
from app.work_orders.schemas import ApprovalIn, WorkRules
from ml.grading.assessment import HazardKind
from ml.planning.methods import Method

APPROVAL_LIFE = timedelta(days=30)
ESDD_DRIFT = 1.25
"""An approval outlasts ordinary build-up, but not an estimate that rises by more than this."""


def _restricted(rules: WorkRules) -> sa.ColumnElement[bool]:
    """Heavy activity can come with no figure, so it counts as above any limit."""
    causes = [Condition.flashed_over.is_(True), Condition.hazard == HazardKind.FLASHOVER]
    if rules.live_limit_mg_cm2 is not None:
        causes.append(Condition.esdd_high > rules.live_limit_mg_cm2)
        causes.append(Condition.hazard == HazardKind.HEAVY_ACTIVITY)
    return sa.or_(*causes)


def _approval_stands() -> sa.ColumnElement[bool]:
    """It ends with any new evidence or wash, since the engineer did not see that."""
    reported = sa.exists().where(
        Flashover.string_id == LiveApproval.string_id,
        Flashover.created_at > LiveApproval.created_at,
    )
    recorded = sa.exists().where(
        Recording.string_id == LiveApproval.string_id,
        Assessment.id == Recording.assessment_id,
        Assessment.hazard.is_not(None),
        Assessment.created_at > LiveApproval.created_at,
    )
    return sa.and_(
        ~reported,
        ~recorded,
        LiveApproval.string_id == Condition.string_id,
        LiveApproval.expires_at > clock.now(),
        LiveApproval.evidence_at.is_not_distinct_from(Condition.evidence_at),
        LiveApproval.last_washed_at.is_not_distinct_from(Condition.last_washed_at),
        sa.func.coalesce(LiveApproval.esdd_high, 0) * ESDD_DRIFT
        >= sa.func.coalesce(Condition.esdd_high, 0),
    )


def awaits_approval(db: Session) -> sa.ColumnElement[bool]:
    """Of a row of `Condition`. Never null."""
    restricted = sa.func.coalesce(_restricted(preferences.load(db, WorkRules)), sa.false())
    return sa.and_(restricted, ~sa.exists().where(_approval_stands()))


def approvals(db: Session, string_ids: Collection[int]) -> dict[int, LiveApproval]:
    standing = sa.select(LiveApproval).join(Condition, _approval_stands())
    found = db.scalars(
        standing.where(Condition.string_id.in_(string_ids)).order_by(LiveApproval.id)
    )
    return {approval.string_id: approval for approval in found}


def approve_live(db: Session, typed: ApprovalIn) -> list[LiveApproval]:
    found = db.scalars(sa.select(Condition).where(Condition.string_id.in_(typed.string_ids))).all()
    if not found or len(found) != len(set(typed.string_ids)):
        raise FieldError("string_ids", "Choose at least one string, all from the register.")
    seen = ("string_id", "evidence_at", "last_washed_at", "esdd_high")
    told = {"engineer": typed.engineer, "why": typed.why}
    given = [
        LiveApproval(
            **{name: getattr(condition, name) for name in seen},
            **told,
            created_by=actor_of(db),
            expires_at=clock.now() + APPROVAL_LIFE,
        )
        for condition in found
    ]
    db.add_all(given)
    db.flush()
    for approval in given:
        audit.record(db, "approved live washing", f"string {approval.string_id}", **told)
    return given


def unapproved(db: Session, string_ids: Collection[int]) -> dict[int, str]:
    """Why each of these strings may not be washed live, where that is so."""
    waiting = sa.select(Condition.string_id, Condition.flashed_over, Condition.hazard)
    waiting = waiting.where(Condition.string_id.in_(string_ids), awaits_approval(db))
    return {
        string_id: (
            "It has flashed over"
            if flashed_over or hazard is HazardKind.FLASHOVER
            else "It may be above the utility's ESDD limit"
        )
        + ", so live washing needs an engineer's approval."
        for string_id, flashed_over, hazard in db.execute(waiting)
    }


def isolated_circuits(db: Session, day: date) -> set[int]:
    return {outage.circuit_id for outage in outages.between(db, day, day)}


def objections(
    db: Session, strings: Sequence[String], method: Method | None, day: date
) -> dict[int, str]:
    """By string id, why it must not be washed by this method on this day."""
    found = {}
    if method is Method.LIVE:
        found = unapproved(db, [string.id for string in strings])
    elif method is Method.DEAD:
        isolated, when = isolated_circuits(db, day), formats.day(day, preferences.site_zone(db))
        found = {
            string.id: f"Circuit {string.circuit.name} has no outage on {when}, so it is live."
            if string.circuit
            else "Its circuit is not in the register, so it counts as live."
            for string in strings
            if string.circuit_id not in isolated
        }
    return found | {string.id: "It is retired." for string in strings if string.retired_at}
