import subprocess
from contextlib import ExitStack

import httpx2

from tests.support import files
from tests.support.flights import begin, path_of, send
from tests.support.live import CREEPAGE, environment, token
from tests.support.servers import Service, free_port, is_listening, seaweedfs, wait_for
from tests.support.sites import REGISTER, days_ago


def test_two_web_processes_and_two_workers_share_only_s3(postgres_url, redis_url, tmp_path):
    with ExitStack() as stack:
        s3 = stack.enter_context(seaweedfs())

        def machine(name):
            return (
                environment(tmp_path / name, database_url=postgres_url, broker_url=redis_url) | s3
            )

        ports = [free_port(), free_port()]
        for name in ("worker-1", "worker-2"):
            stack.enter_context(
                Service([*CREEPAGE, "worker", "--lane", "quick"], env=machine(name))
            )
        for port in ports:
            stack.enter_context(
                Service([*CREEPAGE, "serve", "--port", str(port)], env=machine(str(port)))
            )
        headers = token(machine("desk"))
        wait_for(lambda: all(map(is_listening, ports)), "the web processes")
        first, second = (
            stack.enter_context(
                httpx2.Client(
                    base_url=f"http://127.0.0.1:{port}/api/v1", headers=headers, timeout=60
                )
            )
            for port in ports
        )
        first.post("/assets/import", content=REGISTER)
        query = {
            "line": "Coast",
            "tower": "T1",
            "string": "A",
            "captured_at": days_ago(1),
            "humidity_pct": 85,
        }
        contents = [files.uv_csv(0.5, seed=seed) for seed in range(6)]
        ids = [
            first.post("/recordings", params=query, content=each).json()["id"] for each in contents
        ]
        for number, content in zip(ids, contents, strict=True):
            path = f"/recordings/{number}"
            assessment = wait_for(
                lambda path=path: second.get(path).json()["assessment"], "a grade"
            )
            assert assessment["grade"] == "IV"
            assert second.get(f"{path}/original").content == content
            assert second.get(f"{path}/trend").json()["time_s"]

        content = files.uv_csv(0.1)
        upload = path_of(begin(first, len(content), **query))
        send(first, upload, 0, content[:1000])
        send(second, upload, 1000, content[1000:])
        number = wait_for(lambda: first.get(upload).json()["recording_id"], "the joined file")
        wait_for(lambda: first.get(f"/recordings/{number}").json()["assessment"], "its grade")
        joint = second.get(f"/recordings/{number}/original", headers={"Range": "bytes=990-1009"})
        assert joint.content == content[990:1010]
        assert [path for path in tmp_path.rglob("*") if path.is_file()] == []

        def holds_every_file(env):
            found = subprocess.check_output([*CREEPAGE, "verify"], env=env, text=True)
            return "Checked 14 files" in found

        wait_for(lambda: holds_every_file(machine("desk")), "the upload's parts to be dropped")
        backup, laptop = tmp_path / "site.zip", environment(tmp_path / "laptop")
        subprocess.run([*CREEPAGE, "backup", backup], env=machine("desk"), check=True)
        subprocess.run([*CREEPAGE, "restore", backup], env=laptop, check=True)
        assert holds_every_file(laptop)
