"""The jobs table: the record of work, whichever runner does it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core import clock
from app.core.orm import Base, Created, Key


class Lane(StrEnum):
    """Each lane has its own workers, so that long work never holds up an alarm."""

    QUICK = "quick"
    HEAVY = "heavy"
    ALERT = "alert"  # Tells people and other systems. Grading and it never wait for each other.


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index(None, "state", "lane", "run_after"),)

    id: Mapped[Key]
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    lane: Mapped[Lane]
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    attempts: Mapped[int] = mapped_column(default=0)
    faults: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    created_at: Mapped[Created]
    run_after: Mapped[datetime]
    lease_until: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    result: Mapped[dict[str, Any] | None]
    storage_key: Mapped[str | None]
    """A long job's result, and the folder of the file that it reads or has written."""


@dataclass(frozen=True)
class Lease:
    """The right to finish one attempt at a job. A later attempt ends it."""

    job_id: int
    attempt: int
    kind: str


def enqueue(
    db: Session,
    kind: str,
    payload: dict[str, Any] | None = None,
    lane: Lane = Lane.QUICK,
    run_after: datetime | None = None,
) -> Job:
    """Add a job to this transaction. Workers are woken once it commits."""
    job = Job(kind=kind, payload=payload or {}, lane=lane, run_after=run_after or clock.now())
    db.add(job)
    if run_after is None:
        enqueued(db).append(job)
    return job


def enqueue_once(db: Session, kind: str, lane: Lane) -> None:
    """For a job that catches up with everything: one that has yet to start will do."""
    waiting = _ready(lane).where(Job.kind == kind).limit(1).with_for_update(skip_locked=True)
    if db.scalar(waiting) is None:  # The lock keeps it from starting before this commits.
        enqueue(db, kind, lane=lane)


def enqueued(db: Session) -> list[Job]:
    jobs: list[Job] = db.info.setdefault("jobs", [])
    return jobs


def _ready(lane: Lane) -> sa.Select[Job]:
    return (
        sa.select(Job)
        .where(Job.state == JobState.QUEUED, Job.lane == lane, Job.run_after <= clock.now())
        .order_by(Job.run_after, Job.id)
    )


def ready(db: Session, lane: Lane, limit: int) -> Sequence[Job]:
    return db.scalars(_ready(lane).limit(limit)).all()


def claim(db: Session, lane: Lane, lease_s: float) -> Lease | None:
    """Take the job that has waited longest."""
    job = db.scalar(_ready(lane).limit(1).with_for_update(skip_locked=True))
    if job is None:
        return None
    job.state = JobState.RUNNING
    job.attempts += 1
    job.progress = 0.0
    job.lease_until = clock.now() + timedelta(seconds=lease_s)
    return Lease(job.id, job.attempts, job.kind)


def held(db: Session, lease: Lease) -> Job | None:
    """The job, locked, unless another attempt has taken it over."""
    return db.scalar(
        sa.select(Job)
        .where(Job.id == lease.job_id, Job.attempts == lease.attempt, Job.state == JobState.RUNNING)
        .with_for_update(key_share=True)
    )


def renew(db: Session, lease: Lease, progress: float, lease_s: float) -> bool:
    if job := held(db, lease):
        job.progress = progress
        job.lease_until = clock.now() + timedelta(seconds=lease_s)
    return job is not None


def finish(job: Job, error: str | None = None) -> None:
    job.state = JobState.FAILED if error else JobState.DONE
    job.error = error
    job.progress = job.progress if error else 1.0
    job.finished_at = clock.now()


def put_back(job: Job, wait_s: float = 0) -> None:
    job.state = JobState.QUEUED
    job.run_after = clock.now() + timedelta(seconds=wait_s)


def _abandoned() -> sa.Select[Job]:
    """Running jobs whose worker has stopped renewing its lease."""
    return sa.select(Job).where(Job.state == JobState.RUNNING, Job.lease_until < clock.now())


def any_abandoned(db: Session) -> bool:
    return db.scalar(_abandoned().limit(1)) is not None


def abandoned(db: Session) -> Sequence[Job]:
    return db.scalars(_abandoned().with_for_update(skip_locked=True)).all()


def pending_kinds(db: Session) -> set[str]:
    pending = Job.state.in_([JobState.QUEUED, JobState.RUNNING])
    return set(db.scalars(sa.select(Job.kind).where(pending).distinct()))


def forget_earlier_runs(db: Session, kind: str) -> None:
    """Or jobs that run every few seconds would bury the others."""
    db.execute(sa.delete(Job).where(Job.state == JobState.DONE, Job.kind == kind))


def forget_done(db: Session, before: datetime) -> None:
    db.execute(sa.delete(Job).where(Job.state == JobState.DONE, Job.finished_at < before))
