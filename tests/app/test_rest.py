import re
from collections import Counter

from tests.support.integrations import ago

SCADA_MAY = {
    "list_points",
    "export_points",
    "get_health_point",
    "push_waveform",
    "push_readings",
    "push_weather",
}


def operations(web):
    for path, methods in web.openapi()["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def test_the_document_has_unique_ids_problem_errors_and_a_key_on_every_write(web):
    ids = Counter(operation["operationId"] for _, _, operation in operations(web))
    assert [name for name, count in ids.items() if count > 1] == []
    for method, path, operation in operations(web):
        assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]
        names = {parameter["name"] for parameter in operation.get("parameters", [])}
        assert ("Idempotency-Key" in names) == (method not in ("GET", "HEAD", "OPTIONS")), path


def test_a_scada_token_reads_points_and_pushes_readings_and_a_stranger_does_nothing(empty):
    scada, stranger, allowed = empty.token("scada"), empty.stranger(), set()
    for method, path, operation in operations(empty.web):
        if path.startswith("/api/") and method != "OPTIONS":
            url = "http://localhost" + re.sub(r"\{\w+\}", "1", path)
            assert stranger.request(method, url).status_code == 401, path
            if scada.request(method, url).status_code != 403:
                allowed.add(operation["operationId"])
    assert allowed == SCADA_MAY


def test_every_kind_of_error_is_a_problem_document(empty):
    big = b'{"name": "' + b"x" * 5_000_000 + b'"}'
    json_type = {"content-type": "application/json"}
    for status, answer in (
        (401, empty.stranger().get("/metrics")),
        (404, empty.api.get("/nothing")),
        (405, empty.api.put("/lines")),
        (413, empty.api.post("/lines", content=big, headers=json_type)),
        (413, empty.api.post("/lines", content=iter([big]), headers=json_type)),
        (422, empty.api.post("/lines", content=b"{", headers=json_type)),
        (422, empty.api.get("/scada/points", params={"since": "yesterday"})),
    ):
        assert answer.headers["content-type"] == "application/problem+json"
        assert answer.status_code == answer.json()["status"] == status


def test_an_asset_system_builds_and_changes_the_register_by_its_own_references(empty):
    line = empty.post("/lines", name="Hill", external_ref="L-7")
    tower = empty.post(f"/lines/{line['id']}/towers", name="T1", external_ref="FL-1", zone="Dust")
    details = {"name": "A", "circuit": "1", "external_ref": "EQ-9", "voltage_kv": 132}
    string = empty.post(f"/towers/{tower['id']}/strings", **details)
    path = f"/strings/{string['id']}"
    changed = empty.api.patch(path, json={"name": "Top", "voltage_kv": None}).json()
    kept = [changed[name] for name in ("string", "tag", "circuit", "voltage_kv")]
    assert kept == ["Top", "Hill.T1.A", "1", None]
    assert empty.api.patch(path, json={"name": None}).status_code == 422
    assert "both latitude" in empty.api.patch(f"/towers/{tower['id']}", json={"latitude": 5}).text
    for listed, ref in (("/lines", "L-7"), ("/towers", "FL-1"), ("/strings", "EQ-9")):
        assert len(empty.get(listed, external_ref=ref)["items"]) == 1
        assert empty.get(listed, external_ref="other")["items"] == []
    wash = empty.post(f"{path}/washes", washed_at=ago(days=2).isoformat())
    assert empty.get("/washes", string_id=string["id"], voided=False)["items"] == [wash]
    assert empty.get("/washes", since=ago(days=1).isoformat())["items"] == []
    assert empty.post(f"{path}/retire", why="Replaced.")["retired_at"]
    assert empty.get("/strings")["items"] == []
    assert len(empty.get(f"/towers/{tower['id']}/strings")["items"]) == 1
    actions = [e["action"] for e in empty.get("/audit", subject=f"string {string['id']}")["items"]]
    assert actions[0] == "retired a string"


def test_a_token_works_until_it_expires_or_is_revoked(empty, move_clock):
    made = [empty.post("/tokens", name="Script", role="viewer", days=days) for days in (1, 9)]

    def statuses():
        headers = ({"Authorization": f"Bearer {token['secret']}"} for token in made)
        return [empty.api.get("/me", headers=each).status_code for each in headers]

    assert statuses() == [200, 200]
    move_clock(days=2)
    assert statuses() == [401, 200]
    empty.post(f"/tokens/{made[1]['id']}/revoke")
    assert statuses() == [401, 401]
    assert "crp_" not in str(empty.get("/tokens"))


def test_a_user_is_invited_by_a_link_that_a_reset_replaces(empty):
    user = empty.post("/users", username="Night shift", role="crew")
    assert empty.stranger().get(user["link"]).status_code == 200
    empty.post(f"/users/{user['id']}/reset")
    assert empty.stranger().get(user["link"]).status_code == 404


def test_changing_one_setting_leaves_the_others_and_checks_them_together(empty):
    def change(**fields):
        return empty.api.patch("/settings/live", json=fields)

    assert "longer than the window" in change(window_hours=20).text
    assert change(keep_blocks_hours=48).is_success
    assert change(window_hours=20).json() == empty.get("/settings/live")
    assert empty.get("/settings/live")["keep_blocks_hours"] == 48


def test_a_json_download_is_described_as_an_object(web):
    content = web.openapi()["paths"]["/api/v1/assets/export"]["get"]["responses"]["200"]["content"]
    assert content["application/geo+json"]["schema"] == {"type": "object"}
