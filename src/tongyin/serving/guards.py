"""What every request passes: checks of its sender, its size and its time. Each refusal is JSON with a `detail`."""

import asyncio
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn import Config, Server
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from tongyin.errors import TongyinError
from tongyin.serving import limits
from tongyin.serving.limits import BusyError


def refusal(status: int, detail: Any, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote half of a surrogate pair, which UTF-8 cannot hold.
    content = json.dumps({"detail": detail}, ensure_ascii=False).encode(errors="replace")
    return Response(content, status, headers, "application/json")


def explain_refusals(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        # The stock answer repeats the input, however long.
        problems = [
            {"loc": list(map(_clipped, problem["loc"])), "msg": problem["msg"], "type": problem["type"]}
            for problem in error.errors()[:5]
        ]
        if isinstance(error.body, bytes):
            problems[0]["msg"] = "Send JSON, with the header Content-Type: application/json"
        return refusal(422, problems)

    @app.exception_handler(TongyinError)
    async def mistaken(_: Request, error: TongyinError) -> Response:
        return refusal(422, str(error))

    @app.exception_handler(BusyError)
    async def busy(_: Request, __: BusyError) -> Response:
        return refusal(503, "The queue is full. Try again shortly.", {"Retry-After": "1"})

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        # uvicorn logs the exception, and then closes the connection.
        return refusal(500, "The server failed on this request. Its log has the cause.", {"Connection": "close"})


def _clipped(place: str | int) -> str | int:
    return place[:60] if isinstance(place, str) else place


class OwnSiteOnly:
    """Refuses requests for another host or from another origin.

    Any web page can make a browser send requests to this machine, and can point a name of its own at it.
    `own` are the names that the server listens under, or None for any. `allowed` are those of a proxy or a front end.
    Starlette's check of hosts answers in plain text, and knows nothing of origins.
    """

    def __init__(self, app: ASGIApp, own: Collection[str] | None, allowed: Collection[str]) -> None:
        self._app = app
        self._allowed = set(map(host_name, allowed))
        self._hosts = None if own is None else {*own, *self._allowed}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._is_foreign(Headers(scope=scope)):
            message = "This server answers only its own hosts and origins. Start it with --allow-host NAME to add one."
            await refusal(403, message)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _is_foreign(self, headers: Headers) -> bool:
        host = headers.get("host")  # a browser always sends it
        origin = headers.get("origin")
        if host and self._hosts is not None and host_name(host) not in self._hosts:
            return True
        if origin is None or origin.partition("://")[2] == host or headers.get("sec-fetch-site") == "same-origin":
            return False
        return host_name(origin) not in self._allowed


def host_name(address: str) -> str:
    """Return an address without its scheme and its port."""
    with suppress(ValueError):
        return urlsplit(address if "//" in address else f"//{address}").hostname or address
    return address


class CancelOnDisconnect:
    """Limits the size of a body, and cancels a route whose client has left.

    Starlette's own limit on bodies answers in plain text, and nothing of its own cancels a route.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        announced = int(Headers(scope=scope).get("content-length", 0))
        body = bytearray()
        more = True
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


def http_server(app: ASGIApp) -> Server:
    # uvicorn's own limit cancels whatever has outlived its connection, as a pipelined request does.
    last_resort = limits.SHUTDOWN_SECONDS + 1
    return Server(
        Config(app, http=TimedConnection, ws="none", log_level="warning", timeout_graceful_shutdown=last_resort)
    )


class TimedConnection(HttpToolsProtocol):
    """A connection that limits the size of a request's headers, and the time that its client may take.

    The clock runs while the server waits for the client, and not while the client waits for the server.
    Ending a connection also drops its work, as if the client had left.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._clock: asyncio.TimerHandle | None = None
        self._unanswered = 0  # whole requests; -1 while a body that was refused is still arriving
        self._receiving = False
        self._header_bytes: int | None = None  # None outside a request's headers

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._restart_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._clock:
            self._clock.cancel()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > limits.HEADER_BYTES:
                self._end(431, f"The limit for a request's headers is {limits.HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._receiving = True
        self._header_bytes = 0
        self._restart_clock()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._receiving = False
        self._unanswered += 1

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        self._restart_clock()
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        self._end(400, msg)

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(limits.SHUTDOWN_SECONDS, self._end, 503, "The server stopped before it could answer.")

    def _restart_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
        self._clock = self.loop.call_later(limits.CLIENT_SECONDS, self._time_is_up)

    def _time_is_up(self) -> None:
        if self._unanswered > 0 and not self.transport.get_write_buffer_size():
            return
        if self._receiving and not self._unanswered:
            self._end(408, f"The request did not arrive within {limits.CLIENT_SECONDS} seconds.")
        else:
            self.transport.abort()

    def _end(self, status: int, detail: str) -> None:
        if not (self.transport.is_closing() or self.transport.get_write_buffer_size()):
            answer = refusal(status, detail, {"Connection": "close"})
            headers = b"".join(b"%s: %s\r\n" % header for header in answer.raw_headers)
            self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + answer.body)
        self.transport.abort()  # `close` would wait for a client that does not read
