"""Files as answers: made on the spot, or stored, in which case a browser can seek in them."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from app.core.storage import CHUNK_BYTES, Storage
from app.core.web.bodies import BINARY

KEEP_A_WHILE = {"Cache-Control": "private, max-age=600"}
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)
_SPAN_BYTES = 4 * CHUNK_BYTES


def answers_with(*media_types: str) -> dict[str, Any]:
    """Route arguments that describe a file as the answer."""
    any_object = {"schema": {"type": "object"}}
    content = {kind: any_object if kind.endswith("json") else BINARY for kind in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def named(filename: str) -> dict[str, str]:
    """The header that names a file, whatever the name holds."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


def download(data: bytes, filename: str, media_type: str) -> Response:
    return Response(data, media_type=media_type, headers=named(filename))


def stored_file(
    request: Request, storage: Storage, key: str, media_type: str, headers: dict[str, str]
) -> Response:
    """A range that cannot be understood is ignored, as HTTP allows."""
    size = storage.size_bytes(key)
    headers = headers | {"Accept-Ranges": "bytes"}
    wanted = _RANGE.fullmatch(request.headers.get("range", ""))
    if not (wanted and any(wanted.groups())):
        headers["Content-Length"] = str(size)
        return StreamingResponse(_begun(storage.chunks(key)), 200, headers, media_type)
    first, last = wanted.groups()
    start = int(first) if first else max(size - int(last), 0)
    stop = min(int(last) + 1, size) if first and last else size
    if start >= stop:
        raise HTTPException(416, "That is outside the file.", {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    headers["Content-Length"] = str(stop - start)
    spans = (
        storage.span(key, at, min(_SPAN_BYTES, stop - at)) for at in range(start, stop, _SPAN_BYTES)
    )
    return StreamingResponse(_begun(spans), 206, headers, media_type)


def _begun(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A fault in the first chunk can still be answered. A later one cuts the download short."""
    return chain([next(chunks, b"")], chunks)


def stored_download(request: Request, storage: Storage, key: str, filename: str) -> Response:
    return stored_file(request, storage, key, "application/octet-stream", named(filename))
