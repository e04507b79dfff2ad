"""An id, a log line and a timing for each request."""

import logging
import time
from uuid import uuid4

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core import logs

log = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram(
    "creepage_request_seconds",
    "Time to answer, in this web process.",
    ["route", "status"],
    buckets=(0.01, 0.05, 0.2, 1, 5, 30),
)


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id, started, status = uuid4().hex[:16], time.monotonic(), 500
        scope.setdefault("state", {})["request_id"] = request_id

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = request_id
            await send(message)

        with logs.concerning(request_id=request_id):
            try:
                return await self.app(scope, receive, send_with_id)
            finally:
                # The route's name, not the address, which can hold a one-time link or feed key.
                route = getattr(scope.get("route"), "name", None) or "other"
                seconds = time.monotonic() - started
                REQUEST_SECONDS.labels(route, status).observe(seconds)
                details = {"route": route, "status": status, "seconds": round(seconds, 4)}
                log.info("%s %s %s", scope["method"], route, status, extra=details)
