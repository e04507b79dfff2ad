"""The jobs that join an upload's parts into an original, and drop files that are done with."""

import hashlib
from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.storage import Checksummed, MissingFileError, Storage, scratch
from app.recordings.service import original_key
from app.recordings.uploads import service as uploads
from app.recordings.uploads.models import Transfer, TransferState
from ml.errors import InputError
from ml.reading.contents import Progress
from workers.work import Kinds, SubprocessJob

LOST_PART = "Part of the upload is missing from the server's storage. Send the file again."


@dataclass(frozen=True)
class Parts:
    keys: list[str]
    size_bytes: int


def _transfer(db: Session, job: Job) -> Transfer | None:
    """None once it has been cancelled."""
    transfer = db.get(Transfer, job.payload["transfer_id"], with_for_update={"key_share": True})
    return transfer if transfer and transfer.job_id == job.id else None


def _load(db: Session, job: Job) -> Parts | None:
    transfer = _transfer(db, job)
    return Parts(uploads.part_keys(db, transfer), transfer.size_bytes) if transfer else None


def assemble(parts: Parts, storage: Storage, progress: Progress) -> Checksummed:
    digest = hashlib.sha256()
    with scratch(storage) as path:
        with path.open("wb") as file:
            try:
                for chunk in (chunk for key in parts.keys for chunk in storage.chunks(key)):
                    digest.update(chunk)
                    file.write(chunk)
                    progress(file.tell() / parts.size_bytes)
            except MissingFileError:
                raise InputError(LOST_PART) from None
            if file.tell() != parts.size_bytes:
                raise InputError(LOST_PART)
        storage.put_file(original_key(digest.hexdigest()), path)
    return Checksummed(digest.hexdigest(), parts.size_bytes)


def _save(db: Session, job: Job, parts: Parts, file: Checksummed) -> None:
    if transfer := _transfer(db, job):
        uploads.deliver(db, transfer, file)


def _give_up(db: Session, job: Job, message: str) -> None:
    if transfer := _transfer(db, job):
        transfer.state, transfer.message = TransferState.FAILED, message


def _folders(db: Session, job: Job) -> list[str]:
    return list(job.payload["folders"])


def delete_folders(folders: list[str], storage: Storage, progress: Progress) -> None:
    for done, folder in enumerate(folders):
        progress(done / len(folders))
        storage.delete_under(folder)


def _nothing_to_save(db: Session, job: Job, folders: list[str], result: None) -> None:
    """The rows went before the files did."""


KINDS: Kinds = {
    uploads.ASSEMBLE_JOB: SubprocessJob(_load, assemble, _save, _give_up),
    uploads.DISCARD_JOB: SubprocessJob(_folders, delete_folders, _nothing_to_save),
}
