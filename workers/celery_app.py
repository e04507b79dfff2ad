"""Runs jobs on Celery. A message only wakes a worker: the jobs table says what there is to do."""

import logging
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, Full, Queue
from threading import Event, Thread

from celery import Celery
from celery.signals import worker_shutting_down
from kombu.exceptions import OperationalError

from app.core import tls
from app.core.jobs import Job, Lane
from app.core.settings import Settings
from app.core.site import Site
from workers.execution import Slot, keep_sweeping, slots

log = logging.getLogger(__name__)

TASK = "creepage.run_job"
MAX_UNSENT = 64
MESSAGE_LIFE_S = 60  # The sweeper sends fresh ones for as long as a job waits.


def celery_for(settings: Settings) -> Celery:
    url = settings.broker_url or ""
    celery = Celery("creepage", broker=url, set_as_current=False)
    if url.startswith("rediss:"):
        # Left to itself, Celery takes any certificate. Options in the address outrank these.
        celery.conf.broker_use_ssl = {
            "ssl_cert_reqs": ssl.CERT_REQUIRED,
            "ssl_check_hostname": True,
            "ssl_exclude_verify_flags": [tls.STRICT],
        }
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5},
    )
    return celery


@contextmanager
def sending_jobs(site: Site) -> Iterator[Celery]:
    """Sends from a thread, so that a broker that is down never holds up an upload.

    Web processes sweep too. With every worker down, work then still queues up, and is seen to.
    """
    celery, stopping = celery_for(site.settings), Event()
    unsent: Queue[tuple[int, Lane]] = Queue(MAX_UNSENT)

    def notify(jobs: Sequence[Job]) -> None:
        try:
            for job in jobs:
                unsent.put_nowait((job.id, job.lane))
        except Full:
            log.debug("Wake-ups are backing up; the sweeper will cover the rest")

    def send() -> None:
        while not stopping.is_set():
            try:
                job_id, lane = unsent.get(timeout=0.5)
                celery.send_task(TASK, [job_id], queue=f"creepage.{lane}", expires=MESSAGE_LIFE_S)
            except Empty:
                continue
            except OperationalError as error:
                log.warning("The broker is out of reach; jobs will wait. %s", error)
            except Exception:
                log.exception("A wake-up could not be sent; the next sweep will try again")

    site.notify = notify
    Thread(target=send, daemon=True).start()
    Thread(target=keep_sweeping, args=(site, stopping), daemon=True).start()
    try:
        yield celery
    finally:
        site.notify = None
        stopping.set()


def work(site: Site, lane: Lane) -> None:
    """Be a Celery worker for one lane, until told to stop."""
    stopping = Event()
    every_slot = slots(site, lane, stopping)
    free: Queue[Slot] = Queue()
    for slot in every_slot:
        free.put(slot)

    def run_job(job_id: int) -> None:
        """Runs that job in its turn: older ones, whose messages may be lost, go first."""
        slot = free.get()
        try:
            slot.drain()
        finally:
            free.put(slot)

    worker_shutting_down.connect(lambda **details: stopping.set(), weak=False)
    with sending_jobs(site) as celery:
        celery.task(run_job, name=TASK)
        try:
            celery.Worker(
                hostname=f"{lane}@%h",
                pool="threads",
                concurrency=len(every_slot),
                queues=[f"creepage.{lane}"],
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                quiet=True,
            ).start()
        finally:
            stopping.set()
            for slot in every_slot:
                slot.child.close()
