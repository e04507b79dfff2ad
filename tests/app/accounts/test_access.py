import re

import pytest
import sqlalchemy as sa

from app.accounts import users
from app.accounts.models import ApiToken, User
from app.core.audit import AuditEntry

PASSWORD = "a long enough password"


def sign_in(utility, username, password=PASSWORD, **fields):
    browser = utility.stranger()
    browser.get("/sign-in")
    return browser, browser.submit("/sign-in", username=username, password=password, **fields)


def accept(utility, link, **fields):
    browser = utility.stranger()
    browser.get(link)
    return browser, browser.submit(link, password=PASSWORD, **fields)


def invite(utility, username, role):
    page = utility.admin.submit("/admin/users", username=username, role=role)
    return re.search(r"/welcome/[\w-]+", page.text)[0]


def test_the_first_admins_link_works_once_and_ends_every_other_such_link(empty):
    with empty.site.write() as db:
        link, spare = users.invite(db, None), users.invite(db, None)
    browser, _ = accept(empty, link, username="Chief", time_zone="Asia/Kathmandu")
    assert "chief" in browser.words("/admin/users")
    assert [empty.stranger().get(path).status_code for path in (link, spare)] == [404, 404]


def test_an_invited_user_chooses_a_password_and_gets_only_their_role(empty):
    accept(empty, invite(empty, "north", "crew"), username="admin", role="admin")
    browser, answer = sign_in(empty, "NORTH")
    assert answer.url.path == "/"
    assert browser.get("/upload").status_code == 200
    assert browser.get("/admin/users").status_code == 403


def test_only_hashes_of_passwords_and_tokens_are_stored(empty):
    accept(empty, invite(empty, "north", "crew"))
    secret = empty.token("scada").headers["Authorization"].split()[1]
    with empty.site.read() as db:
        assert users.named(db, "north").password_hash.startswith("$argon2id$")
        stored = str(
            [db.execute(sa.select(t.__table__)).all() for t in (User, ApiToken, AuditEntry)]
        )
    assert secret not in stored
    assert PASSWORD not in stored


def test_guessing_is_stopped_even_when_the_next_guess_is_right(empty):
    accept(empty, invite(empty, "north", "crew"))
    for _ in range(10):
        assert "do not match" in sign_in(empty, "north", "wrong")[1].text
    assert "Too many wrong passwords" in sign_in(empty, "north")[1].text


@pytest.mark.parametrize(
    "target", ["//elsewhere.example", "/\\elsewhere.example", "http://x.example"]
)
def test_signing_in_never_leads_to_another_site(empty, target):
    accept(empty, invite(empty, "north", "crew"))
    assert sign_in(empty, "north", next=target)[1].url == "http://localhost/"


def test_a_cookie_alone_cannot_change_anything(empty):
    assert empty.admin.post("/lines", data={"name": "Forged"}).status_code == 403
    assert empty.admin.post("/lines", data={"name": "Forged", "csrf_token": "é"}).status_code == 403
    assert (
        empty.admin.post("/api/v1/assets/import", content="line,tower,string\na,b,c").status_code
        == 403
    )
    assert "register is empty" in empty.admin.words("/register")


def test_signing_out_ends_the_session_on_the_server(empty):
    cookie = empty.admin.cookies["creepage_session"]
    empty.admin.submit("/sign-out")
    thief = empty.stranger()
    assert (
        thief.get("/strings", headers={"Cookie": f"creepage_session={cookie}"}).url.path
        == "/sign-in"
    )


def test_a_revoked_token_is_refused_as_a_problem_document(empty):
    client = empty.token("viewer")
    assert client.get("/strings").status_code == 200
    empty.admin.submit("/admin/tokens/1/revoke")
    refused = client.get("/strings")
    assert (refused.status_code, refused.headers["content-type"]) == (
        401,
        "application/problem+json",
    )
    assert "revoked a token" in empty.admin.words("/admin/audit")


def test_the_last_admin_cannot_be_demoted(empty):
    refused = empty.admin.submit("/admin/users/1", role="viewer", active="yes")
    assert "nobody to run the site" in refused.text
    assert empty.admin.get("/admin/users").status_code == 200


def test_each_role_reaches_only_its_own_calls(utility):
    calls = [
        ("GET", "/scada/points"),
        ("GET", "/strings"),
        ("POST", "/recordings"),
        ("POST", "/assets/import"),
    ]
    allowed = {
        role: [client.request(*call).status_code != 403 for call in calls]
        for role in ("scada", "viewer", "crew", "planner")
        for client in [utility.token(role)]
    }
    assert allowed == {
        "scada": [True, False, False, False],
        "viewer": [True, True, False, False],
        "crew": [True, True, True, False],
        "planner": [True, True, True, True],
    }


def test_pages_allow_no_inline_or_foreign_content(empty):
    policy = empty.stranger().get("/sign-in").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|https?:", policy)


def test_tokens_that_write_stop_with_their_maker_and_the_rest_are_marked(empty):
    def make(headers, role):
        made = empty.stranger().post(
            "/api/v1/tokens", json={"name": role, "role": role}, headers=headers
        )
        return {"Authorization": f"Bearer {made.json()['secret']}"}

    def working():
        points = "/api/v1/scada/points"
        return [empty.stranger().get(points, headers=each).is_success for each in made]

    shown = empty.admin.submit("/admin/tokens", name="Script", role="admin").text
    first = {"Authorization": "Bearer " + re.search(r"crp_[\w-]+", shown)[0]}
    made = [first, *(make(first, role) for role in ("planner", "viewer", "scada"))]
    successor, _ = accept(empty, invite(empty, "next", "admin"))
    for change, expected in (
        ({"role": "planner"}, [False, True, True, True]),
        ({"role": "admin"}, [True, True, True, True]),
        ({"active": False}, [False, False, True, True]),
    ):
        empty.api.patch("/users/1", json=change).raise_for_status()
        assert working() == expected
    page = successor.words("/admin/tokens")
    assert (page.count("It is suspended"), page.count("It still works")) == (2, 2)


def test_changing_a_password_or_disabling_its_user_ends_an_unused_link(empty):
    browser, _ = accept(empty, invite(empty, "north", "admin"))
    with empty.site.write() as db:
        link = users.invite(db, users.named(db, "north"))
    browser.submit("/account", present_password=PASSWORD, password=f"{PASSWORD} too")
    other = invite(empty, "south", "crew")
    for active in (False, True):
        empty.api.patch("/users/3", json={"active": active}).raise_for_status()
    assert [empty.stranger().get(path).status_code for path in (link, other)] == [404, 404]


def test_a_jobs_error_result_and_file_are_for_whoever_started_it(utility):
    planner, viewer = utility.token("planner"), utility.token("viewer")
    failed = planner.post("/assets/import-jobs", content="line,tower,string\nHill,,A").json()["id"]
    exported = planner.post("/exports/register.csv").json()["id"]
    utility.work()
    for client, may in ((planner, True), (utility.api, True), (viewer, False)):
        job = client.get(f"/jobs/{failed}").json()
        assert (job["state"], "tower" in job["error"], bool(job["result"])) == ("failed", may, may)
        assert client.get(f"/jobs/{exported}/file").is_success == may
