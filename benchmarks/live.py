"""Pushes live waveforms to a real server on the loopback address, and times them.

    python benchmarks/live.py [--sensors 500] [--seconds 60] [--database-url URL] [--off-clock]

Each sensor sends 10 s of simulated current at 5 kHz as float32, every 10 s, in real time. Then
the same blocks go as fast as they are taken, and one five-hour window is closed and graded. The
client shares the machine. CPU time is read from /proc, so this needs Linux.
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
    server: Server, bodies: list[bytes], sensors: int, rounds: int, start: datetime, paced: bool
) -> None:
    began_s, cpu_s, blocks = time.monotonic(), server.cpu_s(), sensors * rounds

    def push(number: int) -> float:
        due_s = began_s + number * BLOCK_S / sensors * paced
        time.sleep(max(0, due_s - time.monotonic()))
        at = start + timedelta(seconds=BLOCK_S * (number // sensors))
        server.push(number % sensors, at, bodies[number % len(bodies)])
        return time.monotonic() - due_s

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        lags_s = list(pool.map(push, range(blocks)))
    rate, cpu_ms = blocks / (time.monotonic() - began_s), (server.cpu_s() - cpu_s) / blocks * 1000
    print(f"{'Real time' if paced else 'Flat out'}: {blocks} blocks, {rate:.0f} a second, ", end="")
    print(f"{cpu_ms:.1f} ms of server CPU each; load average {os.getloadavg()[0]:.1f}")
    if paced:
        median, high = np.quantile(lags_s, [0.5, 0.99]) * 1000
        print(f"  from due to answered: median {median:.0f} ms, 99th percentile {high:.0f} ms")


def close_window(server: Server, bodies: list[bytes], sensor: int, end: datetime) -> None:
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
            hours, size_mb = found[0]["duration_s"] / 3600, found[0]["size_bytes"] / 1e6
            print(
                f"A {hours:.1f} h window: {server.cpu_s() - cpu_s:.2f} s of CPU, {size_mb:.1f} MB"
            )
            return
    raise SystemExit("The window was not graded within a minute.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--database-url", default="", help="of an empty database; else SQLite")
    parser.add_argument("--off-clock", action="store_true", help="blocks that end mid-waveform")
    options = parser.parse_args()
    sensors, rounds = options.sensors, options.seconds // BLOCK_S
    bodies = [block.astype("<f4").tobytes() for block in current_blocks_ma(0.12, 90, 610)]
    now = datetime.now(UTC).replace(microsecond=137_000 * options.off_clock)
    with TemporaryDirectory() as folder, serving(folder, options.database_url) as server:
        register(server.api, sensors)
        stream(server, bodies, sensors, rounds, now, paced=True)
        stream(server, bodies, sensors, 3, now + timedelta(seconds=BLOCK_S * rounds), paced=False)
        for earlier in (timedelta(hours=6), timedelta()):  # The first loads the model.
            close_window(server, bodies, sensors, now - earlier)


if __name__ == "__main__":
    main()
