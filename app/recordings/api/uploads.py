"""tus 1.0 (https://tus.io/protocols/resumable-upload) with creation, termination and expiration."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from datetime import UTC
from email.utils import format_datetime
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.accounts.access import Caller, Crew
from app.core.errors import ConflictError, NotFoundError, TooLargeError
from app.core.storage import put_bytes
from app.core.web import bodies
from app.recordings.uploads import service
from app.recordings.uploads.models import Transfer
from app.recordings.uploads.schemas import TransferOut, parse_metadata
from ml.errors import InputError

VERSION = "1.0.0"
PATH = "/api/v1/uploads"
PART_TYPE = "application/offset+octet-stream"
PART_BYTES = 16 << 20
PART_EVERY_S = 10
"""Bounds what a server that is killed can lose."""
QUIET_S = 1
"""A lost link often just goes silent, and its sender is soon back to ask for the offset."""

router = APIRouter(prefix="/uploads", tags=["Resumable uploads"])


class TusProtocol:
    """What tus asks of every request and answer, refusals included."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not f"{scope['path']}/".startswith(f"{PATH}/"):
            return await self.app(scope, receive, send)
        method = Headers(scope=scope).get("x-http-method-override", scope["method"]).upper()

        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        # A copy, since the server frames its answer by the method that was really sent.
        return await self.app({**scope, "method": method}, receive, send_with_version)


async def _well_formed(token: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", token):
        raise NotFoundError("There is no such upload. Start it again.")
    return token


Token = Annotated[str, Depends(_well_formed)]


async def _speaks_tus(tus_resumable: Annotated[str, Header(examples=[VERSION])] = "") -> None:
    if tus_resumable != VERSION:
        raise HTTPException(412, f"Send Tus-Resumable: {VERSION}.", {"Tus-Version": VERSION})


Tus = Annotated[None, Depends(_speaks_tus)]


def _answer(status: int, transfer: Transfer | None, headers: dict[str, str]) -> Response:
    if transfer:
        headers["Upload-Offset"] = str(transfer.received_bytes)
        headers["Upload-Expires"] = format_datetime(transfer.expires_at.astimezone(UTC), True)
    return Response(status_code=status, headers=headers)


@router.options("", status_code=204)
def describe_uploads(caller: Crew) -> Response:
    offered = {
        "Tus-Version": VERSION,
        "Tus-Extension": "creation,termination,expiration",
        "Tus-Max-Size": str(caller.site.settings.max_upload_bytes),
    }
    return _answer(204, None, offered)


@router.post("", status_code=201)
def begin_upload(
    caller: Crew,
    tus: Tus,
    upload_length: Annotated[int, Header(ge=0)],
    upload_metadata: Annotated[str, Header(max_length=16_000)] = "",
) -> Response:
    """The metadata is `flight_id` and `filename`, or else the parameters of `POST /recordings`."""
    if upload_length > (max_bytes := caller.site.settings.max_upload_bytes):
        raise bodies.too_large(max_bytes)
    if not upload_length:
        raise InputError(bodies.EMPTY)
    wanted = parse_metadata(upload_metadata)
    with caller.write() as db:
        transfer = service.begin(db, wanted, upload_length, upload_metadata)
    return _answer(201, transfer, {"Location": f"{PATH}/{transfer.token}"})


def _find(caller: Caller, token: str) -> Transfer:
    with caller.read() as db:
        return service.find(db, token)


@router.head("/{token}")
def get_upload_offset(caller: Crew, tus: Tus, token: Token) -> Response:
    transfer = _find(caller, token)
    stated = {"Upload-Length": str(transfer.size_bytes), "Upload-Metadata": transfer.stated}
    return _answer(200, transfer, stated)


@router.get("/{token}")
def get_upload(caller: Crew, token: Token) -> TransferOut:
    """Not part of tus: what became of the file after its last byte."""
    return TransferOut.model_validate(_find(caller, token))


@router.delete("/{token}", status_code=204)
def cancel_upload(caller: Crew, tus: Tus, token: Token) -> Response:
    with caller.write() as db:
        service.terminate(db, token)
    return _answer(204, None, {})


@router.patch("/{token}", status_code=204, **bodies.takes_file(PART_TYPE))
async def continue_upload(
    caller: Crew,
    tus: Tus,
    request: Request,
    token: Token,
    upload_offset: Annotated[int, Header(ge=0)],
) -> Response:
    """Whatever arrives is kept, even if the request never ends."""
    if request.headers.get("content-type") != PART_TYPE:
        raise HTTPException(415, f"Send Content-Type: {PART_TYPE}.")
    transfer = await run_in_threadpool(_find, caller, token)
    service.check_offset(transfer, upload_offset)
    body = bodies.chunks(request, transfer.size_bytes - upload_offset)
    try:
        async with aclosing(_parts(body)) as parts:
            async for part in parts:
                transfer = await run_in_threadpool(_keep, caller, transfer, part)
    except TooLargeError:
        raise TooLargeError("This runs past the upload's length. Start it again.") from None
    return _answer(204, transfer, {})


async def _parts(body: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    """The body in parts worth storing. If it breaks off, what came before is still given."""
    waiting, due_at = bytearray(), time.monotonic() + PART_EVERY_S
    arriving = asyncio.ensure_future(anext(body, None))
    try:
        while True:
            arrived, _ = await asyncio.wait([arriving], timeout=QUIET_S)
            if arrived:
                if arriving.exception() or (chunk := arriving.result()) is None:
                    break
                waiting += chunk
                arriving = asyncio.ensure_future(anext(body, None))
            if waiting and (not arrived or len(waiting) >= PART_BYTES or time.monotonic() > due_at):
                yield bytes(waiting)
                waiting, due_at = bytearray(), time.monotonic() + PART_EVERY_S
        if waiting and not isinstance(arriving.exception(), TooLargeError):
            yield bytes(waiting)
        arriving.result()
    finally:
        arriving.cancel()
        await asyncio.gather(arriving, return_exceptions=True)


def _keep(caller: Caller, transfer: Transfer, part: bytes) -> Transfer:
    put_bytes(caller.site.storage, key := f"{transfer.folder}/{uuid4().hex}", part)
    try:
        with caller.write() as db:
            return service.add_part(db, transfer.token, transfer.received_bytes, len(part), key)
    except (ConflictError, NotFoundError):
        caller.site.storage.delete(key)
        raise
