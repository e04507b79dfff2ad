"""The `worker` command."""

import subprocess
import sys

from app.core.jobs import Lane
from cli import wiring
from ml.errors import InputError


def work(lane: str | None) -> None:
    if lane not in (None, *Lane):
        raise InputError("--lane is quick or heavy.")
    if wiring.read_settings().broker_url is None:
        raise InputError("Set CREEPAGE_BROKER_URL. With no broker, `serve` runs the jobs itself.")
    from workers import celery_app

    site = wiring.open_site()
    print(f"Working on {lane or 'quick and heavy'} jobs.", flush=True)
    if lane:
        celery_app.work(site, Lane(lane))
        return
    # A process for each lane, so that heavy jobs can never fill the threads that quick ones need.
    with subprocess.Popen([sys.executable, "-m", "cli", "worker", "--lane", Lane.HEAVY]) as heavy:
        try:
            celery_app.work(site, Lane.QUICK)
        finally:
            heavy.terminate()
