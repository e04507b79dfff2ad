from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app.core.idempotency import IdempotencyRecord
from app.core.web import retries
from tests.support import files

KEY = {"Idempotency-Key": "5d1c"}


def add_line(client, name="Hill", headers=KEY):
    return client.post("/lines", json={"name": name}, headers=headers)


def test_a_repeat_gets_the_first_answer_and_another_request_or_caller_does_not(utility):
    first, again = add_line(utility.api), add_line(utility.api)
    assert (again.status_code, again.json()) == (201, first.json())
    assert again.headers["Idempotent-Replayed"] == "true"
    assert "different request" in add_line(utility.api, "Dale").text
    assert add_line(utility.token("planner"), "Dale").status_code == 201
    assert add_line(utility.token("viewer")).status_code == 403


def test_a_refused_request_leaves_its_key_free(utility):
    assert add_line(utility.api, "Coast").status_code == 422
    assert add_line(utility.api).status_code == 201


def test_a_streamed_file_is_part_of_what_a_key_stands_for(utility):
    utility.api.headers.update(KEY)
    first, again = (utility.upload(files.uv_csv(0.1)) for _ in range(2))
    assert (first.status_code, again.status_code, again.json()) == (201, 201, first.json())
    assert "different request" in utility.upload(files.uv_csv(0.2)).text


def test_simultaneous_repeats_write_once(utility):
    client = utility.api

    def make_token(_):
        return client.post("/tokens", json={"name": "Once", "role": "crew"}, headers=KEY)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(make_token, range(6)))
    assert sorted(answer.status_code for answer in answers) == [201, *[409] * 5]
    assert [token["name"] for token in utility.get("/tokens")["items"]].count("Once") == 1
    with utility.site.read() as db:
        assert db.scalars(sa.select(IdempotencyRecord.body)).all() == [None], (
            "The secret is not stored"
        )


def test_a_write_whose_answer_was_lost_in_a_crash_is_not_done_again(utility, monkeypatch):
    def lose_power(*details):
        raise RuntimeError("The power failed")

    with monkeypatch.context() as patch:
        patch.setattr(retries, "_keep", lose_power)
        with pytest.raises(RuntimeError):
            add_line(utility.api)
    again = add_line(utility.api)
    assert (again.status_code, "was not done twice" in again.text) == (409, True)
