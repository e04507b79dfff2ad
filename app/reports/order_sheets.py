"""Work orders as crews carry them, and as they stand once closed."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from app.assets.models import Tower
from app.core import clock, formats, preferences
from app.core.storage import MissingFileError, Storage, get_bytes
from app.reports import pictures
from app.work_orders import briefing, entries, photos
from app.work_orders.briefing import BriefingTask
from app.work_orders.models import EntryKind, EntryState, FieldEntry, ItemOutcome, WorkOrder

MOST_PHOTOS = 60


def letterhead(db: Session) -> dict[str, Any]:
    site = preferences.load(db, preferences.SitePreferences)
    printed = formats.moment(clock.now(), ZoneInfo(site.time_zone))
    return {"utility": site.utility_name or "Creepage", "printed": printed}


def position(tower: Tower) -> str:
    return "" if tower.latitude is None else f"{tower.latitude:.5f}, {tower.longitude:.5f}"


def sheets(db: Session, orders: Sequence[WorkOrder], site_url: str) -> dict[str, Any]:
    return letterhead(db) | {"orders": [_sheet(db, order, site_url) for order in orders]}


def _sheet(db: Session, order: WorkOrder, site_url: str) -> dict[str, Any]:
    zone, brief = preferences.site_zone(db), briefing.of(db, order)
    as_stored = ("number", "crew", "external_ref", "permit", "reclose_block", "notes", "method")
    return {name: getattr(order, name) for name in as_stored} | {
        "state": formats.words(order.state),
        "planned_on": formats.day(order.planned_on, zone),
        "revision": str(order.revision),
        "work": f"{formats.count(len(brief.stops), 'tower')}, "
        f"{formats.count(len(order.items), 'string')}",
        "checklist": [(line, line in order.checked) for line in order.checklist],
        "limits": brief.limits,
        "cleaning": order.cleaning_method and formats.words(order.cleaning_method),
        "water": order.resistivity_ohm_cm and f"{formats.number(order.resistivity_ohm_cm)} Ω·cm",
        "circuits": [circuit.on_paper for circuit in brief.circuits],
        "dangers": brief.dangers,
        "weather": brief.weather,
        "breaches": [_breach(entry, zone) for entry in brief.breaches],
        "holds": formats.count(brief.holds, "string") if brief.holds else None,
        "qr": pictures.qr_svg(f"{site_url}field/orders/{order.id}"),
        "sketch": pictures.sketch([stop.tower for stop in brief.stops]),
        "towers": [
            {
                "label": stop.tower.label,
                "position": position(stop.tower),
                "still_live": stop.still_live,
                "dangers": stop.dangers,
                "live_rules": stop.live_rules,
                "strings": [_row(task, zone) for task in stop.tasks],
            }
            for stop in brief.stops
        ],
    }


def _breach(entry: FieldEntry, zone: ZoneInfo) -> str:
    label, when = entry.string.label if entry.string else "", formats.moment(entry.made_at, zone)
    review = f"{formats.words(entry.state)} by {entry.reviewed_by}."
    if entry.state is EntryState.IN_REVIEW:
        review = "It waits for review, and is not counted."
    what = f"{label} was reported washed against a hold by {entry.sent_by}, {when}."
    return f"{what} {entry.breach} {review}"


def _row(task: BriefingTask, zone: ZoneInfo) -> dict[str, Any]:
    item = task.item
    return {
        "name": item.string.name,
        "circuit": item.string.circuit.name if item.string.circuit else "?",
        "grade": item.grade,
        "reason": item.reason,
        "hold": task.hold,
        "remark": task.remark,
        "outcome": item.outcome,
        "breached": bool(task.breaches),
        "marked": formats.moment(item.marked_at, zone),
        "comment": item.skip_reason or task.result,
    }


def _shrunk_photo(storage: Storage, key: str) -> bytes | None:
    """One that is lost, or that no job has decoded yet, must not cost the whole report."""
    try:
        return get_bytes(storage, key) if photos.is_shrunk(key) else None
    except MissingFileError:
        return None


def completion(db: Session, storage: Storage, order: WorkOrder, site_url: str) -> dict[str, Any]:
    zone, told = preferences.site_zone(db), entries.of_order(db, order.id)

    def caption(entry: FieldEntry) -> str:
        about = f"{entry.string.label}, " if entry.string else ""
        return f"{about}{formats.moment(entry.made_at, zone)}, {entry.sent_by}"

    taken = [(entry.storage_key, caption(entry)) for entry in told if entry.storage_key]
    shown = [
        (pictures.photo_svg(jpeg), text)
        for key, text in taken[:MOST_PHOTOS]
        if (jpeg := _shrunk_photo(storage, key))
    ]
    closed = f"{formats.moment(order.closed_at, zone)} by {order.closed_by}"
    return letterhead(db) | {
        "order": _sheet(db, order, site_url),
        "closed": closed if order.closed_at else "Not yet",
        "closing_note": order.closing_note,
        "washed": f"{order.count(ItemOutcome.WASHED)} of {len(order.items)}",
        "skipped": str(order.count(ItemOutcome.SKIPPED)),
        "in_review": sum(entry.state is EntryState.IN_REVIEW for entry in told),
        "readings": [
            (formats.number(entry.detail["resistivity_ohm_cm"]), caption(entry))
            for entry in told
            if "resistivity_ohm_cm" in entry.detail
        ],
        "notes": [(entry.text, caption(entry)) for entry in told if entry.kind is EntryKind.NOTE],
        "photos": shown,
        "more_photos": len(taken) - len(shown),
    }
