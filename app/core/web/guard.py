"""What stands between any request and the routes."""

import ipaddress

from fastapi import HTTPException, Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.web.bodies import MAX_OTHER_BODY_BYTES
from app.core.web.problems import FOR_MONITORING, answer

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self' blob:; "  # A crew sees its clips before they have been uploaded.
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def allow_images(page: Response, origin: str) -> Response:
    """Let this one page show images from another server, such as map tiles."""
    policy = CONTENT_SECURITY_POLICY.replace("img-src 'self'", f"img-src 'self' {origin}".strip())
    page.headers["Content-Security-Policy"] = policy
    return page


class ProtectiveHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"
                for name, value in (HEADERS | {"Cache-Control": caching}).items():
                    headers.setdefault(name, value)
            await send(message)

        await self.app(scope, receive, send_protected)


def _is_ours(host: str, allowed_hosts: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host in ("localhost", *allowed_hosts.lower().replace(",", " ").split())
    return True


class KnownHosts:
    """Refuses other people's host names, which could point a browser or a password link astray.

    An IP address cannot be made to point elsewhere, so any will do. Monitoring calls by whatever
    name its network gives, and its answers hold no link.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in FOR_MONITORING:
            request = Request(scope)
            host = request.url.hostname or ""
            if not _is_ours(host, request.app.state.site.settings.allowed_hosts):
                message = (
                    f"If {host[:100]} is this server's name, add it to CREEPAGE_ALLOWED_HOSTS."
                )
                return await answer(request, HTTPException(421, message))(scope, receive, send)
        return await self.app(scope, receive, send)


class ExplainedBodyLimit:
    """The framework refuses an over-size body in plain text, past every exception handler."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def send_unless_bare(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start" and message["status"] == 413:
                refused = Headers(scope=message).get("content-type", "").startswith("text/plain")
            if not refused:
                await send(message)

        await self.app(scope, receive, send_unless_bare)
        if refused:
            limit = f"The body is over the limit of {MAX_OTHER_BODY_BYTES >> 20} MB. Split it."
            await answer(Request(scope), HTTPException(413, limit))(scope, receive, send)
