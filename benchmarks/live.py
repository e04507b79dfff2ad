"""Pushes live waveforms to a real server on the loopback address, and times them.

    python -m benchmarks.live [--sensors 500] [--seconds 20] [--database-url URL] [--off-clock]

Each sensor sends 10 s of simulated current at 5 kHz as float32, every 10 s, in real time. Then
one five-hour window is closed and graded. The client shares the machine. CPU time is read from
/proc, so this needs Linux.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import local
from urllib.parse import urlencode

import httpx2
import numpy as np

from benchmarks.table import Row, print_markdown, within
from ml.simulation.current import current_blocks_ma

BLOCK_S, CONNECTIONS = 10, 16
CREEPAGE = [sys.executable, "-m", "cli"]


class Server:
    def __init__(self, process: subprocess.Popen, token: str) -> None:
        self.pid, self.port = process.pid, int(re.search(r":(\d+),", process.stdout.readline())[1])
        self.headers, self.threads = {"Authorization": f"Bearer {token}"}, local()
        url = f"http://127.0.0.1:{self.port}/api/v1"
        self.api = httpx2.Client(base_url=url, headers=self.headers, timeout=120, trust_env=False)

    def cpu_s(self) -> float:
        """Of the web process and its job processes."""
        tasks = Path(f"/proc/{self.pid}/task").glob("*/children")
        pids = [self.pid, *(pid for task in tasks for pid in task.read_text().split())]
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def push(self, sensor: int, start: datetime, body: bytes) -> None:
        """On a plain connection for each thread, which leaves most of the machine to the server."""
        query = urlencode({"start": start.isoformat(), "humidity_pct": 90, "energised": "true"})
        if not hasattr(self.threads, "connection"):
            self.threads.connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        path = f"/api/v1/scada/sensors/S{sensor}/waveform?{query}"
        self.threads.connection.request("POST", path, body, self.headers)
        answer = self.threads.connection.getresponse()
        if b'"repeat":false' not in (text := answer.read()):
            raise SystemExit(text)


@contextmanager
def serving(folder: str, database_url: str) -> Iterator[Server]:
    env = {name: text for name, text in os.environ.items() if not name.startswith("CREEPAGE")}
    env |= {"CREEPAGE_DATA_DIR": folder, "CREEPAGE_DATABASE_URL": database_url}
    make_token = [*CREEPAGE, "token", "create", "--name", "benchmark", "--role", "admin"]
    token = subprocess.check_output(make_token, env=env, text=True).strip()
    serve = [*CREEPAGE, "serve", "--port", "0"]
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, token)
        finally:
            process.terminate()


def register(api: httpx2.Client, sensors: int) -> None:
    table = "line,tower,string\n" + "".join(f"L,T{n},A\n" for n in range(sensors + 1))
    api.post("/assets/import", content=table).raise_for_status()
    api.post("/setups", json={"name": "Clamp", "instrument": "current_sensor"}).raise_for_status()
    shared = {"line": "L", "string": "A", "setup": "Clamp", "kind": "waveform", "rate_hz": 5000}
    shared |= {"mains_hz": 50, "sample_format": "float32", "ma_per_unit": 1}
    for n in range(sensors + 1):
        api.post("/sensors", json=shared | {"name": f"S{n}", "tower": f"T{n}"}).raise_for_status()


def stream(
    server: Server, bodies: list[bytes], sensors: int, rounds: int, start: datetime
) -> list[Row]:
    began_s, cpu_s, blocks = time.monotonic(), server.cpu_s(), sensors * rounds

    def push(number: int) -> float:
        due_s = began_s + number * BLOCK_S / sensors
        time.sleep(max(0, due_s - time.monotonic()))
        at = start + timedelta(seconds=BLOCK_S * (number // sensors))
        server.push(number % sensors, at, bodies[number % len(bodies)])
        return time.monotonic() - due_s

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        lag_s = np.quantile(list(pool.map(push, range(blocks))), 0.99)
    cpu_ms, work = (server.cpu_s() - cpu_s) / blocks * 1000, f"{sensors} live sensors at 5 kHz"
    return [
        within(f"{work}: CPU a block", cpu_ms, "one core", 1000 * BLOCK_S / sensors, 1, "ms"),
        within(f"{work}: 99th percentile of delay", lag_s, "a block's length", BLOCK_S, 1),
    ]


def close_window(server: Server, bodies: list[bytes], sensor: int, end: datetime) -> float:
    """Gives the CPU seconds."""
    ten_minutes = b"".join(bodies[n % len(bodies)] for n in range(60))
    for step in range(30, 0, -1):
        server.push(sensor, end - timedelta(minutes=10 * step), ten_minutes)
    cpu_s, path = server.cpu_s(), f"/sensors/{sensor + 1}"
    earlier = len(server.api.get(f"{path}/recordings").json()["items"])
    server.api.post(f"{path}/close-window").raise_for_status()
    for _ in range(120):
        time.sleep(0.5)
        found = server.api.get(f"{path}/recordings").json()["items"]
        if len(found) > earlier and found[0]["assessment"]:
            return server.cpu_s() - cpu_s
    raise SystemExit("The window was not graded within a minute.")


def rows(
    sensors: int = 500, seconds: int = 20, database_url: str = "", off_clock: bool = False
) -> list[Row]:
    bodies = [block.astype("<f4").tobytes() for block in current_blocks_ma(0.12, 90, 610)]
    now = datetime.now(UTC).replace(microsecond=137_000 * off_clock)
    with TemporaryDirectory() as folder, serving(folder, database_url) as server:
        register(server.api, sensors)
        found = stream(server, bodies, sensors, seconds // BLOCK_S, now)
        close_window(server, bodies, sensors, now - timedelta(hours=6))  # It loads the model.
        cpu_s = close_window(server, bodies, sensors, now)
    work = "CPU to close and grade a sensor's 5-hour window, hourly"
    return [*found, within(work, cpu_s, f"one core among {sensors}", 3600 / sensors, 1)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--sensors", type=int)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--database-url", help="of an empty database; else SQLite")
    parser.add_argument("--off-clock", action="store_true", help="blocks that end mid-waveform")
    print_markdown(rows(**vars(parser.parse_args())))
