"""The `worker` command."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event, Thread

from app.core.jobs import Lane
from app.operations.health import check_storage
from cli import wiring
from ml.errors import InputError

log = logging.getLogger(__name__)

LOOK_EVERY_S = 0.5
RESTART_EVERY_S = 5
STOP_WITHIN_S = 25


def work(lane: str | None, supervised: bool) -> None:
    if lane not in (None, *Lane):
        raise InputError("--lane is quick, heavy or alert.")
    if wiring.read_settings().broker_url is None:
        raise InputError("Set CREEPAGE_BROKER_URL. With no broker, `serve` runs the jobs itself.")
    if supervised:
        Thread(target=_stop_with_supervisor, daemon=True).start()
    site = wiring.open_site()
    check_storage(site.storage)
    print(f"Working on {lane or 'all'} jobs.", flush=True)
    if lane:
        from workers import celery_app

        celery_app.work(site, Lane(lane))
    else:
        site.close()
        _supervise()


class LaneProcess:
    """Each lane has its own, so that heavy jobs can never fill the threads that quick ones need."""

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self._start()

    def _start(self) -> None:
        command = [sys.executable, "-m", "cli", "worker", "--lane", self.lane, "--supervised"]
        # In a session of its own, so that Ctrl-C reaches it once, through this process.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        self._started_at = time.monotonic()

    def keep_up(self) -> None:
        status = self._process.poll()
        if status is not None and time.monotonic() - self._started_at > RESTART_EVERY_S:
            log.error("The %s lane stopped with status %s. Starting it again.", self.lane, status)
            self.ask_to_stop()
            self._start()

    def ask_to_stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def end_by(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(deadline - time.monotonic())
        self._process.kill()
        self._process.wait()


def _supervise() -> None:
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *details: stopping.set())
    lanes = [LaneProcess(lane) for lane in Lane]
    while not stopping.is_set():
        for lane in lanes:
            lane.keep_up()
        time.sleep(LOOK_EVERY_S)
    for lane in lanes:
        lane.ask_to_stop()
    deadline = time.monotonic() + STOP_WITHIN_S
    for lane in lanes:
        lane.end_by(deadline)


def _stop_with_supervisor() -> None:
    """Standard input closes when the supervisor asks, and also when it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_WITHIN_S)
    os._exit(1)
