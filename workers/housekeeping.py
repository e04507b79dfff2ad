"""Jobs that keep the database tidy and its counts fresh."""

from datetime import timedelta

from sqlalchemy.orm import Session

from app.accounts import sessions
from app.core import clock, errands, idempotency, jobs
from app.core.database import survey_tables
from app.core.jobs import Job
from app.dashboard import tallies
from app.recordings.renderings import service as renderings
from app.recordings.uploads import service as uploads
from workers.work import Chore, Kinds, Watch

KEEP_DONE_JOBS = timedelta(days=7)


def _tidy_up(db: Session, job: Job) -> None:
    sessions.forget_expired(db)
    idempotency.forget_old(db)
    uploads.forget_expired(db)
    renderings.forget_old(db)
    uploads.discard(db, errands.release_old_files(db))
    jobs.forget_done(db, clock.now() - KEEP_DONE_JOBS)


KINDS: Kinds = {
    tallies.JOB: Chore(
        lambda db, job: tallies.recount(db), when=Watch(tallies.is_outdated, jobs.Lane.HEAVY)
    ),
    "survey_tables": Chore(lambda db, job: survey_tables(db), every=timedelta(hours=1)),
    "tidy_up": Chore(_tidy_up, every=timedelta(hours=6)),
}
