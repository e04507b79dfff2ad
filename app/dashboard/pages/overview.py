import sqlalchemy as sa
from fastapi import APIRouter, Response

from app.accounts.access import Viewer
from app.alarms import service as alarms
from app.alarms.schemas import AlarmQuery
from app.assessments import flight_report
from app.conditions import queries
from app.conditions.schemas import StringQuery
from app.core import clock
from app.dashboard import first_steps, strips, tallies
from app.recordings.models import CONFIRMED, Recording, State
from app.work_orders.models import OPEN, WorkOrder

router = APIRouter()


@router.get("/")
def overview_page(caller: Viewer) -> Response:
    count, months = sa.select(sa.func.count()), strips.recent_months(clock.today(caller.zone))
    with caller.read() as db:
        figures = tallies.present(db)
        return caller.render(
            "dashboard/overview.html",
            steps=first_steps.steps(db),
            figures=figures,
            savings=figures.savings,
            months=months,
            mix=tallies.by_month(db) | {months[-1]: figures},
            alarms=alarms.search(db, AlarmQuery(active=True, order="gravest", limit=3)).items,
            alarm_count=alarms.active_count(db),
            waiting_count=db.scalar(count.where(CONFIRMED, Recording.state == State.NEEDS_INPUT)),
            unconfirmed=flight_report.unconfirmed_counts(db),
            order_count=db.scalar(count.where(WorkOrder.state.in_(OPEN))),
            worst=queries.search(db, StringQuery(order="worst", limit=8)).items,
        )
