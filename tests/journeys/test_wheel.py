import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.support import files
from tests.support.live import environment, token
from tests.support.servers import Service, free_port, is_listening, wait_for
from tests.support.sites import REGISTER, days_ago

ROOT = Path(__file__).resolve().parents[2]


def test_a_built_wheel_serves_its_pages_and_grades_away_from_the_checkout(tmp_path):
    clutter = shutil.ignore_patterns(
        ".*_cache", ".git", ".venv", "node_modules", "vendor", "__pycache__"
    )
    source, target = (
        shutil.copytree(ROOT, tmp_path / "source", ignore=clutter),
        tmp_path / "installed",
    )
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--no-build-isolation", "--target", target, source], check=True)
    shutil.rmtree(source)
    env = environment(tmp_path) | {"PYTHONPATH": os.fspath(target)}
    where = [
        sys.executable,
        "-c",
        "from app.core.settings import bundled; print(bundled('static'))",
    ]
    assert subprocess.check_output(where, env=env, cwd=tmp_path, text=True).startswith(str(target))

    port = free_port()
    command = [target / "bin/creepage", "serve", "--port", str(port)]
    with (
        Service(command, lambda: is_listening(port), env=env, cwd=tmp_path),
        httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", headers=token(env), timeout=60
        ) as client,
    ):
        client.post("/api/v1/assets/import", content=REGISTER)
        query = {
            "line": "Coast",
            "tower": "T1",
            "string": "A",
            "captured_at": days_ago(1),
            "humidity_pct": 85,
        }
        client.post("/api/v1/recordings", params=query, content=files.uv_csv(0.5))
        assessment = wait_for(
            lambda: client.get("/api/v1/recordings/1").json()["assessment"], "a grade"
        )
        assert assessment["grade"] == "IV"
        needed = re.findall(r'"(/static/[^"]+)', client.get("/recordings/1").text)
        assert any("vendor" in path for path in needed)
        assert {client.get(path).status_code for path in needed} == {200}
