import pytest

from app.recordings.uploads import service
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import PART, TUS, begin, path_of, send
from tests.support.sites import days_ago

CLIP = files.uv_csv(0.2)
TAGS = {"line": "Coast", "tower": "T1", "string": "A", "captured_at": days_ago(1)}


def started(utility, **changes):
    return path_of(begin(utility.api, len(CLIP), **TAGS | {"humidity_pct": 85} | changes))


def stored_parts(utility, path):
    return list((utility.site.storage.root / path.lstrip("/")).glob("*"))


def test_parts_sent_in_turn_become_the_recording_that_one_request_would_make(utility):
    path = started(utility, filename="Café 1.csv")
    assert send(utility.api, path, 0, CLIP[:1000]).headers["Upload-Offset"] == "1000"
    assert send(utility.api, path, 0, CLIP[:1000]).status_code == 409
    known = utility.api.head(path, headers=TUS).headers
    assert (known["Upload-Offset"], known["Upload-Length"]) == ("1000", str(len(CLIP)))
    send(utility.token("crew"), path, 1000, CLIP[1000:])
    assert utility.get(path)["state"] == "assembling"
    utility.work()
    recording = utility.get(f"/recordings/{utility.get(path)['recording_id']}")
    assert (recording["filename"], recording["created_by"]) == ("Café 1.csv", "admin (token)")
    assert recording["assessment"]["grade"] == "III"
    assert stored_parts(utility, path) == []
    again = utility.upload(CLIP)
    assert (again.status_code, again.json()["id"]) == (200, recording["id"])


@on_sqlite
def test_a_repeat_with_other_conditions_fails_and_names_the_recording(utility):
    first = utility.grade(CLIP)
    send(utility.api, path := started(utility, humidity_pct=90), 0, CLIP)
    utility.work()
    assert utility.get(path)["state"] == "failed"
    assert f"already recording {first['id']}" in utility.get(path)["message"]


def test_what_cannot_be_taken_is_refused_before_any_byte(utility):
    api = utility.api
    limit = int(api.options("/uploads").headers["Tus-Max-Size"])
    refusals = [
        begin(api, limit + 1, **TAGS),
        begin(api, 10**30, **TAGS),
        begin(api, 0, **TAGS),
        begin(api, 10, **TAGS | {"tower": "T99"}),
        begin(api, 10, flight_id=5, filename="a.mp4"),
        api.post("/uploads", headers=TUS | {"Upload-Length": "5", "Upload-Metadata": "line %"}),
        api.post("/uploads", headers={"Upload-Length": "5"}),
        begin(utility.token("viewer"), 10, **TAGS),
        send(api, path := started(utility), 0, CLIP + b"more"),
        api.patch(path, headers=TUS | {"Upload-Offset": "0"}, content=CLIP),
    ]
    statuses = [413, 413, 422, 422, 404, 422, 412, 403, 413, 415]
    assert [each.status_code for each in refusals] == statuses
    assert limit >= 20e9
    assert utility.get(path)["received_bytes"] == 0


@pytest.mark.parametrize("ending", ["cancelled", "expired"])
def test_an_upload_that_ends_early_leaves_no_parts(utility, ending, move_clock):
    send(utility.api, path := started(utility), 0, CLIP[:1000])
    assert len(stored_parts(utility, path)) == 1
    if ending == "cancelled":
        assert utility.api.delete(path, headers=TUS).status_code == 204
    else:
        move_clock(days=8)
        with utility.site.write() as db:
            service.forget_expired(db)
    utility.work()
    assert utility.api.head(path, headers=TUS).status_code == 404
    assert stored_parts(utility, path) == []


@on_sqlite
def test_a_lost_part_fails_the_upload_and_never_gives_a_shorter_file(utility):
    send(utility.api, path := started(utility), 0, CLIP[:1000])
    stored_parts(utility, path)[0].write_bytes(CLIP[:500])
    send(utility.api, path, 1000, CLIP[1000:])
    utility.work()
    assert "Send the file again" in utility.get(path)["message"]
    assert utility.get("/recordings")["items"] == []


@on_sqlite
def test_every_answer_names_the_version_and_a_post_can_stand_for_another_method(utility):
    def post_as(method, headers=TUS, **body):
        return utility.api.post(path, headers=headers | {"X-HTTP-Method-Override": method}, **body)

    path = started(utility)
    assert post_as("PATCH", PART | {"Upload-Offset": "0"}, content=CLIP[:9]).status_code == 204
    assert post_as("HEAD").headers["Upload-Offset"] == "9"
    answers = [post_as("HEAD", {}), post_as("DELETE"), post_as("HEAD")]
    answers += [utility.api.head("/uploads/other", headers=TUS)]
    answers += [utility.stranger().head(f"/api/v1{path}", headers=TUS)]
    assert [answer.status_code for answer in answers] == [412, 204, 404, 404, 401]
    assert {answer.headers["Tus-Resumable"] for answer in answers} == {"1.0.0"}
