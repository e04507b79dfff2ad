import asyncio
import email
import email.policy
from unittest.mock import AsyncMock

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from app.alarms import service as alarms
from app.alarms.models import AlarmKind
from app.core import preferences
from app.notifications import sending
from app.notifications.schemas import MailSettings
from tests.support.integrations import run_watched_jobs
from tests.support.servers import free_port


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def inbox(utility):
    port = free_port()
    server = Controller(received := Inbox(), "127.0.0.1", port, server_hostname="localhost")
    server.start()
    mail = {"host": "127.0.0.1", "port": port, "security": "none", "sender": "creepage@example.org"}
    assert utility.admin.submit("/admin/push/mail", **mail).status_code == 200
    address = {"channel": "email", "address": "control@example.org", "topics": "alarms"}
    assert utility.admin.submit("/admin/push/email", **address).status_code == 200
    yield received
    server.stop()


def test_alarms_that_come_together_are_one_email_led_by_the_gravest(utility, inbox):
    utility.api.patch("/lines/1", json={"name": "Küste"})
    with utility.site.write() as db:
        for string_id in range(1, 7):
            alarms.open_alarm(db, string_id, AlarmKind.WET_WEATHER, "Fog is coming.")
        alarms.open_alarm(db, 3, AlarmKind.FLASHOVER, "It collapsed.")
    run_watched_jobs(utility)
    utility.post("/alarms/1/acknowledge")
    run_watched_jobs(utility)
    (message,) = inbox
    assert message["Subject"] == "Creepage: Flashover on Küste · T2 · A, and 6 other alarms"
    assert message["To"] == "control@example.org"
    assert message.get_content().count("Fog is coming.") == 6


def test_a_password_is_never_shown_sent_in_the_clear_or_moved_to_another_server(utility, inbox):
    def change(**fields):
        return utility.api.patch("/settings/mail", json=fields)

    login = {"username": "creepage", "password": "correct horse"}
    assert "never sent unencrypted" in change(**login).text
    shown = change(**login, security="starttls").text + change(sender="lc@example.org").text
    shown += str(utility.get("/audit")) + utility.admin.get("/admin/push").text
    assert "correct horse" not in shown
    assert "Give the password" in change(host="localhost").text
    with utility.site.read() as db:
        assert preferences.load(db, MailSettings).password == "correct horse"
    utility.post("/receivers/1/test")
    run_watched_jobs(utility)
    assert inbox == []
    assert "does not offer STARTTLS" in utility.get("/receivers")["items"][0]["error"]


def test_a_trickle_of_bulk_alarms_gathers_but_a_flashover_does_not_wait(utility, inbox, move_clock):
    def raise_and_send(string_id, kind):
        with utility.site.write() as db:
            alarms.open_alarm(db, string_id, kind, "Look.")
        run_watched_jobs(utility)

    for string_id in (1, 2, 3):
        raise_and_send(string_id, AlarmKind.HEAVY_ACTIVITY)
    assert len(inbox) == 1
    raise_and_send(4, AlarmKind.FLASHOVER)
    assert inbox[1]["Subject"].endswith("and 2 other alarms")
    raise_and_send(5, AlarmKind.HEAVY_ACTIVITY)
    assert len(inbox) == 2
    move_clock(minutes=11)
    run_watched_jobs(utility)
    assert len(inbox) == 3


def test_a_server_that_is_slow_to_accept_and_rude_at_goodbye_gets_the_message_once(
    utility, inbox, monkeypatch, move_clock
):
    async def slowly(self, server, session, envelope):
        self.append(envelope)
        await asyncio.sleep(0.6)
        return "250 OK"

    monkeypatch.setattr(sending, "ANSWER_WITHIN_S", 0.3)
    monkeypatch.setattr(sending, "MAIL_GREETS_WITHIN_S", 0.5)
    monkeypatch.setattr(Inbox, "handle_DATA", slowly)
    monkeypatch.setattr(Inbox, "handle_QUIT", AsyncMock(return_value="421 No"), raising=False)
    utility.post("/receivers/1/test")
    run_watched_jobs(utility)
    move_clock(minutes=1)
    run_watched_jobs(utility)
    assert (len(inbox), utility.get("/deliveries/1")["state"]) == (1, "delivered")


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_over_tls_needs_a_trusted_certificate_and_the_right_password(
    utility, authority, security, monkeypatch
):
    def error_with(password):
        utility.api.patch("/settings/mail", json=mail | {"password": password}).raise_for_status()
        if not utility.get("/receivers")["items"]:
            utility.post("/receivers", channel="email", address="a@example.org", topics=["alarms"])
        utility.post("/receivers/1/test")
        run_watched_jobs(utility)
        return utility.get("/receivers")["items"][0]["error"]

    def sign_in(server, session, envelope, mechanism, given):
        passwords.append(given.password)
        return AuthResult(success=given == (b"creepage", b"correct horse"), handled=False)

    context = authority.server_context()
    ways = {
        "starttls": {"tls_context": context, "require_starttls": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
    }
    received, passwords, port = Inbox(), [], free_port()
    mail = {"host": "127.0.0.1", "port": port, "security": security}
    mail |= {"sender": "creepage@example.org", "username": "creepage"}
    options = {"server_hostname": "localhost", "authenticator": sign_in, "auth_required": True}
    server = Controller(received, "127.0.0.1", port, **options, **ways[security])
    server.start()
    try:
        assert "certificate is not trusted" in error_with("correct horse")
        assert passwords == []
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
        assert "refused the user name or password" in error_with("wrong horse")
        assert received == []
        assert error_with("correct horse") is None
    finally:
        server.stop()
    assert received[0]["Subject"] == "Creepage: a test"
