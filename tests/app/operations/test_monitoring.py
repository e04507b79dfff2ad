import errno
import json
import re

import httpx2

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


def test_only_known_host_names_are_answered(empty):
    def status(host):
        return empty.stranger().get("/sign-in", headers={"Host": host}).status_code

    assert [status(host) for host in ("192.0.2.7:8000", "[::1]", "grid.example")] == [200, 200, 421]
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
