"""Uploads recordings while killing the site's processes, then checks that nothing was lost.

    python -m tests.faults.harness [--kills 60] [--uploads 300] [--seed 0]

It starts its own servers on the loopback address, once for each size of site, and restarts what it
kills as a supervisor would. Nothing else intervenes.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

import httpx2
import sqlalchemy as sa

from app.core.database import Database
from app.core.jobs import Lane
from app.core.settings import Settings
from tests.support import files, servers
from tests.support.live import CREEPAGE, environment, token
from tests.support.servers import Service, free_port, is_listening, wait_for
from tests.support.sites import REGISTER, days_ago

LEASE_S = 4  # The default of 30 s would only make the run longer.
SETTLE_S = 240


@dataclass
class Outcome:
    kills: Counter = field(default_factory=Counter)
    acknowledged: int = 0
    failed_attempts: int = 0
    interrupted_jobs: int = 0
    faults: list = field(default_factory=list)


@contextmanager
def _site(size, folder):
    """Its services by name, its environment and its address."""
    with ExitStack() as stack:
        services, settings, port = {}, {"lease_s": LEASE_S}, free_port()
        if size == "celery":
            services["postgres"], url = stack.enter_context(servers.postgres(fsync="on"))
            services["redis"], settings["broker_url"] = stack.enter_context(servers.redis())
            settings["database_url"] = f"{url}/postgres"
        env = environment(folder, **settings)
        log = stack.enter_context((folder / "log").open("w"))
        output = {"env": env, "stdout": log, "stderr": log}
        web = Service(
            [*CREEPAGE, "serve", "--port", str(port)], lambda: is_listening(port), **output
        )
        services["web"] = stack.enter_context(web)
        for lane in Lane if size == "celery" else ():
            worker = Service([*CREEPAGE, "worker", "--lane", lane], **output)
            services[f"{lane} worker"] = stack.enter_context(worker)
        yield services, env, f"http://127.0.0.1:{port}"


def _recording(number):
    """Long enough for a kill to land in the middle of its job."""
    current_ma = files.current_ma(0.1, duration_s=12, seed=number)
    return files.bare_csv(current_ma[:5000]) * (20 + number % 100)


def _send(api, number, outcome, over):
    """As a careful client does: the same upload again until it is acknowledged."""
    query = {"line": "Coast", "tower": "T1", "string": "AB"[number % 2], "humidity_pct": 85}
    query |= {"captured_at": days_ago(1), "rate_hz": 5000, "unit": "mA"}
    content = _recording(number)
    while not over.is_set():
        with suppress(httpx2.TransportError):
            answer = api.post("/recordings", params=query, content=content)
            if answer.is_success:
                return answer.json()["id"]
            if answer.status_code != 503:
                outcome.faults.append(f"upload {number}: {answer.status_code} {answer.text}")
                return None
        outcome.failed_attempts += 1
        time.sleep(0.2)
    return None


def run(size, kills, uploads, seed, folder):
    rng, outcome, over = random.Random(seed), Outcome(), Event()
    with _site(size, folder) as (services, env, url), ExitStack() as stack:
        api = stack.enter_context(
            httpx2.Client(base_url=f"{url}/api/v1", headers=token(env), timeout=30)
        )
        api.post("/assets/import", content=REGISTER).raise_for_status()
        pool = stack.enter_context(ThreadPoolExecutor(4))
        stack.callback(over.set)

        def supervised(probe):
            for service in services.values():
                service.keep_up()
            return probe()

        sent, victims = [], []
        for number in range(kills):
            batch = range(len(sent), uploads * (number + 1) // kills)
            sent += [pool.submit(_send, api, each, outcome, over) for each in batch]
            # Kills land while uploads and jobs are under way, not only while things start up.
            wait_for(partial(supervised, sent[batch.start].done), "an upload", SETTLE_S)
            time.sleep(rng.uniform(0, 0.6))
            victims = victims or rng.sample(sorted(services), len(services))
            name = victims.pop()
            services[name].kill(children_too=name == "postgres" or rng.random() < 0.5)
            outcome.kills[name] += 1
        wait_for(lambda: supervised(lambda: all(s.done() for s in sent)), "the uploads", SETTLE_S)
        _check(env, [each.result() for each in sent], outcome, supervised)
    return outcome


def _check(env, ids, outcome, supervised):
    settings = Settings(
        data_dir=env["CREEPAGE_DATA_DIR"], database_url=env.get("CREEPAGE_DATABASE_URL")
    )
    database = Database(settings)

    def rows(query):
        with suppress(sa.exc.OperationalError), database.read() as db:
            return db.execute(sa.text(query)).all()

    unfinished = "SELECT id FROM recordings WHERE state IN ('queued', 'running')"
    wait_for(lambda: supervised(lambda: rows(unfinished) == []), "the jobs", SETTLE_S)
    assessed = dict(rows("SELECT recording_id, count(*) FROM assessments GROUP BY recording_id"))
    outcome.acknowledged = len(set(ids) - {None})
    outcome.interrupted_jobs = len(rows("SELECT id FROM jobs WHERE attempts > 1"))
    outcome.faults += [
        f"{n} has {assessed.get(n, 0)} assessments" for n in ids if assessed.get(n) != 1
    ]
    if len(rows("SELECT id FROM recordings")) != len(ids):
        outcome.faults.append("a repeated upload made a second recording")
    database.engine.dispose()
    verified = subprocess.run([*CREEPAGE, "verify"], env=env, capture_output=True, text=True)
    if verified.returncode:
        outcome.faults.append(verified.stdout + verified.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("kills", 60), ("uploads", 300), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    chosen, faults = parser.parse_args(), 0
    for size in ("celery", "embedded"):
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(size, chosen.kills, chosen.uploads, chosen.seed, Path(folder))
        print(size, json.dumps(vars(outcome)), flush=True)
        faults += len(outcome.faults)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
