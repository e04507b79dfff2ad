"""A site on each database, built by the migrations, with a client for each role."""

import re
import shutil
from contextlib import closing
from datetime import timedelta
from functools import cached_property
from threading import Event

import pytest
from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient
from pwdlib.hashers.argon2 import Argon2Hasher

from app import derived
from app.accounts import sessions, tokens, users
from app.accounts.access import csrf_token
from app.accounts.credentials import passwords
from app.accounts.schemas import NewToken, NewUser
from app.core import clock
from app.core.jobs import Lane
from app.core.settings import Settings
from app.core.site import Site
from app.main import create_app
from tests.support import files
from workers.child import Child
from workers.execution import Slot

REGISTER = "line,tower,string,circuit,latitude,longitude\n" + "".join(
    f"Coast,T{tower},{string},1,27.{tower:03},85.2\n" for tower in (1, 2, 10) for string in "AB"
)

on_postgres_only = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
on_sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    (shared := request.getfixturevalue(f"shared_{request.param}")).reset()
    return shared.url


@pytest.fixture(scope="session")
def shared_settings(tmp_path_factory):
    """Tests share one file store, so that they can share one warm child process."""
    return Settings(data_dir=tmp_path_factory.mktemp("site"), broker_url=None, storage_url=None)


@pytest.fixture(scope="session")
def child(shared_settings):
    with closing(Child(shared_settings)) as warm:
        yield warm


@pytest.fixture(scope="session")
def web():
    """With one event loop, as in a server. A client would otherwise start one for each request."""
    with start_blocking_portal() as portal:
        (application := create_app(None)).state.portal = portal
        yield application


@pytest.fixture(scope="session", autouse=True)
def cheap_password_hashes():
    """In this process only. Real ones are made to be slow."""
    with pytest.MonkeyPatch.context() as patch:
        hasher = Argon2Hasher(time_cost=1, memory_cost=64, parallelism=1)
        patch.setattr(passwords, "hashers", [hasher])
        patch.setattr(passwords, "current_hasher", hasher)
        yield


@pytest.fixture
def site(request, shared_settings, database_url):
    shutil.rmtree(shared_settings.data_dir / "files", ignore_errors=True)
    settings = shared_settings.model_copy(update={"database_url": database_url})
    opened = Site(settings, derived.rebuild)
    shared = "shared_sqlite" if database_url.startswith("sqlite") else "shared_postgres"
    opened.database = request.getfixturevalue(shared).database
    return opened


class Client(TestClient):
    def __init__(self, web, **options):
        super().__init__(web, **options)
        self.portal = getattr(web.state, "portal", None)


class Browser(Client):
    """Somebody signed in, whose forms carry the CSRF token."""

    def submit(self, action, /, **fields):
        token = csrf_token(self.cookies["creepage_session"])
        answer = self.post(action, data={"csrf_token": token, **fields})
        assert answer.history or answer.is_error, "Reloading this answer would post it again."
        return answer

    def words(self, path):
        """A page's text."""
        page = self.get(path)
        assert page.status_code == 200, page.text
        return " ".join(re.sub(r"<[^>]*>", " ", page.text).split())


class Utility:
    """A site as its users meet it. `api` has an admin's token, and `admin` is signed in."""

    def __init__(self, site, web, child):
        self.site, self.web, self.child = site, web, child
        web.state.site = site

    def token(self, role):
        with self.site.write() as db:
            _, secret = tokens.create(db, NewToken(name=role, role=role))
        return self.holder_of(secret)

    def holder_of(self, secret):
        headers = {"Authorization": f"Bearer {secret}"}
        return Client(self.web, base_url="http://localhost/api/v1", headers=headers)

    def stranger(self):
        return Browser(self.web, base_url="http://localhost")

    def person(self, role):
        with self.site.write() as db:
            secret = sessions.start(db, users.add_user(db, NewUser(username=role, role=role)))
        return self.signed_in_by(secret)

    def signed_in_by(self, secret):
        browser = self.stranger()
        browser.cookies.set("creepage_session", secret, "localhost.local")
        return browser

    @cached_property
    def api(self):
        return self.token("admin")

    @cached_property
    def admin(self):
        return self.person("admin")

    def get(self, path, **query):
        answer = self.api.get(path, params=query)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def post(self, path, **document):
        answer = self.api.post(path, json=document)
        assert answer.is_success, answer.text
        return answer.json()

    def work(self):
        """Run every job that is ready."""
        for lane in (Lane.QUICK, Lane.HEAVY, Lane.QUICK):
            Slot(self.site, lane, self.child, Event()).drain()

    def import_register(self, text, **query):
        return self.api.post("/assets/import", params=query, content=text)

    def string(self, tower="T1", string="A"):
        (found,) = (s for s in self.get("/strings", tower=tower)["items"] if s["string"] == string)
        return found

    def upload(self, content, **query):
        """None leaves a usual parameter out."""
        usual = {"line": "Coast", "tower": "T1", "string": "A", "filename": "t1-a.csv"}
        usual |= {"captured_at": days_ago(1), "humidity_pct": 85}
        params = {name: value for name, value in (usual | query).items() if value is not None}
        return self.api.post("/recordings", params=params, content=content)

    def grade(self, content, **query):
        """Upload, let the workers run, and give the recording."""
        answer = self.upload(content, **query)
        assert answer.status_code == 201, answer.text
        self.work()
        return self.get(f"/recordings/{answer.json()['id']}")

    def inspect(self, esdd_mg_cm2, **query):
        return self.grade(files.uv_csv(esdd_mg_cm2), **query)


_STARTED = clock.now().replace(microsecond=0)


def days_ago(days):
    return (_STARTED - timedelta(days=days)).isoformat()


@pytest.fixture
def empty(site, web, child):
    return Utility(site, web, child)


@pytest.fixture
def utility(empty):
    """The line Coast, with towers T1, T2 and T10, each with strings A and B."""
    assert empty.import_register(REGISTER).status_code == 200
    return empty
