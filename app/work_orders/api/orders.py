from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.accounts.access import Caller, Crew, Planner, Viewer
from app.core.errors import NotFoundError
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Listing
from app.core.web import bodies, downloads
from app.recordings.uploads import service as uploads
from app.work_orders import briefing, entries, photos, queries, service
from app.work_orders.models import FieldEntry, WorkOrder
from app.work_orders.schemas import (
    Completion,
    Confirmation,
    EntryIn,
    EntryOut,
    EntryReview,
    EntryStamp,
    OrderChanges,
    OrderIn,
    OrderOut,
    OrderQuery,
    StopOut,
)

router = APIRouter(prefix="/work-orders", tags=["Work orders"])


@router.get("")
def list_orders(caller: Viewer, query: Annotated[OrderQuery, Query()]) -> Listing[OrderOut]:
    with caller.read() as db:
        return queries.search(db, query).listing(OrderOut.model_validate)


@router.post("", status_code=201)
def create_order(caller: Planner, typed: OrderIn) -> OrderOut:
    """Issued at once, unless it is a draft."""
    with caller.write() as db:
        return OrderOut.model_validate(service.create(db, typed))


@router.get("/{order_id}")
def get_order(caller: Viewer, order_id: RowId) -> OrderOut:
    with caller.read() as db:
        return OrderOut.model_validate(fetch(db, WorkOrder, order_id))


@router.patch("/{order_id}")
def change_order(caller: Planner, order_id: RowId, typed: OrderChanges) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.change(db, order_id, typed))


@router.get("/{order_id}/route")
def get_order_route(caller: Viewer, order_id: RowId) -> Listing[StopOut]:
    """The towers in driving order, with what is still live and what must not be washed."""
    with caller.read() as db:
        return Listing(items=briefing.of(db, fetch(db, WorkOrder, order_id)).route(), next=None)


@router.post("/{order_id}/issue")
def issue_order(caller: Planner, order_id: RowId, typed: Confirmation | None = None) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.issue(db, order_id, typed or Confirmation()))


@router.post("/{order_id}/complete")
def complete_order(caller: Crew, order_id: RowId, typed: Completion) -> OrderOut:
    """A wash against a hold waits for review, and the order stays in progress until then."""
    with caller.write() as db:
        return OrderOut.model_validate(entries.complete(db, order_id, typed))


@router.post("/{order_id}/cancel")
def cancel_order(caller: Planner, order_id: RowId, typed: Why) -> OrderOut:
    with caller.write() as db:
        return OrderOut.model_validate(service.cancel(db, order_id, typed.why))


@router.get("/{order_id}/entries")
def list_entries(caller: Viewer, order_id: RowId) -> Listing[EntryOut]:
    with caller.read() as db:
        found = entries.of_order(db, fetch(db, WorkOrder, order_id).id)
        return Listing(items=[EntryOut.model_validate(entry) for entry in found], next=None)


@router.post("/{order_id}/entries")
def send_entry(caller: Crew, order_id: RowId, typed: EntryIn) -> EntryOut:
    """Safe to repeat. A wash against a hold, or an entry on a changed order, goes to review."""
    with caller.write() as db:
        return EntryOut.model_validate(entries.receive(db, order_id, typed))


@router.post("/{order_id}/review")
def review_entries(caller: Planner, order_id: RowId, typed: EntryReview) -> Listing[EntryOut]:
    with caller.write() as db:
        reviewed = entries.review(db, order_id, typed)
        return Listing(items=[EntryOut.model_validate(entry) for entry in reviewed], next=None)


def _keep_photo(caller: Caller, order_id: int, stamp: EntryStamp, data: bytes) -> EntryOut:
    with caller.read() as db:
        fetch(db, WorkOrder, order_id)
    key = photos.receive(caller.site.storage, data)
    with caller.write() as db:
        entry = entries.attach_photo(db, order_id, stamp, key)
        if entry.storage_key != key:  # A repeat.
            uploads.discard(db, [photos.folder_of(key)])
        return EntryOut.model_validate(entry)


@router.post("/{order_id}/photos", **bodies.TAKES_FILE)
async def send_photo(
    caller: Crew, order_id: RowId, stamp: Annotated[EntryStamp, Query()], request: Request
) -> EntryOut:
    """The picture is the body. Safe to repeat."""
    data = await bodies.receive_bytes(request, photos.MAX_BYTES)
    return await run_in_threadpool(_keep_photo, caller, order_id, stamp, data)


def _photo_key(caller: Caller, order_id: int, entry_id: int) -> str:
    with caller.read() as db:
        entry = db.get(FieldEntry, entry_id)
    if entry is None or entry.order_id != order_id or entry.storage_key is None:
        raise NotFoundError("This order has no such photo.")
    return entry.storage_key


@router.get(
    "/{order_id}/photos/{entry_id}",
    **downloads.answers_with("image/jpeg", "image/png", "image/webp"),
)
def get_photo(caller: Viewer, order_id: RowId, entry_id: RowId) -> Response:
    """A job shrinks each photo. If that takes more than a moment, this is the file as it came."""
    key = photos.once_shrunk(lambda: _photo_key(caller, order_id, entry_id))
    return downloads.stored_file(
        caller.request, caller.site.storage, key, photos.media_type(key), {}
    )
