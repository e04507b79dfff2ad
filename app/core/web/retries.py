"""Safe retries for every write to the API, by the `Idempotency-Key` header.

A key is looked up once the caller is known, and claimed inside the route's own transaction. The
answer is stored before it is sent. A refused request commits nothing, so its key stays free.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core import idempotency
from app.core.errors import ConflictError, FieldError
from app.core.idempotency import IdempotencyRecord
from app.core.site import Site
from app.core.web import bodies

HEADER = "Idempotency-Key"
WRITES = ("POST", "PUT", "PATCH", "DELETE")
MAX_KEY_LENGTH = 255
MAX_KEPT_BYTES = 2_000_000


class AlreadyDoneError(Exception):
    def __init__(self, done: IdempotencyRecord) -> None:
        headers = (done.headers or {}) | {"Idempotent-Replayed": "true"}
        self.answer = Response(done.body, done.status or 200, headers)


class _Attempt:
    """One request that carries a key."""

    def __init__(self, scope: Scope) -> None:
        self.key: str | None = None
        self.committed = self.holds_secret = False
        self.target = _digest(scope["method"], scope["path"], scope["query_string"].hex())
        self.body, self.body_bytes = hashlib.sha256(), 0

    def request(self) -> dict[str, Any]:
        return {"target": self.target, "body": self.body.hexdigest(), "bytes": self.body_bytes}


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _attempt_of(request: Request) -> _Attempt | None:
    return getattr(request.state, "attempt", None)


class SafeRetries:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_write = scope.get("method") in WRITES and scope["path"].startswith("/api/")
        if not (is_write and Headers(scope=scope).get(HEADER)):
            return await self.app(scope, receive, send)
        attempt = scope.setdefault("state", {})["attempt"] = _Attempt(scope)
        held: list[Message] = []

        async def receive_hashed() -> Message:
            message = await receive()
            attempt.body.update(chunk := message.get("body", b""))
            attempt.body_bytes += len(chunk)
            return message

        async def send_once_kept(message: Message) -> None:
            held.append(message)
            if attempt.committed:
                if message["type"] == "http.response.start" or message.get("more_body"):
                    return
                await run_in_threadpool(_keep, scope["app"].state.site, attempt, held)
            while held:
                await send(held.pop(0))

        return await self.app(scope, receive_hashed, send_once_kept)


def _keep(site: Site, attempt: _Attempt, messages: list[Message]) -> None:
    body = b"".join(message.get("body", b"") for message in messages)
    answer = sa.update(IdempotencyRecord).filter_by(key=attempt.key)
    with site.write() as db:
        db.execute(
            answer.values(
                status=messages[0]["status"],
                headers=dict(Headers(raw=messages[0]["headers"])),
                body=None if attempt.holds_secret or len(body) > MAX_KEPT_BYTES else body,
            )
        )


def _find(site: Site, key: str) -> IdempotencyRecord | None:
    with site.read() as db:
        return db.get(IdempotencyRecord, key)


async def replay_if_done(request: Request, site: Site, credential: str) -> None:
    """Call once the caller is known to be allowed. Keys are each caller's own."""
    if (attempt := _attempt_of(request)) is None:
        return
    if len(request.headers[HEADER]) > MAX_KEY_LENGTH:
        raise FieldError(HEADER, f"Use {MAX_KEY_LENGTH} characters at most. A UUID will do.")
    attempt.key = _digest(credential, request.headers[HEADER])
    if (done := await run_in_threadpool(_find, site, attempt.key)) is None:
        return
    if not await _is_the_same(request, attempt, done.request):
        raise FieldError(HEADER, "This key was used for a different request. Send a new one.")
    if done.body is None:
        raise ConflictError(
            "This request has been carried out, and was not done twice. Its answer is not ready "
            "yet, was lost, or held a secret that is shown only once. Look the result up."
        )
    raise AlreadyDoneError(done)


async def _is_the_same(request: Request, attempt: _Attempt, first: dict[str, Any]) -> bool:
    if attempt.target != first["target"] or not first["bytes"]:  # Some routes read no body.
        return bool(attempt.target == first["target"])
    async for _ in bodies.chunks(request, 1 << 60):
        if attempt.body_bytes > first["bytes"]:
            break
    return attempt.request() == first


@contextmanager
def writing(request: Request, site: Site, actor: str) -> Iterator[Session]:
    """A transaction of a request. Its first one also claims the request's key."""
    attempt = _attempt_of(request)
    with site.write(actor) as db:
        if attempt and attempt.key and not attempt.committed:
            idempotency.claim(db, attempt.key, attempt.request())
        yield db
    if attempt and attempt.key:
        attempt.committed = True


def _mark_secret(request: Request) -> None:
    if attempt := _attempt_of(request):
        attempt.holds_secret = True


SECRET = [Depends(_mark_secret)]
"""The dependencies of a route whose answer must not be stored."""
