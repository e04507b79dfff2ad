"""Files sent as a request's body."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from app.core.errors import TooLargeError
from app.core.storage import CHUNK_BYTES, Checksummed
from ml.errors import InputError

IDLE_S = 120
EMPTY = "The file is empty. Check that it was copied in full, and send it as the request's body."

MAX_OTHER_BODY_BYTES = 4 << 20
BINARY = {"schema": {"type": "string", "format": "binary"}}


def takes_file(media_type: str) -> dict[str, Any]:
    """Route arguments that describe a file as the request's body."""
    return {
        "max_body_size": 1 << 60,  # `chunks` applies the route's limit, once the caller is known.
        "openapi_extra": {"requestBody": {"required": True, "content": {media_type: BINARY}}},
    }


TAKES_FILE = takes_file("application/octet-stream")


def too_large(max_bytes: int) -> TooLargeError:
    return TooLargeError(f"The file is over the limit of {max_bytes / 1e6:,.0f} MB. Split it.")


async def chunks(request: Request, max_bytes: int) -> AsyncIterator[bytes]:
    """The body as it arrives, refused once it is too large or the sender goes quiet."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("Send the file itself as the body (curl --data-binary), not as a form.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large(max_bytes)
    stream, size_bytes = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(IDLE_S):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise HTTPException(408, f"Nothing arrived for {IDLE_S} s. Send it again.") from None
        if chunk is None:
            return
        if (size_bytes := size_bytes + len(chunk)) > max_bytes:
            raise too_large(max_bytes)
        yield chunk


async def receive_bytes(request: Request, max_bytes: int) -> bytes:
    if not (body := b"".join([chunk async for chunk in chunks(request, max_bytes)])):
        raise InputError(EMPTY)
    return body


async def receive_file(request: Request, path: Path, max_bytes: int) -> Checksummed:
    digest, waiting = hashlib.sha256(), bytearray()
    with path.open("wb") as file:

        def write_waiting() -> None:
            digest.update(waiting)
            file.write(waiting)
            waiting.clear()

        async for chunk in chunks(request, max_bytes):
            waiting += chunk
            if len(waiting) >= CHUNK_BYTES:
                await run_in_threadpool(write_waiting)
        await run_in_threadpool(write_waiting)
        if not (size_bytes := file.tell()):
            raise InputError(EMPTY)
    return Checksummed(digest.hexdigest(), size_bytes)
