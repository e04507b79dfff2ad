"""Crews, an outage, orders in each state, and a plan that the demo's own workers make."""

from datetime import timedelta
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Line, String, Tower
from app.core import clock, preferences
from app.core.site import Site
from app.planning import plans
from app.planning.schemas import PlanIn
from app.work_orders import crews, entries, outages, safety, service
from app.work_orders.methods import Method
from app.work_orders.models import WorkOrder
from app.work_orders.schemas import Completion, CrewIn, EntryIn, OrderIn, OutageIn, WorkRules

CHECKLIST = ["Permit received", "Water resistivity measured", "Wind checked", "Truck earthed"]
LIVE, DEAD = "Jet truck", "Climbing crew"


def build(site: Site) -> None:
    with site.write() as db:
        today = clock.today(preferences.site_zone(db))
        # Live-washing limits are a utility's own to enter, so even the demo has none.
        preferences.store(db, WorkRules(checklist=CHECKLIST))
        for name, method, strings in ((LIVE, Method.LIVE, 18), (DEAD, Method.DEAD, 12)):
            crew = CrewIn(
                name=name, method=method, strings_per_day=strings, latitude=-22.96, longitude=14.51
            )
            crews.save(db, crew)
        first, last = today + timedelta(days=5), today + timedelta(days=9)
        outages.add(db, OutageIn(line="Coast", circuit="1", first_day=first, last_day=last))

        done = _order(db, ["T1", "T2"], -2)
        washed = [item.string_id for item in done.items[:-1]]
        signed = Completion(
            washed_at=clock.now() - timedelta(days=2),
            washed_string_ids=washed,
            skip_reason="Out of water",
            checked=CHECKLIST,
        )
        service.complete(db, done.id, signed)
        begun = _order(db, ["T3", "T4", "T5"], 0)
        mark = {"key": uuid4().hex, "made_at": clock.now(), "revision": begun.revision}
        mark |= {"kind": "washed", "string_id": begun.items[0].string_id}
        entries.receive(db, begun.id, EntryIn.model_validate(mark))
        plans.request(db, PlanIn())


def _order(db: Session, towers: list[str], in_days: int) -> WorkOrder:
    on_towers = sa.select(String.id).join(Tower).join(Line).where(Tower.name.in_(towers))
    ids = set(db.scalars(on_towers.where(Line.name == "Cement works")))
    allowed = sorted(ids - safety.unapproved(db, ids).keys())
    day = clock.today(preferences.site_zone(db)) + timedelta(days=in_days)
    return service.create(db, OrderIn(crew=LIVE, planned_on=day, string_ids=allowed))
