"""A work order as the crew carries it."""

from itertools import groupby
from typing import Any

from sqlalchemy.orm import Session

from app.core import preferences
from app.core.web import formats
from app.work_orders.models import WorkOrder

TEMPLATE = "work_orders/order.typ"


def order_sheet(db: Session, order: WorkOrder) -> dict[str, Any]:
    zone = preferences.site_zone(db)
    return {
        "utility": preferences.load(db, preferences.SitePreferences).utility_name or "Creepage",
        "number": order.number,
        "state": formats.words(order.state),
        "crew": order.crew,
        "planned_on": formats.day(order.planned_on, zone),
        "issued": f"{formats.moment(order.created_at, zone)} by {order.created_by}",
        "notes": order.notes,
        "towers": [
            {
                "label": tower.label,
                "position": ""
                if tower.latitude is None
                else f"{tower.latitude:.5f}, {tower.longitude:.5f}",
                "strings": [
                    {
                        "name": item.string.name,
                        "circuit": item.string.circuit.name if item.string.circuit else "",
                        "grade": item.grade or "?",
                        "reason": item.reason,
                        "outcome": item.outcome,
                    }
                    for item in items
                ],
            }
            for tower, items in groupby(order.items, key=lambda item: item.string.tower)
        ],
    }
