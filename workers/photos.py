"""The job that decodes a crew's photo."""

from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.orm import fetch
from app.core.storage import Storage, get_bytes
from app.recordings.uploads import service as uploads
from app.work_orders import photos
from app.work_orders.models import FieldEntry
from ml.reading.contents import Progress
from workers.work import Kinds, SubprocessJob


def _load(db: Session, job: Job) -> str | None:
    key = fetch(db, FieldEntry, job.payload["entry_id"]).storage_key
    return None if key is None or photos.is_shrunk(key) else key


def shrink(received_key: str, storage: Storage, progress: Progress) -> str:
    return photos.store(storage, get_bytes(storage, received_key))


def _save(db: Session, job: Job, received_key: str, key: str) -> None:
    fetch(db, FieldEntry, job.payload["entry_id"]).storage_key = key
    uploads.discard(db, [photos.folder_of(received_key)])


def _give_up(db: Session, job: Job, message: str) -> None:
    """The file stays as it came, since a browser may still show some of it."""
    fetch(db, FieldEntry, job.payload["entry_id"]).text = f"This photo could not be read. {message}"


KINDS: Kinds = {photos.JOB: SubprocessJob(_load, shrink, _save, _give_up)}
