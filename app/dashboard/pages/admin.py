"""The site's settings, jobs and audit log."""

from typing import Literal

import sqlalchemy as sa
from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.core import preferences
from app.core.audit import AuditEntry
from app.core.fields import Name, time_zones
from app.core.jobs import Job, JobState
from app.core.paging import Paging, page_of
from app.core.preferences import SitePreferences
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.dashboard import audit_log

router = APIRouter(prefix="/admin")


@router.get("/settings")
def settings_page(caller: Admin) -> Response:
    with caller.read() as db:
        return caller.render(
            "dashboard/settings.html",
            site=preferences.load(db, SitePreferences),
            zones=time_zones(),
        )


@router.post("/settings")
def change_settings(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(SitePreferences))
        return redirect("/admin/settings", "Settings saved.")
    return settings_page(caller)


@router.get("/jobs")
def jobs_page(
    caller: Admin, state: JobState | Literal[""] = "", cursor: str | None = None
) -> Response:
    jobs = sa.select(Job).filter_by(**({"state": state} if state else {}))
    with caller.read() as db:
        page = page_of(db, jobs, [Job.id], Paging(cursor=cursor), descending=True)
        return caller.render("dashboard/jobs.html", page=page, state=state, states=JobState)


@router.get("/audit")
def audit_page(caller: Admin, subject: Name | None = None, cursor: str | None = None) -> Response:
    entries = sa.select(AuditEntry).filter_by(**({"subject": subject} if subject else {}))
    with caller.read() as db:
        page = page_of(db, entries, [AuditEntry.id], Paging(cursor=cursor), descending=True)
        lines = audit_log.in_words(db, page.items)
        return caller.render("dashboard/audit.html", page=page, lines=lines, subject=subject)
