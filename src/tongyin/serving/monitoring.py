"""What an operator can watch: Prometheus metrics, which hold no text, and a log of requests if one is asked for."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tongyin.defaults import IN_SCOPE

SURE = 0.9
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
GONE = 499  # what proxies record for a client that left before its answer

Result = Mapping[str, Any]


class Metrics:
    def __init__(self, models: Sequence[str], waiting: Callable[[], float]) -> None:
        own = CollectorRegistry()
        self.registry = own
        ProcessCollector(registry=own)
        self.requests = Counter("tongyin_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram("tongyin_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=own)
        Gauge("tongyin_waiting_characters", "Work in the queues.", registry=own).set_function(waiting)
        self._answers = Counter("tongyin_answers", "Texts that were answered.", ["model"], registry=own)
        self._turned_away = Counter("tongyin_turned_away", "Texts that were out of scope.", ["model"], registry=own)
        self._unsure = Counter("tongyin_unsure", "Other texts whose answer was not sure.", ["model"], registry=own)
        for model in models:  # at zero from the start, so that a share can be worked out
            self.count(model, ())

    def count(self, model: str, results: Sequence[Result]) -> None:
        inside = [each for each in results if each.get("commands") or not _is_out_of_scope(each)]
        self._answers.labels(model).inc(len(results))
        self._turned_away.labels(model).inc(len(results) - len(inside))
        self._unsure.labels(model).inc(sum(_confidence(each) < SURE for each in inside))


def _is_out_of_scope(result: Result) -> bool:
    if result.get("reason") == "out_of_scope":
        return True
    return result.get("in_scope") is not None and result["in_scope"] < IN_SCOPE


def _confidence(result: Result) -> float:
    """Return a result's own confidence or score, or else the lowest score among its entities, edits or labels."""
    scores = [each["score"] for each in result.get("entities") or result.get("edits") or ()]
    if "labels" in result:
        scores += [max(score, 1 - score) for score in result["scores"].values()]
    return result.get("confidence", result.get("score", min(scores, default=1)))


class Measured:
    """Counts and times requests by route. All unknown paths share one label, so that no client can add labels."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()
        status = GONE

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(time.monotonic() - started)


class RequestLog:
    """JSON Lines that `audit` reads. The answer is no `label`, so that no model is ever trained on its own guesses."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.add("", (), ())

    def add(self, model: str, inputs: Sequence[Any], results: Sequence[Result]) -> None:
        """Append a line for each text. The file is opened each time, so it can be rotated."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        lines = []
        for given, result in zip(inputs, results, strict=True):
            heard = {name: result[name] for name in ("text", "text_pair") if result.get(name) is not None}
            if isinstance(given, dict) and "hypotheses" in given:
                heard["hypotheses"] = given["hypotheses"]
            row = heard | {"served_at": now, "served_by": model, "served": result}
            lines.append(json.dumps(row, ensure_ascii=False) + "\n")
        self._append("".join(lines).encode())

    def _append(self, lines: bytes) -> None:
        """Write the lines whole or not at all, and never join them to one that a crash cut short."""
        with open(self._path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            size = file.seek(0, os.SEEK_END)
            if size:
                file.seek(-1, os.SEEK_END)
                lines = lines if file.read(1) == b"\n" else b"\n" + lines
            try:
                while lines:  # a disk that fills up takes a part, and fails on the rest
                    lines = lines[file.write(lines) :]
            except OSError:
                file.truncate(size)
                raise
