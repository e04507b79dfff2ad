"""The network calls that take one receiver its messages. No database here.

An error's own text may quote a URL or a server's answer, so only its kind is ever kept.
"""

import asyncio
import smtplib
import socket
import ssl
import time
from dataclasses import dataclass, field
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime

import httpx2
from standardwebhooks.webhooks import Webhook

from app.core import clock
from app.notifications.models import Channel
from app.notifications.schemas import MailSettings, Security

ANSWER_WITHIN_S = 10.0
START_WITHIN_S = 3.0
"""Letters not begun by then wait for the next sack, so that new alarms can overtake them."""


@dataclass(frozen=True)
class Letter:
    delivery_id: int
    message_id: str
    body: str


@dataclass(frozen=True)
class Sack:
    """For one receiver."""

    channel: Channel
    address: str = field(repr=False)
    secrets: list[str] = field(repr=False)
    letters: list[Letter]
    refusal: str | None
    mail: MailSettings


@dataclass(frozen=True)
class Outcome:
    delivery_id: int
    at: datetime
    error: str | None


def send(sack: Sack) -> list[Outcome]:
    # Only the asynchronous client can be given one deadline for a whole request.
    return asyncio.run(_empty(sack, ssl.create_default_context()))


async def _empty(sack: Sack, trust: ssl.SSLContext) -> list[Outcome]:
    # No proxy from the environment and no redirect, since either would get round the allow-list.
    client = httpx2.AsyncClient(verify=trust, trust_env=False, follow_redirects=False, timeout=None)
    outcomes: list[Outcome] = []
    started, unreachable = time.monotonic(), sack.refusal
    async with client:
        for letter in sack.letters:
            error = unreachable  # One that cannot be reached is not tried again for each message.
            if not unreachable:
                if outcomes and time.monotonic() - started > START_WITHIN_S:
                    break
                try:
                    if sack.channel is Channel.WEBHOOK:
                        error = await _post(client, sack, letter)
                    else:
                        error = _mail(sack.mail, trust, sack.address, letter)
                except (httpx2.HTTPError, OSError, ValueError) as fault:
                    error = unreachable = _explained(fault)
            outcomes.append(Outcome(letter.delivery_id, clock.now(), error))
    return outcomes


async def _post(client: httpx2.AsyncClient, sack: Sack, letter: Letter) -> str | None:
    now = clock.now()
    signatures = (Webhook(each).sign(letter.message_id, now, letter.body) for each in sack.secrets)
    headers = {
        "content-type": "application/json",
        "user-agent": "Creepage",
        "webhook-id": letter.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
    request = client.stream("POST", sack.address, content=letter.body, headers=headers)
    async with asyncio.timeout(ANSWER_WITHIN_S), request as answer:
        if answer.is_redirect:
            return f"It answered {answer.status_code}. Redirects are not followed."
        return None if answer.is_success else f"It answered {answer.status_code}."


def _mail(server: MailSettings, trust: ssl.SSLContext, to: str, letter: Letter) -> str | None:
    if not (server.host and server.sender):
        return "No mail server is set."
    subject, _, text = letter.body.partition("\n")
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = server.sender, to, subject
    message["Date"], message["Auto-Submitted"] = format_datetime(clock.now()), "auto-generated"
    message["Message-ID"] = f"<{letter.message_id}@{server.sender.rpartition('@')[2]}>"
    message.set_content(text, cte="quoted-printable")
    # Left to itself, smtplib looks this machine's name up, which can hang where there is no DNS.
    place = (server.host, server.port, socket.gethostname())
    with (
        smtplib.SMTP_SSL(*place, timeout=ANSWER_WITHIN_S, context=trust)
        if server.security is Security.TLS
        else smtplib.SMTP(*place, timeout=ANSWER_WITHIN_S)
    ) as smtp:
        if server.security is Security.STARTTLS:
            smtp.starttls(context=trust)
        if server.username and server.password:
            smtp.login(server.username, server.password)
        smtp.send_message(message)
    return None


def _explained(fault: BaseException) -> str:
    cause: BaseException | None = fault
    while cause:
        match cause:
            case TimeoutError():
                return f"There was no answer within {ANSWER_WITHIN_S:g} s."
            case ssl.SSLCertVerificationError():
                return "Its certificate is not trusted. Give its authority's in SSL_CERT_FILE."
            case socket.gaierror():
                return "Its host name was not found."
            case smtplib.SMTPNotSupportedError():
                return "The mail server does not offer STARTTLS, or signing in."
            case smtplib.SMTPAuthenticationError():
                return "The mail server refused the user name or password."
            case smtplib.SMTPRecipientsRefused():
                return "The mail server refused this address."
            case smtplib.SMTPResponseException():
                return f"The mail server answered {cause.smtp_code}."
        cause = cause.__cause__ or cause.__context__
    return f"It could not be reached ({type(fault).__name__})."
