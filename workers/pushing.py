"""The jobs that send webhooks and e-mail."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from datetime import timedelta

from sqlalchemy.orm import Session

from app.core.jobs import Job, Lane
from app.core.site import Site
from app.notifications import feed, outbox, sending
from app.notifications.receivers import MAX_RECEIVERS
from ml.reading.contents import Progress
from workers.work import DatabaseJob, Kinds, LongJob, Trigger

LOOK_EVERY_S = 1.0


def _send(site: Site, job: Job, progress: Progress) -> None:
    """Each receiver gets its next messages as soon as it has answered, whoever else hangs."""
    calls: dict[Future[list[sending.SendingOutcome]], int] = {}

    def record(call: Future[list[sending.SendingOutcome]]) -> None:
        outcomes = call.result()
        with site.write() as db:
            outbox.record(db, outcomes)
        del calls[call]

    with ThreadPoolExecutor(MAX_RECEIVERS) as pool:
        try:
            while True:
                progress(0)
                for receiver_id, sack in _collect(site, set(calls.values())).items():
                    calls[pool.submit(sending.send, sack)] = receiver_id
                if not calls:
                    return
                for call in wait(calls, LOOK_EVERY_S, FIRST_COMPLETED).done:
                    record(call)
        finally:  # A worker that is stopping must note what it sent, or that would be sent again.
            for call in as_completed(calls):
                record(call)


def _collect(site: Site, busy_ids: set[int]) -> dict[int, sending.Sack]:
    with site.read() as db:
        if not outbox.has_work(db, busy_ids):
            return {}
    with site.write() as db:
        return outbox.collect(db, busy_ids)


def _tidy(db: Session, job: Job) -> None:
    outbox.forget_old(db)
    feed.forget_old_events(db)


KINDS: Kinds = {
    "send_messages": LongJob(
        _send, lambda db, job, nothing: None, when=Trigger(outbox.has_work, Lane.ALERT)
    ),
    "tidy_outbox": DatabaseJob(_tidy, every=timedelta(days=1)),
}
