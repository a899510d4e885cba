"""The routes for programs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tongyin.inference.predictor import Model
from tongyin.io.files import StrPath
from tongyin.names.matcher import log as matcher_log
from tongyin.serving.guards import CancelOnDisconnect, OwnSiteOnly, explain_refusals
from tongyin.serving.monitoring import Measured, RequestLog
from tongyin.serving.playground import add_page
from tongyin.serving.schemas import Lookups, Names, Reloaded, Results, Texts
from tongyin.serving.service import DefaultList, RequestOptions, Service

# A task that runs beside the routes for as long as the server does, such as the Wyoming service.
Companion = Callable[[Service], Coroutine[Any, Any, None]]


def create_app(
    models: Mapping[str, Model],
    hotwords: StrPath | None = None,
    encoding: str = "utf-8",
    own_hosts: Collection[str] | None = None,
    allowed_hosts: Collection[str] = (),
    checksums: Mapping[str, str] | None = None,
    requests: RequestLog | None = None,
    companions: Sequence[Companion] = (),
) -> FastAPI:
    default_list = DefaultList(hotwords, {model.language for model in models.values()}, encoding)
    service = Service(models, default_list, checksums or {}, requests)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with _private_log():
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(companion(service)) for companion in companions]
                yield
                for task in tasks:
                    task.cancel()

    # The interactive documentation is off because it loads its scripts from elsewhere.
    app = FastAPI(title="tongyin", version=version("tongyin"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.add_middleware(CancelOnDisconnect)
    app.add_middleware(OwnSiteOnly, own=own_hosts, allowed=allowed_hosts)
    app.add_middleware(Measured, metrics=service.metrics)
    explain_refusals(app)
    _add_model_routes(app, service)
    _add_status_routes(app, service)
    _add_hotword_routes(app, service)
    add_page(app, service)
    return app


@contextmanager
def _private_log() -> Iterator[None]:
    """Keep a list's labels out of the matcher's warning, since a list may come from a request."""

    def without_labels(record: logging.LogRecord) -> bool:
        record.msg = "A request could match no hot word, since no entry has the label of its slots."
        record.args = ()
        return True

    matcher_log.addFilter(without_labels)
    try:
        yield
    finally:
        matcher_log.removeFilter(without_labels)


def _add_model_routes(app: FastAPI, service: Service) -> None:
    labellers = [name for name in service.models if name not in service.correctors]

    async def answer(name: str, request: Texts) -> JSONResponse:
        texts = request.model_dump(include={"texts"}, exclude_none=True)["texts"]
        options = RequestOptions(request.add_hotwords, request.now, request.expect, request.context, request.previous)
        results = await service.answer(name, texts, request.hotwords, options)
        return JSONResponse({"model": name, "results": results})

    @app.post("/predict", response_model=Results)
    async def predict(request: Texts) -> JSONResponse:
        """Return one result for each text, in order, as `tongyin predict --json` prints it."""
        able = labellers if labellers and not request.model else list(service.models)
        return await answer(_choose(request.model, able, "model"), request)

    @app.post("/correct", response_model=Results)
    async def correct(request: Texts) -> JSONResponse:
        """Return one result for each text, in order, as `tongyin correct --json` prints it."""
        if not service.correctors:
            raise HTTPException(404, "This server has no corrector. Start it with one, or with a pretrained BERT.")
        return await answer(_choose(request.model, service.correctors, "corrector"), request)


def _add_status_routes(app: FastAPI, service: Service) -> None:
    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Return the server's metrics in Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models")
    async def describe() -> list[dict[str, Any]]:
        facts = ("task", "language", "labels", "slot_labels", "pairs")
        return [
            {"name": name, "checksum": service.checksums.get(name)} | {fact: getattr(model, fact) for fact in facts}
            for name, model in service.models.items()
        ]


def _add_hotword_routes(app: FastAPI, service: Service) -> None:
    @app.post("/lookup", response_model=Lookups)
    async def lookup(request: Names) -> JSONResponse:
        """Return the hot word that each text names, as `tongyin lookup --json` prints it."""
        names = list(service.models)
        listing = [name for name, model in service.models.items() if model.hotwords]
        name = _choose(request.model or (listing or names)[0], names, "model")
        options = request.model_dump(include={"label", "top", "threshold"})
        return JSONResponse({"results": await service.look_up(name, request.texts, request.hotwords, **options)})

    @app.post("/hotwords/reload")
    async def reload_hotwords() -> Reloaded:
        """Read the file that was given to --hotwords again. If that fails, the old list goes on serving."""
        # anyio's threads are daemons, so reading a large list does not hold up a shutdown.
        return Reloaded(entries=await to_thread.run_sync(service.default_list.reload, abandon_on_cancel=True))


def _choose(asked: str | None, able: list[str], kind: str) -> str:
    if asked is None and len(able) > 1:
        raise HTTPException(422, f"Name a model: one of {', '.join(able)}.")
    if asked is not None and asked not in able:
        raise HTTPException(404, f"There is no {kind} called {asked!r:.60}. There is {', '.join(able)}.")
    return asked or able[0]
