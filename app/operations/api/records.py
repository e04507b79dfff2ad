"""The site's jobs and audit log."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from app.accounts.access import Admin, Viewer
from app.core import long_jobs
from app.core.audit import AuditEntry
from app.core.errors import NotFoundError
from app.core.fields import RowId
from app.core.jobs import Job
from app.core.orm import fetch
from app.core.paging import Listing, page_of
from app.core.web import downloads
from app.operations.schemas import AuditEntryOut, AuditQuery, JobOut, JobQuery

router = APIRouter(tags=["Jobs and audit log"])

ASK_AN_ADMIN = "It failed. An admin can see why under Admin, Jobs."


@router.get("/jobs")
def list_jobs(caller: Admin, query: Annotated[JobQuery, Query()]) -> Listing[JobOut]:
    """Newest first."""
    jobs = sa.select(Job).filter_by(
        **query.model_dump(include={"state", "kind"}, exclude_none=True)
    )
    with caller.read() as db:
        return page_of(db, jobs, [Job.id], query, descending=True).listing(JobOut.model_validate)


@router.get("/jobs/{job_id}")
def get_job(caller: Viewer, job_id: RowId) -> JobOut:
    """Its result and its error's text are only for whoever started it, and for admins."""
    with caller.read() as db:
        job = fetch(db, Job, job_id)
    shown = JobOut.model_validate(job)
    if caller.may_look_into(job):
        return shown
    return shown.model_copy(update={"result": None, "error": job.error and ASK_AN_ADMIN})


@router.get("/jobs/{job_id}/file", **downloads.answers_with("application/octet-stream"))
def get_job_file(caller: Viewer, job_id: RowId) -> Response:
    """What an export has written. It is kept for a day."""
    with caller.read() as db:
        job = fetch(db, Job, job_id)
    if not (
        caller.may_look_into(job) and job.storage_key and job.result and "filename" in job.result
    ):
        raise NotFoundError("This job has no file for you: not yet, no longer, or not yours.")
    key, named = long_jobs.file_key(job.storage_key), downloads.named(job.result["filename"])
    return downloads.stored_file(
        caller.request, caller.site.storage, key, job.result["media_type"], named
    )


@router.get("/audit")
def list_audit_entries(
    caller: Admin, query: Annotated[AuditQuery, Query()]
) -> Listing[AuditEntryOut]:
    """Newest first. A subject is like "recording 12"."""
    wanted = query.model_dump(include={"subject", "actor"}, exclude_none=True)
    entries = sa.select(AuditEntry).filter_by(**wanted)
    entries = entries.where(AuditEntry.at >= query.since) if query.since else entries
    with caller.read() as db:
        page = page_of(db, entries, [AuditEntry.id], query, descending=True)
        return page.listing(AuditEntryOut.model_validate)
