"""An order to inspect, repair, coat or replace, on paper."""

from typing import Any

from sqlalchemy.orm import Session

from app.core import formats, preferences
from app.findings import orders
from app.findings.models import Finding, RepairOrder
from app.reports.order_sheets import letterhead, position


def _told(finding: Finding) -> str:
    said = f"{formats.words(finding.component)}, {finding.severity}. {finding.note or ''}"
    return f"Voided: {said}" if finding.voided_at else said


def sheet(db: Session, order: RepairOrder) -> dict[str, Any]:
    zone, briefing = preferences.site_zone(db), orders.briefing(db, order)
    findings = orders.findings_of(db, order)
    facts = {
        "Crew": order.crew,
        "Day": formats.day(order.planned_on, zone),
        "Method": formats.words(order.method or "from a distance"),
        "State": formats.words(order.state),
        "Notes": order.notes,
        "Done": order.done_at and formats.moment(order.done_at, zone),
        "Closed by": order.closed_by,
        "Closing note": order.closing_note,
    }
    return letterhead(db) | {
        "number": order.number,
        "task": order.task,
        "is_cancelled": order.state == "cancelled",
        "facts": list(facts.items()),
        "circuits": briefing.circuits,
        "items": [
            {
                "label": item.string.label,
                "position": position(item.string.tower),
                "circuit": item.string.circuit.name if item.string.circuit else formats.MISSING,
                "findings": [_told(each) for each in findings if each.string_id == item.string_id],
                "hold": briefing.holds.get(item.string_id),
                "breach": item.breach,
                "done": item.done,
            }
            for item in order.items
        ],
    }
