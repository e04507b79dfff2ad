"""What crews report from the field, perhaps days late, perhaps twice, perhaps of an old order.

An entry is never refused for being late. One that is in doubt waits for a planner instead.
"""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import washes
from app.assets.models import String
from app.assets.schemas import WashIn
from app.core import audit, clock, events, jobs
from app.core.database import actor_of
from app.core.errors import ConflictError, FieldError
from app.core.fields import CLOCK_TOLERANCE, is_future
from app.work_orders import photos, service
from app.work_orders.models import (
    UNDER_WAY,
    EntryKind,
    EntryState,
    FieldEntry,
    ItemOutcome,
    OrderItem,
    OrderState,
    WorkOrder,
)
from app.work_orders.schemas import EntryIn, EntryReview, EntryStamp

MARKS = (EntryKind.WASHED, EntryKind.SKIPPED)
DETAILS = {"checked", "permit", "reclose_block", "signed_by"}


def of_order(db: Session, order_id: int) -> Sequence[FieldEntry]:
    return db.scalars(
        sa.select(FieldEntry).filter_by(order_id=order_id).order_by(FieldEntry.id)
    ).all()


def known(db: Session, order_id: int, stamp: EntryStamp, kind: EntryKind) -> FieldEntry | None:
    entry = db.scalar(sa.select(FieldEntry).filter_by(order_id=order_id, key=stamp.key))
    if entry and (entry.kind, entry.string_id) != (kind, stamp.string_id):
        raise ConflictError("Another entry has this key. Give each entry a key of its own.")
    return entry


def _new(db: Session, order_id: int, stamp: EntryStamp, kind: EntryKind) -> FieldEntry:
    if stamp.string_id and db.get(String, stamp.string_id) is None:
        raise FieldError("string_id", "There is no such string.")
    return FieldEntry(
        **stamp.model_dump(include=set(EntryStamp.model_fields)),
        order_id=order_id,
        kind=kind,
        detail={},
        received_at=clock.now(),
        sent_by=actor_of(db),
        state=EntryState.APPLIED,
    )


def receive(db: Session, order_id: int, typed: EntryIn) -> FieldEntry:
    order, kind = service.locked(db, order_id), EntryKind(typed.kind)
    if entry := known(db, order_id, typed, kind):
        return entry
    entry = _new(db, order_id, typed, kind)
    entry.text, entry.detail = typed.text, typed.model_dump(include=DETAILS, exclude_defaults=True)
    entry.doubt = _doubt(db, order, entry, typed.revision) if kind is not EntryKind.NOTE else None
    if entry.doubt:
        entry.state = EntryState.IN_REVIEW
        events.publish(db, "order.needs_review", order_id=order_id)
    else:
        _apply(db, order, entry)
    db.add(entry)
    db.flush()
    return entry


def attach_photo(db: Session, order_id: int, stamp: EntryStamp, storage_key: str) -> FieldEntry:
    service.locked(db, order_id)
    if (entry := known(db, order_id, stamp, EntryKind.PHOTO)) is None:
        entry = _new(db, order_id, stamp, EntryKind.PHOTO)
        entry.storage_key = storage_key
        db.add(entry)
        db.flush()
        jobs.enqueue(db, photos.JOB, {"entry_id": entry.id})
    return entry


def _item(order: WorkOrder, entry: FieldEntry) -> OrderItem | None:
    return next((item for item in order.items if item.string_id == entry.string_id), None)


def _doubt(db: Session, order: WorkOrder, entry: FieldEntry, revision: int) -> str | None:
    item = _item(order, entry)
    if order.state not in UNDER_WAY or order.issued_at is None:
        return f"The order was already {order.state}." if order.closed_at else "It was a draft."
    if revision != order.revision:
        return "The order was changed after the phone loaded it."
    if is_future(entry.made_at) or entry.made_at < order.issued_at - CLOCK_TOLERANCE:
        return "Its time is in the future or before the order. The phone's clock may be wrong."
    if entry.kind in MARKS and item is None:
        return "The string is not on the order."
    contradicts = item and entry.kind in MARKS and item.outcome.value != entry.kind.value
    if item and contradicts and item.marked_at and entry.made_at < item.marked_at:
        return f"A later entry says that it was {item.outcome}."
    if entry.kind is EntryKind.SIGN_OFF:
        waiting = sa.select(FieldEntry.id).filter_by(order_id=order.id, state=EntryState.IN_REVIEW)
        if db.scalar(waiting.limit(1)):
            return "Earlier entries are waiting for review."
        if order.count(ItemOutcome.PENDING):
            return "Some strings are marked neither washed nor skipped."
    return None


def _when(entry: FieldEntry) -> datetime:
    return min(entry.made_at, entry.received_at)


def _apply(db: Session, order: WorkOrder, entry: FieldEntry) -> None:
    if entry.kind is EntryKind.NOTE:
        return
    if order.state is OrderState.ISSUED:
        order.state = OrderState.IN_PROGRESS
        audit.record(db, "started a work order", f"work order {order.id}")
        events.publish(db, "order.started", order_id=order.id)
    service.tick(order, entry.detail.get("checked", []))
    order.permit = entry.detail.get("permit", order.permit)
    order.reclose_block = entry.detail.get("reclose_block", order.reclose_block)
    if entry.kind in MARKS and entry.string_id:
        _mark(db, order, entry, entry.string_id)
    elif entry.kind is EntryKind.SIGN_OFF and order.state in UNDER_WAY:
        for item in order.items:
            if item.outcome is ItemOutcome.PENDING:
                service.mark_skipped(db, order, item, _when(entry), "Not marked by the crew.")
        by = entry.detail.get("signed_by", entry.sent_by)
        service.sign_off(db, order, by, _when(entry), entry.text)


def _mark(db: Session, order: WorkOrder, entry: FieldEntry, string_id: int) -> None:
    item = _item(order, entry)
    if item and entry.kind is EntryKind.WASHED:
        service.mark_washed(db, order, item, _when(entry))
    elif item:
        service.mark_skipped(db, order, item, _when(entry), entry.text or "")
    elif entry.kind is EntryKind.WASHED:
        washes.record(db, string_id, WashIn(washed_at=_when(entry), note=order.number))


def review(db: Session, order_id: int, typed: EntryReview) -> list[FieldEntry]:
    """Accepted entries count as though they had come in time, in the order they were made."""
    order, wanted = service.locked(db, order_id), set(typed.entry_ids)
    waiting = [entry for entry in of_order(db, order_id) if entry.state is EntryState.IN_REVIEW]
    chosen = [entry for entry in waiting if entry.id in wanted]
    if not chosen or len(chosen) != len(wanted):
        raise ConflictError("Choose entries of this order that are still waiting for review.")
    for entry in sorted(_last_words(chosen), key=_turn) if typed.accept else ():
        _apply(db, order, entry)
    for entry in chosen:
        entry.state = EntryState.ACCEPTED if typed.accept else EntryState.DISMISSED
        entry.reviewed_by = actor_of(db)
    verb = "accepted" if typed.accept else "dismissed"
    audit.record(db, f"{verb} field entries", f"work order {order_id}", count=len(chosen))
    return chosen


def _turn(entry: FieldEntry) -> tuple[bool, datetime, int]:
    return entry.kind is EntryKind.SIGN_OFF, entry.made_at, entry.id


def _last_words(entries: Sequence[FieldEntry]) -> list[FieldEntry]:
    """Without the marks that the crew itself went on to correct."""
    marks = {e.string_id: e for e in sorted(entries, key=_turn) if e.kind in MARKS}
    return [*marks.values(), *(entry for entry in entries if entry.kind not in MARKS)]
