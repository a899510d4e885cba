"""What every request passes: a check of who sent it, and a limit on its size and on how long it is worked on."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tongyin.serving import limits
from tongyin.serving.refusals import refusal


class OwnSiteOnly:
    """Any web page can make a browser send requests to this machine, and can point a name of its own at it.

    `own` are the names that the server listens under, or None for any. `allowed` are those of a proxy or a front end.
    Starlette's check of hosts answers in plain text, and knows nothing of origins.
    """

    def __init__(self, app: ASGIApp, own: Collection[str] | None, allowed: Collection[str]) -> None:
        self._app, self._allowed = app, set(map(host_name, allowed))
        self._hosts = None if own is None else {*own, *self._allowed}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_foreign = scope["type"] == "http" and self._is_foreign(Headers(scope=scope))
        message = "This server answers only its own hosts and origins. Start it with --allow-host NAME to add one."
        await (refusal(403, message) if is_foreign else self._app)(scope, receive, send)

    def _is_foreign(self, headers: Headers) -> bool:
        host, origin = headers.get("host"), headers.get("origin")  # a browser always sends the first
        if host and self._hosts is not None and host_name(host) not in self._hosts:
            return True
        if origin is None or origin.partition("://")[2] == host or headers.get("sec-fetch-site") == "same-origin":
            return False
        return host_name(origin) not in self._allowed


def host_name(address: str) -> str:
    """Without a scheme or a port."""
    with suppress(ValueError):
        return urlsplit(address if "//" in address else f"//{address}").hostname or address
    return address


class WhileClientStays:
    """Starlette's own limit on bodies answers in plain text, and nothing of its own cancels a route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        announced, body, more = int(Headers(scope=scope).get("content-length", 0)), bytearray(), True
        while more and max(announced, len(body)) <= limits.BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
        if max(announced, len(body)) > limits.BODY_BYTES:
            too_large = refusal(413, f"Content Too Large: the limit for a body is {limits.BODY_BYTES:,} bytes.")
            return await too_large(scope, receive, send)

        unread: asyncio.Queue[Message] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": bytes(body)})
        work = asyncio.ensure_future(self._app(scope, unread.get, send))
        departure = asyncio.ensure_future(receive())  # after the body, the only message left is the disconnection
        try:
            await asyncio.wait([work, departure], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else None
        finally:
            work.cancel()
            departure.cancel()
