"""Read a request whole, and work on it only for as long as its client stays."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tongyin.serving import limits
from tongyin.serving.refusals import refusal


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
