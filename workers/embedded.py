"""Runs jobs in threads of the web process, for a site with no broker."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from app.core.jobs import Job, Lane
from app.core.site import Site
from workers.execution import Slot, keep_sweeping, slots

log = logging.getLogger(__name__)


@contextmanager
def running_jobs(site: Site) -> Iterator[None]:
    """On the way out, jobs in hand go back on the queue."""
    stopping = Event()
    bells = [(slot, Event()) for lane in Lane for slot in slots(site, lane, stopping)]

    def ring(jobs: Sequence[Job]) -> None:
        lanes = {job.lane for job in jobs}
        for slot, bell in bells:
            if slot.lane in lanes:
                bell.set()

    site.notify = ring
    threads = [Thread(target=_work, args=pair) for pair in bells]
    threads.append(Thread(target=keep_sweeping, args=(site, stopping)))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        site.notify = None
        stopping.set()
        for _, bell in bells:
            bell.set()
        for thread in threads:
            thread.join()


def _work(slot: Slot, bell: Event) -> None:
    while not slot.stopping.is_set():
        bell.wait()
        bell.clear()
        try:
            slot.drain()
        except Exception:
            log.exception("The job runner hit a fault, and carries on")
    slot.child.close()
