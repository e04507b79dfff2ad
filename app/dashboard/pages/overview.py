import sqlalchemy as sa
from fastapi import APIRouter, Response

from app.accounts.access import Viewer
from app.alarms import service as alarms
from app.alarms.schemas import AlarmQuery
from app.conditions import queries, review_queue, savings
from app.conditions.schemas import StringQuery
from app.core import clock
from app.planning import service as planning
from app.recordings.flights import service as flights
from app.recordings.models import Recording, State
from app.work_orders.models import OPEN, WorkOrder

router = APIRouter()


@router.get("/")
def overview_page(caller: Viewer) -> Response:
    count = sa.select(sa.func.count())
    with caller.read() as db:
        return caller.render(
            "dashboard/overview.html",
            alarms=alarms.search(db, AlarmQuery(active=True, order="gravest", limit=5)).items,
            alarm_count=alarms.active_count(db),
            due_count=planning.due_count(db, clock.today(caller.zone)),
            waiting_count=db.scalar(count.where(Recording.state == State.NEEDS_INPUT)),
            unconfirmed=flights.unconfirmed_counts(db),
            review_count=review_queue.count(db),
            order_count=db.scalar(count.where(WorkOrder.state.in_(OPEN))),
            savings=savings.total(db),
            grade_counts=queries.grade_counts(db),
            worst=queries.search(db, StringQuery(order="worst", limit=8)).items,
        )
