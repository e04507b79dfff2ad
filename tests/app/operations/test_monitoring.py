import errno
import json
import re

import httpx2
import pytest
import sqlalchemy as sa

from app.core import jobs
from app.core.jobs import Lane
from app.core.storage import FolderStorage
from tests.support import files
from tests.support.live import serving


def test_metrics_give_the_queues_age_to_a_token_only(utility):
    def quick_age_s():
        text = utility.api.get("http://localhost/metrics").text
        return float(re.search(r'creepage_queue_age_seconds\{lane="quick"\} (\S+)', text)[1])

    utility.upload(files.uv_csv(0.1))
    assert quick_age_s() > 0
    utility.work()
    assert quick_age_s() == 0
    assert "queue_age" not in utility.stranger().get("/metrics").text


def test_a_full_disk_refuses_the_upload_fails_readiness_and_loses_nothing(utility, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(FolderStorage, "put_file", full)
        assert utility.upload(files.uv_csv(0.1)).status_code == 507
        assert utility.stranger().get("/readyz").json()["failing"] == ["storage"]
    assert utility.stranger().get("/readyz").status_code == 200
    assert utility.upload(files.uv_csv(0.1)).status_code == 201


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_database_with_no_room_says_that_the_disk_is_full(utility):
    assert utility.get("/me")
    register = "line,tower,string\n" + "".join(f"Hill,T{n},A\n" for n in range(300))
    engine = utility.site.database.engine

    def leave_no_room(connection, _):
        connection.execute("PRAGMA max_page_count=1")

    engine.dispose()
    sa.event.listen(engine, "connect", leave_no_room)
    try:
        answer = utility.import_register(register)
    finally:  # Later tests share this engine.
        sa.event.remove(engine, "connect", leave_no_room)
        engine.dispose()
    assert (answer.status_code, "disk is full" in answer.text) == (507, True)


def test_a_lane_is_stuck_when_its_work_waits_and_none_is_being_done(utility, move_clock):
    scada = utility.token("scada")

    def health():
        return scada.get("/scada/health").json()["value"]

    for seed in range(2):
        utility.upload(files.uv_csv(0.1, seed=seed))
    assert health() == 0
    move_clock(seconds=61)
    assert health() == 2
    assert "not being graded" in utility.admin.words("/strings")
    assert "not being graded" not in utility.person("viewer").words("/strings")
    with utility.site.write() as db:
        lease = jobs.claim(db, Lane.QUICK, 30)
    assert health() == 0
    with utility.site.write() as db:
        jobs.put_back(job := jobs.held(db, lease), 15)
        job.attempts = jobs.STUCK_AFTER_ATTEMPTS  # As when storage is out of reach.
    utility.work()
    assert health() == 2
    move_clock(seconds=16)
    utility.work()
    assert health() == 0


def test_only_known_host_names_are_answered(empty):
    def status(host):
        return empty.stranger().get("/sign-in", headers={"Host": host}).status_code

    assert [status(host) for host in ("192.0.2.7:8000", "[::1]", "grid.example")] == [200, 200, 421]
    assert empty.api.get("http://web:8000/metrics").status_code == 200
    empty.site.settings = empty.site.settings.model_copy(
        update={"allowed_hosts": "a, Grid.example"}
    )
    assert status("grid.example:8000") == 200


def test_logs_are_json_with_request_ids_and_no_secrets(tmp_path, capfd):
    with serving(tmp_path, log_format="json", log_level="info") as server, server.api() as api:
        link = re.search(r"http\S+/welcome/(\S+)", server.printed)
        assert httpx2.get(link[0]).status_code == 200
        request_id = api.get("/strings").headers["x-request-id"]
    logged = capfd.readouterr().err
    lines = [json.loads(line) for line in logged.splitlines()]
    assert [line["route"] for line in lines if line.get("request_id") == request_id] == [
        "list_strings"
    ]
    assert link[1] not in logged
    assert api.headers["Authorization"].split()[1] not in logged
