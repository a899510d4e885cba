"""Whatever goes wrong, the answer is JSON with a `detail`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from tongyin.errors import TongyinError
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
