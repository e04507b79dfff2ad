"""Crews, an outage, orders in each state, and a plan that the demo's own workers make."""

import time
from datetime import timedelta
from uuid import uuid4

import sqlalchemy as sa
import time_machine
from sqlalchemy.orm import Session

from app.alarms import wet_weather
from app.assets.models import String, Tower
from app.conditions.models import Condition
from app.core import clock, jobs, preferences
from app.core.site import Site
from app.planning import plans
from app.planning.schemas import PlanIn
from app.recordings import service as recordings
from app.sensors import windows
from app.work_orders import crews, entries, outages, service
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import (
    Completion,
    CrewIn,
    EntryIn,
    OrderIn,
    OrderQuestion,
    OutageIn,
    WorkRules,
)
from cli.demo.utility import CEMENT, COAST, DEPOT, POORLY_WASHED_TOWER, MadeUpLine, string_at
from ml.planning.methods import WashMethod

CHECKLIST = ["Permit received", "Water resistivity measured", "Wind checked", "Truck earthed"]
LIVE, DEAD = "Jet truck", "Climbing crew"
TOWERS_AN_ORDER = 2


def build(site: Site) -> None:
    with site.write() as db:
        today = clock.today(preferences.site_zone(db))
        # Live-washing limits are a utility's own to enter, so even the demo has none.
        preferences.store(db, WorkRules(checklist=CHECKLIST))
        base = {"latitude": DEPOT[0], "longitude": DEPOT[1]}
        for name, method, strings in ((LIVE, WashMethod.LIVE, 9), (DEAD, WashMethod.DEAD, 6)):
            crew = {"name": name, "method": method, "strings_per_day": strings}
            crews.save(db, CrewIn.model_validate(crew | base))
        first, last = today + timedelta(days=4), today + timedelta(days=6)
        outages.add(db, OutageIn(line=COAST.name, circuit="1", first_day=first, last_day=last))
        with time_machine.travel(clock.now() - timedelta(days=4)):
            service.cancel(db, _order(db, CEMENT, 0).id, "Too windy to spray")
        with time_machine.travel(clock.now() - timedelta(days=2)):
            _complete(db, _order(db, CEMENT, 0))
        _begin(db, _order(db, COAST, 0))
        _order(db, CEMENT, 1)
        _order(db, COAST, 3, draft=True)


def plan_once_graded(site: Site) -> None:
    """Any sooner, and the uploads' results would put the plan out of date."""
    while _is_grading(site):
        time.sleep(0.3)
    with site.write() as db:
        wet_weather.warn(db)
        plans.request(db, PlanIn(days=35))


def _is_grading(site: Site) -> bool:
    with site.read() as db:
        return not jobs.pending_kinds(db).isdisjoint({recordings.GRADE_JOB, windows.CLOSE_JOB})


def _order(db: Session, line: MadeUpLine, in_days: int, *, draft: bool = False) -> WorkOrder:
    """For the towers that fall due first, but for the one that is about to make the news."""
    spared = string_at(db, COAST, POORLY_WASHED_TOWER).tower_id
    busy = db.scalars(sa.select(String.tower_id).where(String.id.in_(service.ON_ORDER))).all()
    towers = (
        sa.select(String.tower_id)
        .join(Condition, Condition.string_id == String.id)
        .where(String.tower_id.not_in([spared, *busy]))
        .where(String.tower.has(Tower.line.has(name=line.name)))
        .group_by(String.tower_id)
        .order_by(sa.func.max(Condition.due_on), String.tower_id)
    )
    chosen = db.scalars(towers.limit(TOWERS_AN_ORDER)).all()
    ids = list(db.scalars(sa.select(String.id).where(String.tower_id.in_(chosen))))
    day = clock.today(preferences.site_zone(db)) + timedelta(days=in_days)
    typed = OrderIn(
        crew=LIVE, planned_on=day, string_ids=ids, draft=draft, confirm=[*OrderQuestion]
    )
    return service.create(db, typed)  # Whatever the weekday and the weather.


def _complete(db: Session, order: WorkOrder) -> None:
    signed = Completion(
        washed_at=clock.now(),
        washed_string_ids=[item.string_id for item in order.items[:-1]],
        skip_reason="Out of water",
        checked=CHECKLIST,
    )
    entries.complete(db, order.id, signed)


def _begin(db: Session, order: WorkOrder) -> None:
    mark = {"key": uuid4().hex, "made_at": clock.now(), "revision": order.revision}
    mark |= {"kind": "washed", "string_id": order.items[0].string_id}
    entries.receive(db, order.id, EntryIn.model_validate(mark))
