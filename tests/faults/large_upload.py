"""Sends one very large video as a utility would, cutting the link and the server on the way.

    python -m tests.faults.large_upload [--gb 5]

It goes through the manual's nginx configuration with TLS, to PostgreSQL, Celery and S3, all started
on the loopback address. The site is then backed up from S3 and restored to S3. It needs nginx, and
seven times the file's size in the temporary folder.
"""

import argparse
import hashlib
import json
import os
import random
import re
import ssl
import struct
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psycopg

from app.core import tls
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support import servers
from tests.support.authority import make_authority
from tests.support.flights import TUS, begin, path_of, send
from tests.support.live import CREEPAGE, environment, token
from tests.support.servers import Service, free_port, is_listening, program, wait_for
from tests.support.sites import REGISTER, days_ago

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"
BLOCK_BYTES = 1 << 20
IN_FLIGHT_BYTES = 50_000_000
PATIENCE_S = 1800


class LinkCutError(Exception):
    pass


class PaddedClip:
    """A real clip, then an MP4 `free` box of blocks that all differ. It is made as it is sent."""

    def __init__(self, folder, size_bytes):
        write_clip(clip := folder / "clip.mp4", spot_areas_px(0.5, 85, 6, scatter=0), seed=1)
        self.count = size_bytes // BLOCK_BYTES + 1
        self.size_bytes = self.count * BLOCK_BYTES
        box = struct.pack(">I4sQ", 1, b"free", self.size_bytes - clip.stat().st_size)
        self._head, self._noise = clip.read_bytes() + box, random.Random(0).randbytes(BLOCK_BYTES)

    def chunks(self, start=0):
        first, skipped = divmod(start, BLOCK_BYTES)
        for number in range(first, self.count):
            head = self._head[number * BLOCK_BYTES : (number + 1) * BLOCK_BYTES]
            block = (head + struct.pack(">Q", number) + self._noise)[:BLOCK_BYTES]
            yield block[skipped:] if number == first else block

    def sha256(self):
        return _sha256(self.chunks())


def _sha256(chunks):
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _nginx(folder, pem, port, web_port):
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
    server = re.sub(r"/etc/ssl/creepage\.\w+", str(pem), server.replace(":8000", f":{web_port}"))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    user = "user root;" if os.getuid() == 0 else ""  # Its default user's group may not exist.
    (configuration := folder / "nginx.conf").write_text(
        f"{user} daemon off; master_process off; pid {folder}/nginx.pid; events {{}} "
        f"http {{ access_log off; {temporary} {server} }}"
    )
    command = [program("nginx", "/usr/sbin"), "-e", folder / "nginx.log", "-c", configuration]
    return Service(command, lambda: is_listening(port))


def _upload(api, clip, web):
    """Gives the recording's id, and the offsets from which it was resumed."""
    tags = {"line": "Coast", "tower": "T1", "string": "A", "filename": "t1-a.mp4"}
    upload = path_of(begin(api, clip.size_bytes, **tags, captured_at=days_ago(1), humidity_pct=85))

    def cut_the_link():
        raise LinkCutError

    faults, offsets = [(0.3, cut_the_link), (0.6, web.kill)], []

    def body(position):
        for chunk in clip.chunks(position):
            position += len(chunk)
            if faults and position > faults[0][0] * clip.size_bytes:
                faults.pop(0)[1]()
            yield chunk

    def is_all_sent():
        web.keep_up()
        with suppress(LinkCutError, httpx2.TransportError):
            if (known := api.head(upload, headers=TUS)).is_success:
                offsets.append(offset := int(known.headers["Upload-Offset"]))
                return send(api, upload, offset, body(offset)).is_success
        time.sleep(5)  # As a client does. The server is still storing what came before the cut.
        return False

    wait_for(is_all_sent, "the upload", PATIENCE_S)
    assert not faults
    assert offsets[-1] > 0.6 * clip.size_bytes - IN_FLIGHT_BYTES, offsets
    return _poll(lambda: api.get(upload).json()["recording_id"], "the joined file"), offsets


def _poll(probe, what):
    return wait_for(lambda: probe() or time.sleep(1), what, PATIENCE_S)


def _peak_mb(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1000


def _command(env, *arguments):
    return json.loads(subprocess.check_output([*CREEPAGE, *arguments, "--json"], env=env))


def run(size_bytes, folder):
    authority, clip = make_authority(folder), PaddedClip(folder, size_bytes)
    with ExitStack() as stack:
        _, postgres = stack.enter_context(servers.postgres(fsync="on"))
        _, redis = stack.enter_context(servers.redis())
        s3 = stack.enter_context(servers.seaweedfs(room_gb=5 + 4 * size_bytes // 10**9))
        env = environment(folder, database_url=f"{postgres}/postgres", broker_url=redis) | s3
        port, web_port = free_port(), free_port()
        serve = [*CREEPAGE, "serve", "--port", str(web_port)]
        web = stack.enter_context(Service(serve, lambda: is_listening(web_port), env=env))
        stack.enter_context(Service([*CREEPAGE, "worker"], env=env))
        stack.enter_context(_nginx(folder, authority.server_pem, port, web_port))
        trust = tls.context(ssl.create_default_context(cafile=authority.certificate))
        address = f"https://127.0.0.1:{port}/api/v1"
        api = stack.enter_context(
            httpx2.Client(base_url=address, headers=token(env), verify=trust, timeout=300)
        )
        api.post("/assets/import", content=REGISTER).raise_for_status()

        recording_id, offsets = _upload(api, clip, web)
        path, sha256 = f"/recordings/{recording_id}", clip.sha256()
        assessment = _poll(lambda: api.get(path).json()["assessment"], "its grade")
        assert assessment["grade"], assessment
        with api.stream("GET", f"{path}/original") as download:
            assert _sha256(download.iter_bytes()) == api.get(path).json()["sha256"] == sha256
        peak_mb = _peak_mb(web)

        with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
            connection.execute("CREATE DATABASE restored")
        copy = env | {"CREEPAGE_DATABASE_URL": f"{postgres}/restored"}
        copy |= {"CREEPAGE_STORAGE_URL": "s3://creepage/restored"}
        saved = _command(env, "backup", folder / "site.zip")
        restored = _command(copy, "restore", folder / "site.zip")
        verified = _command(copy, "verify")
        assert restored == saved | {"sending_held": True}
        assert verified["size_bytes"] > clip.size_bytes
    return {"bytes": clip.size_bytes, "offsets": offsets, "web_peak_mb": peak_mb} | restored


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gb", type=float, default=5)
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(run(int(parser.parse_args().gb * 1e9), Path(folder))))


if __name__ == "__main__":
    main()
