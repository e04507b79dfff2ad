import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from app.core import object_storage
from app.core.object_storage import ObjectStorage
from app.core.storage import StorageOutageError, get_bytes, put_bytes
from app.operations import health
from tests.support import files

LARGE = bytes(200_000)
SILENCE_S = 0.5


@pytest.fixture
def storage_at(monkeypatch, tmp_path):
    def connect(port):
        monkeypatch.setattr(object_storage, "SILENCE_S", SILENCE_S)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        return ObjectStorage("s3://bucket/site", tmp_path)

    return connect


@pytest.fixture
def mute_port():
    with socket.create_server(("127.0.0.1", 0), backlog=100) as mute:
        yield mute.getsockname()[1]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_silent_server_gives_503_and_its_health_checks_share_one_wait(
    utility, storage_at, mute_port, monkeypatch
):
    utility.site.storage = storage_at(mute_port)
    probes, check = [], health.check_storage
    monkeypatch.setattr(health, "check_storage", lambda it: probes.append(1) or check(it))
    with utility.stranger() as client, ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(client.get, ["/readyz"] * 20))
    assert [answer.json()["failing"] for answer in answers] == [["storage"]] * 20
    assert len(probes) < 20
    with pytest.raises(StorageOutageError, match="a moment ago"):
        utility.site.storage.size_bytes("any")
    utility.site.storage = storage_at(mute_port)
    assert utility.upload(files.uv_csv(0.1) + LARGE).status_code == 503


class SlowBucket(BaseHTTPRequestHandler):
    """Takes twice the silence that is allowed over a large file, in either direction."""

    def _begin(self, size_bytes=0):
        self.send_response(200)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(size_bytes))
        self.end_headers()

    def do_PUT(self):
        if self.rfile.read(int(self.headers["content-length"])) == LARGE:
            time.sleep(3 * SILENCE_S)
        self._begin()

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self._begin(len(deleted := b"<DeleteResult><Deleted><Key>k</Key></Deleted></DeleteResult>"))
        self.wfile.write(deleted)

    def do_GET(self):
        self._begin(len(LARGE))
        for start in range(0, len(LARGE), len(LARGE) // 20):
            self.wfile.write(LARGE[start : start + len(LARGE) // 20])
            time.sleep(3 * SILENCE_S / 20)

    def log_message(self, *details):
        pass


def test_a_slow_transfer_finishes_and_shows_a_job_that_it_is_alive(storage_at):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowBucket) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        storage, signs = storage_at(server.server_port), []
        storage.on_activity = lambda: signs.append(1)
        try:
            put_bytes(storage, "large", LARGE)
            assert signs
            assert get_bytes(storage, "large") == LARGE
        finally:
            server.shutdown()
