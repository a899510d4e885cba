"""Time limits on a connection, which uvicorn has only between requests."""

import asyncio
from typing import Any

from starlette.types import ASGIApp
from uvicorn import Config, Server
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from tongyin.serving import limits
from tongyin.serving.refusals import refusal


def http_server(app: ASGIApp) -> Server:
    # uvicorn's own limit cancels whatever has outlived its connection, as a pipelined request does.
    last_resort = limits.SHUTDOWN_SECONDS + 1
    return Server(
        Config(app, http=TimedConnection, ws="none", log_level="warning", timeout_graceful_shutdown=last_resort)
    )


class TimedConnection(HttpToolsProtocol):
    """The clock runs while the server waits for the client, and not while the client waits for the server.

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
        self._receiving, self._header_bytes = True, 0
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
