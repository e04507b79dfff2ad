"""A crew's issued orders as iCalendar."""

from datetime import timedelta
from urllib.parse import urlsplit

import sqlalchemy as sa
from icalendar import Calendar, Event
from sqlalchemy.orm import Session

from app.core import clock, formats, preferences
from app.work_orders.models import OrderState, WashCrew, WorkOrder

LOOK_BACK = timedelta(days=60)


def feed(db: Session, crew: WashCrew, site_url: str) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//Creepage//Work orders//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", f"Washing: {crew.name}")
    since = clock.today(preferences.site_zone(db)) - LOOK_BACK
    issued = sa.select(WorkOrder).filter_by(crew_id=crew.id).where(WorkOrder.issued_at.is_not(None))
    for order in db.scalars(issued.where(WorkOrder.planned_on >= since).order_by(WorkOrder.id)):
        calendar.add_component(_event(order, site_url))
    return bytes(calendar.to_ical())


def _event(order: WorkOrder, site_url: str) -> Event:
    towers = list(dict.fromkeys(item.string.tower for item in order.items))
    cancelled, url = order.state is OrderState.CANCELLED, f"{site_url}field/orders/{order.id}"
    work = f"{order.method or ''} wash, {formats.count(len(towers), 'tower')}".strip()
    properties = {
        "uid": f"{order.number}@{urlsplit(site_url).hostname}",
        "dtstamp": clock.now(),
        "sequence": order.revision,
        "dtstart": order.planned_on,
        "dtend": order.planned_on + timedelta(days=1),
        "summary": f"{order.number}: {'cancelled' if cancelled else work}",
        "location": towers[0].label,
        "description": "\n".join([*(tower.label for tower in towers), url]),
        "url": url,
        "status": "CANCELLED" if cancelled else "CONFIRMED",
    }
    event = Event()
    for name, value in properties.items():
        event.add(name, value)
    return event
