"""The network calls that take one receiver its messages. No database here.

An error's own text may quote a URL or a server's answer, so only its kind is ever kept.
"""

import asyncio
import smtplib
import socket
import ssl
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, parsedate_to_datetime
from http import HTTPStatus

import httpx2
from standardwebhooks.webhooks import Webhook

from app.core import clock, tls
from app.notifications.models import Channel
from app.notifications.schemas import MailSettings, Security

ANSWER_WITHIN_S = 10.0
START_WITHIN_S = 3.0
"""Letters not begun by then wait for the next sack, so that new alarms can overtake them."""
MAIL_GREETS_WITHIN_S = 60.0
MAIL_ACCEPTS_WITHIN_S = 600.0
"""As RFC 5321 advises. A server that is given up on may still deliver, and so would every retry."""
OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=5), timedelta(days=1)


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
class SendingOutcome:
    delivery_id: int
    at: datetime
    error: str | None
    is_gone: bool = False
    pause: timedelta | None = None
    """How long the receiver asks to be left alone."""


def _ended(letter: Letter, error: str | None) -> SendingOutcome:
    return SendingOutcome(letter.delivery_id, clock.now(), error)


def send(sack: Sack) -> list[SendingOutcome]:
    # Only the asynchronous client can be given one deadline for a whole request.
    return asyncio.run(_empty(sack, tls.context()))


async def _empty(sack: Sack, trust: ssl.SSLContext) -> list[SendingOutcome]:
    # No proxy from the environment and no redirect, since either would get round the allow-list.
    client = httpx2.AsyncClient(verify=trust, trust_env=False, follow_redirects=False, timeout=None)
    outcomes: list[SendingOutcome] = []
    started, unreachable = time.monotonic(), sack.refusal
    async with client:
        for letter in sack.letters:
            if unreachable:  # It is not tried again for each message.
                outcomes.append(_ended(letter, unreachable))
                continue
            if outcomes and time.monotonic() - started > START_WITHIN_S:
                break
            try:
                if sack.channel is Channel.WEBHOOK:
                    outcome = await _post(client, sack, letter)
                else:
                    outcome = _ended(letter, _mail(sack.mail, trust, sack.address, letter))
            except (httpx2.HTTPError, OSError, ValueError) as fault:
                outcome = _ended(letter, unreachable := _explained(fault))
            outcomes.append(outcome)
            if outcome.is_gone or outcome.pause:
                break
    return outcomes


async def _post(client: httpx2.AsyncClient, sack: Sack, letter: Letter) -> SendingOutcome:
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
        error = f"It answered {answer.status_code}."
    if answer.is_success:
        return _ended(letter, None)
    if answer.is_redirect:
        return _ended(letter, f"{error} Redirects are not followed.")
    if answer.status_code == HTTPStatus.GONE:
        return replace(_ended(letter, f"{error} It is switched off."), is_gone=True)
    pause = retry_after(answer.headers.get("retry-after", ""))
    if pause is None and answer.status_code in OVERLOADED:
        pause = SHORTEST_PAUSE
    return replace(_ended(letter, error), pause=pause)


def retry_after(header: str) -> timedelta | None:
    """It holds seconds or a date. None if it is neither."""
    try:
        if header.isdecimal():
            wait_s = float(header)
        else:
            until = parsedate_to_datetime(header)
            wait_s = (until.replace(tzinfo=until.tzinfo or UTC) - clock.now()).total_seconds()
    except (ValueError, OverflowError):
        return None
    return max(SHORTEST_PAUSE, timedelta(seconds=min(wait_s, LONGEST_PAUSE.total_seconds())))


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
    with closing(
        smtplib.SMTP_SSL(*place, timeout=MAIL_GREETS_WITHIN_S, context=trust)
        if server.security is Security.TLS
        else smtplib.SMTP(*place, timeout=MAIL_GREETS_WITHIN_S)
    ) as smtp:
        if server.security is Security.STARTTLS:
            smtp.starttls(context=trust)
        if server.username and server.password:
            smtp.login(server.username, server.password)
        assert smtp.sock
        smtp.sock.settimeout(MAIL_ACCEPTS_WITHIN_S)
        smtp.send_message(message)
        with suppress(OSError):  # The message is accepted, however the goodbye goes.
            smtp.sock.settimeout(ANSWER_WITHIN_S)
            smtp.quit()
    return None


def _explained(fault: BaseException) -> str:
    cause: BaseException | None = fault
    while cause:
        match cause:
            case TimeoutError():
                return "It did not answer in time."
            case ssl.SSLCertVerificationError():
                return tls.advice(cause)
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
