"""The record of which bytes have arrived. Any web process can carry a transfer on from it."""

import secrets
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import clock, jobs, timekeeping
from app.core.database import actor_of, on_behalf_of
from app.core.errors import ConflictError, NotFoundError
from app.core.storage import Checksummed
from app.recordings import service as recordings
from app.recordings.flights import clips
from app.recordings.flights.models import Clip
from app.recordings.schemas import Upload
from app.recordings.uploads.models import Part, Transfer, TransferState
from app.recordings.uploads.schemas import FlightUpload

ASSEMBLE_JOB = "assemble_upload"
DISCARD_JOB = "discard_files"
KEPT_FOR = timedelta(days=7)
"""Since the last byte arrived."""
QUICK_LANE_BYTES = 500_000_000


def begin(db: Session, wanted: Upload | FlightUpload, size_bytes: int, stated: str) -> Transfer:
    transfer = Transfer(
        token=secrets.token_hex(16),
        size_bytes=size_bytes,
        stated=stated,
        expires_at=clock.now() + KEPT_FOR,
        created_by=actor_of(db),
    )
    if isinstance(wanted, FlightUpload):
        (clip,) = clips.announce(db, wanted.flight_id, [wanted.file(size_bytes)])
        transfer.clip_id = clip.id
    else:
        recordings.check(db, wanted)
        transfer.upload = wanted.model_dump(mode="json", exclude_none=True)
    db.add(transfer)
    db.flush()
    return transfer


def find(db: Session, token: str, *, lock: bool = False) -> Transfer:
    live = sa.select(Transfer).where(Transfer.token == token, Transfer.expires_at > clock.now())
    if (transfer := db.scalar(live.with_for_update(key_share=True) if lock else live)) is None:
        raise NotFoundError("This upload has expired or was cancelled. Start it again.")
    return transfer


def resumable(db: Session, flight_id: int) -> dict[int | None, str]:
    """By clip, the token of the transfer that has got furthest."""
    live = sa.select(Transfer.clip_id, Transfer.token).join(Clip).where(Clip.flight_id == flight_id)
    live = live.where(Transfer.state != TransferState.FAILED, Transfer.expires_at > clock.now())
    return dict(db.execute(live.order_by(Transfer.received_bytes)).all())


def check_offset(transfer: Transfer, offset_bytes: int) -> None:
    if offset_bytes != transfer.received_bytes:
        raise ConflictError(
            f"{transfer.received_bytes} bytes have arrived, not {offset_bytes}. Resume from there."
        )


def add_part(db: Session, token: str, offset_bytes: int, size_bytes: int, key: str) -> Transfer:
    """For a part that is already in storage. Of two senders at one offset, the first wins."""
    transfer = find(db, token, lock=True)
    check_offset(transfer, offset_bytes)
    db.add(Part(transfer_id=transfer.id, offset_bytes=offset_bytes, storage_key=key))
    transfer.received_bytes += size_bytes
    transfer.expires_at = clock.now() + KEPT_FOR
    if transfer.received_bytes == transfer.size_bytes:
        lane = jobs.Lane.QUICK if transfer.size_bytes <= QUICK_LANE_BYTES else jobs.Lane.HEAVY
        transfer.job = jobs.enqueue(db, ASSEMBLE_JOB, {"transfer_id": transfer.id}, lane)
        transfer.state = TransferState.ASSEMBLING
    return transfer


def part_keys(db: Session, transfer: Transfer) -> list[str]:
    keys = sa.select(Part.storage_key).filter_by(transfer_id=transfer.id)
    return list(db.scalars(keys.order_by(Part.offset_bytes)))


def deliver(db: Session, transfer: Transfer, file: Checksummed) -> None:
    """Hand on the assembled original, and drop the parts."""
    with on_behalf_of(db, transfer.created_by):
        if transfer.clip_id:
            clips.arrive(db, transfer.clip_id, file)
        else:
            upload = Upload.model_validate(transfer.upload)
            transfer.recording_id = recordings.add(db, upload, file)[0].id
    transfer.state, transfer.message = TransferState.DONE, None
    db.execute(sa.delete(Part).filter_by(transfer_id=transfer.id))
    discard(db, [transfer.folder])


def terminate(db: Session, token: str) -> None:
    """What a finished transfer has delivered stays."""
    transfer = find(db, token, lock=True)
    discard(db, [transfer.folder])
    db.delete(transfer)


def forget_expired(db: Session) -> None:
    expired = sa.select(Transfer).where(Transfer.expires_at <= timekeeping.proven_now(db))
    transfers = db.scalars(expired.with_for_update()).all()
    discard(db, [transfer.folder for transfer in transfers])
    for transfer in transfers:
        db.delete(transfer)


def discard(db: Session, folders: list[str]) -> None:
    """Files go only once the rows that name them have gone."""
    if folders:
        jobs.enqueue(db, DISCARD_JOB, {"folders": folders})
