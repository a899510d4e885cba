"""The routes for programs, and the page for people."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, HTTPException
from fastapi.responses import HTMLResponse, JSONResponse

from tongyin.inference.predictor import Model
from tongyin.io.files import StrPath
from tongyin.names.files import term_rows
from tongyin.names.matcher import log as matcher_log
from tongyin.phonetics.noise import Noise
from tongyin.serving import limits
from tongyin.serving.guards import CancelOnDisconnect, OwnSiteOnly, explain_refusals
from tongyin.serving.schemas import Entries, Lookups, Names, Reloaded, Results, Texts, Trial
from tongyin.serving.service import DefaultList, Service

_FOLDER = Path(__file__).with_name("page")
_NO_OUTSIDE_ASSETS = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"
)


def add_page(app: FastAPI, service: Service) -> None:
    html, language = _whole_page(), next((model.language for model in service.models.values()), "cmn")
    pairs = any(model.pairs for model in service.models.values())

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": _NO_OUTSIDE_ASSETS})

    @app.post("/page/trial", include_in_schema=False)
    async def trial(request: Trial) -> JSONResponse:
        typed, entries = (request.text, request.text_pair), _entries(request.hotwords)
        noisy = await asyncio.to_thread(_with_noise, typed, language, request) if request.noise else typed
        answers = [await _answer(service, name, typed, noisy, entries) for name in service.models]
        has_list = entries or service.default_list.get(language)
        looks_up = has_list and len(request.text) <= limits.LOOKUP_CHARACTERS
        lookup = (await service.look_up(next(iter(service.models)), [noisy[0]], entries))[0] if looks_up else None
        return JSONResponse({"noisy": noisy, "answers": answers, "lookup": lookup, "pairs": pairs})


def _whole_page() -> str:
    """In one piece, so that no browser pairs a new page with a script that it has cached."""

    def read(name: str) -> str:
        return (_FOLDER / name).read_text(encoding="utf-8")

    return re.sub(r"/\* include (\S+) \*/", lambda include: read(include[1]), read("index.html"))


def _entries(lines: list[str]) -> Entries | None:
    """An empty box leaves the server's list in use."""
    rows = term_rows("Hot words", enumerate(lines, 1))
    return [row if isinstance(row, str) else dict(row) for _, row in rows] or None


@cache
def _homophones(language: str) -> Noise:
    return Noise(language, ["homophone"])


def _with_noise(texts: tuple[str, ...], language: str, request: Trial) -> tuple[str, ...]:
    """Errors are kept in an order that the seed fixes, so that dragging the slider adds to those already shown."""
    random = Random(request.seed)
    sides = [zip(text, _homophones(language).apply(text, 1, random).text, strict=True) for text in texts]
    return tuple("".join(both[random.random() < request.noise] for both in side) for side in sides)


async def _answer(
    service: Service, name: str, typed: tuple[str, ...], noisy: tuple[str, ...], entries: Entries | None
) -> dict[str, Any]:
    """`result` is for the noisy text, and `without_noise` is for the typed one where that differs."""
    model = service.models[name]
    texts = [sides if model.pairs else sides[0] for sides in dict.fromkeys([noisy, typed])]
    result, *without_noise = await service.predict(name, texts, entries)
    restores = model.restores and name not in service.correctors
    return {
        "name": name,
        "result": result,
        "without_noise": without_noise[0] if without_noise else None,
        "restored": (await service.restore(name, texts[:1], entries))[0] if restores else None,
    }


def create_app(
    models: Mapping[str, Model],
    hotwords: StrPath | None = None,
    encoding: str = "utf-8",
    own_hosts: Collection[str] | None = None,
    allowed_hosts: Collection[str] = (),
) -> FastAPI:
    service = Service(models, DefaultList(hotwords, {model.language for model in models.values()}, encoding))
    # The interactive documentation is off because it loads its scripts from elsewhere.
    app = FastAPI(title="tongyin", version=version("tongyin"), docs_url=None, redoc_url=None, lifespan=_private_log)
    app.add_middleware(CancelOnDisconnect)
    app.add_middleware(OwnSiteOnly, own=own_hosts, allowed=allowed_hosts)
    explain_refusals(app)
    _add_model_routes(app, service)
    _add_hotword_routes(app, service)
    add_page(app, service)
    return app


@asynccontextmanager
async def _private_log(_: FastAPI) -> AsyncIterator[None]:
    """The matcher's warning quotes a list's labels, and a list may come from a request."""

    def without_labels(record: logging.LogRecord) -> bool:
        record.msg, record.args = "A request could match no hot word, since no entry has the label of its slots.", ()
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
        results = await service.predict(
            name, texts, request.hotwords, request.add_hotwords, request.now, request.expect
        )
        return JSONResponse({"model": name, "results": results})

    @app.post("/predict", response_model=Results)
    async def predict(request: Texts) -> JSONResponse:
        """One result for each text, in order, as `tongyin predict --json` prints it."""
        able = labellers if labellers and not request.model else list(service.models)
        return await answer(_choose(request.model, able, "model"), request)

    @app.post("/correct", response_model=Results)
    async def correct(request: Texts) -> JSONResponse:
        """One result for each text, in order, as `tongyin correct --json` prints it."""
        if not service.correctors:
            raise HTTPException(404, "This server has no corrector. Start it with one, or with a pretrained BERT.")
        return await answer(_choose(request.model, service.correctors, "corrector"), request)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models")
    async def describe() -> list[dict[str, Any]]:
        facts = ("task", "language", "labels", "slot_labels", "pairs")
        return [
            {"name": name} | {fact: getattr(model, fact) for fact in facts} for name, model in service.models.items()
        ]


def _add_hotword_routes(app: FastAPI, service: Service) -> None:
    @app.post("/lookup", response_model=Lookups)
    async def lookup(request: Names) -> JSONResponse:
        """The hot word that each text names, as `tongyin lookup --json` prints it."""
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
