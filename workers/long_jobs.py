"""Exports, PDFs, budgets and register imports that are too long for a request."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from app.assets import register_import
from app.assets.register_files import RegisterFile
from app.assets.schemas import ImportSummary, RegisterOptions
from app.budget import documents as budgets
from app.core import long_jobs
from app.core.database import on_behalf_of
from app.core.jobs import Job
from app.core.site import Site
from app.core.storage import get_bytes
from app.core.web import problems
from app.imports import service as imports
from app.reports import exports, printing
from ml.errors import InputError
from ml.reading.contents import Progress
from workers.work import Kinds, LongJob

READING_SHARE = 0.6
"""Of an import's time. Storing is one transaction, so it cannot report as it goes."""

Read = imports.ReadImport[RegisterOptions, RegisterFile, ImportSummary] | ImportSummary | InputError
"""A file to import, its preview, or why it is refused."""


def _file_job(
    write: Callable[[Site, Job, Progress], exports.File],
) -> LongJob[tuple[exports.File, str]]:
    def prepare(site: Site, job: Job, progress: Progress) -> tuple[exports.File, str]:
        file = write(site, job, progress)
        return file, long_jobs.keep(site.storage, file.data)

    return LongJob(prepare, _offer)


def _offer(db: Session, job: Job, made: tuple[exports.File, str]) -> None:
    file, job.storage_key = made
    job.result = {"filename": file.name, "media_type": file.media_type}


def _read_register(site: Site, job: Job, progress: Progress) -> Read:
    assert job.storage_key
    data = get_bytes(site.storage, long_jobs.file_key(job.storage_key))
    options = RegisterOptions.model_validate(job.payload["query"])
    try:
        read = imports.read(
            site, register_import.IMPORTER, data, options, lambda s: progress(s * READING_SHARE)
        )
    except InputError as refusal:
        return refusal
    return read.preview(site) if options.preview else read


def _import_register(db: Session, job: Job, read: Read) -> None:
    if isinstance(read, InputError):  # A job's own error is one sentence; this names every row.
        job.result, job.error = problems.describe(read).model_dump(mode="json"), str(read)
        return
    if isinstance(read, imports.ReadImport):
        with on_behalf_of(db, job.payload["by"]):
            read = read.save(db)
    job.result = read.model_dump(mode="json")


KINDS: Kinds = {
    exports.JOB: _file_job(exports.write_for),
    printing.JOB: _file_job(printing.write_for),
    budgets.JOB: _file_job(budgets.write_for),
    register_import.JOB: LongJob(_read_register, _import_register),
}
