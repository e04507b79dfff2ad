"""The `worker` command."""

import subprocess
import sys
from contextlib import ExitStack

from app.core.jobs import Lane
from app.operations.health import check_storage
from cli import wiring
from ml.errors import InputError


def work(lane: str | None) -> None:
    if lane not in (None, *Lane):
        raise InputError("--lane is quick, heavy or alert.")
    if wiring.read_settings().broker_url is None:
        raise InputError("Set CREEPAGE_BROKER_URL. With no broker, `serve` runs the jobs itself.")
    from workers import celery_app

    site = wiring.open_site()
    check_storage(site.storage)
    print(f"Working on {lane or 'all'} jobs.", flush=True)
    if lane:
        celery_app.work(site, Lane(lane))
        return
    # A process for each lane, so that heavy jobs can never fill the threads that quick ones need.
    with ExitStack() as others:
        for other in (Lane.HEAVY, Lane.ALERT):
            command = [sys.executable, "-m", "cli", "worker", "--lane", other]
            others.callback(others.enter_context(subprocess.Popen(command)).terminate)
        celery_app.work(site, Lane.QUICK)
