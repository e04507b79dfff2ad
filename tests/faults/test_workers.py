import os
import signal
from pathlib import Path

import pytest
from kombu.exceptions import OperationalError

from app.core.settings import Settings
from tests.support.live import CREEPAGE, environment
from tests.support.servers import (
    QUIET,
    Service,
    free_port,
    is_listening,
    program,
    running,
    wait_for,
)
from workers.celery_app import celery_for


def children(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for thread in threads for child in thread.read_text().split()]


def command_of(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    except OSError:
        return []


def test_a_lane_that_dies_is_started_again_and_none_outlives_the_worker(
    sqlite_url, redis_url, tmp_path
):
    env = environment(tmp_path, database_url=sqlite_url, broker_url=redis_url, quick_jobs=1)
    with running([*CREEPAGE, "worker"], env=env, **QUIET) as worker:

        def alert_lane():
            return [pid for pid in children(worker.pid) if "alert" in command_of(pid)]

        (first,) = wait_for(alert_lane, "the alert lane")
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: set(alert_lane()) - {first}, "its replacement")
        lanes = children(worker.pid)
        family = lanes + [pid for lane in lanes for pid in children(lane)]
        assert len(lanes) == 3
        worker.kill()
        wait_for(lambda: not any(map(command_of, family)), "every process to end")


def test_a_broker_over_tls_needs_a_trusted_certificate_for_its_name(authority, monkeypatch):
    def connect(host="127.0.0.1", query=""):
        settings = Settings(broker_url=f"rediss://{host}:{port}/0{query}")
        with celery_for(settings).connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    port, pem = free_port(), authority.server_pem
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem]
    with Service([*command, "--tls-auth-clients", "no"], lambda: is_listening(port), **QUIET):
        with pytest.raises(OperationalError, match="certificate verify failed"):
            connect()
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
        connect()
        with pytest.raises(OperationalError, match="mismatch"):
            connect("localhost")
