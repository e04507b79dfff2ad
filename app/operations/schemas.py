from datetime import datetime
from typing import Any

from app.core.fields import Moment, Name, Output
from app.core.jobs import JobState, Lane
from app.core.paging import Paging


class JobQuery(Paging):
    state: JobState | None = None
    kind: Name | None = None


class JobOut(Output):
    id: int
    kind: str
    lane: Lane
    state: JobState
    progress: float
    attempts: int
    error: str | None
    result: dict[str, Any] | None
    created_at: datetime
    run_after: datetime
    finished_at: datetime | None


class AuditQuery(Paging):
    subject: Name | None = None
    actor: Name | None = None
    since: Moment | None = None


class AuditEntryOut(Output):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    detail: dict[str, Any]
