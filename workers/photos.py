"""The job that decodes a photo of an order or a finding."""

from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.orm import fetch
from app.core.storage import Storage, get_bytes
from app.findings.models import FindingPicture
from app.recordings.uploads import service as uploads
from app.work_orders import photos
from app.work_orders.models import FieldEntry
from ml.reading.contents import Progress
from workers.work import Kinds, SubprocessJob


def _holder(db: Session, job: Job) -> FieldEntry | FindingPicture:
    if "picture_id" in job.payload:
        return fetch(db, FindingPicture, job.payload["picture_id"])
    return fetch(db, FieldEntry, job.payload["entry_id"])


def _load(db: Session, job: Job) -> str | None:
    key = _holder(db, job).storage_key
    return None if key is None or photos.is_shrunk(key) else key


def shrink(received_key: str, storage: Storage, progress: Progress) -> str:
    return photos.store(storage, get_bytes(storage, received_key))


def _save(db: Session, job: Job, received_key: str, key: str) -> None:
    _holder(db, job).storage_key = key
    uploads.discard(db, [photos.folder_of(received_key)])


def _give_up(db: Session, job: Job, message: str) -> None:
    """The file stays as it came, since a browser may still show some of it."""
    said = f"This photo could not be read. {message}"
    if isinstance(holder := _holder(db, job), FieldEntry):
        holder.text = said
    else:
        holder.problem = said


KINDS: Kinds = {photos.JOB: SubprocessJob(_load, shrink, _save, _give_up)}
