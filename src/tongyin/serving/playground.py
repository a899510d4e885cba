"""The page on which people try the models, and the route behind it."""

import asyncio
import re
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse

from tongyin.errors import TongyinError
from tongyin.names.files import entries_of_lines
from tongyin.phonetics.noise import Noise
from tongyin.serving import limits
from tongyin.serving.schemas import Entries, Trial
from tongyin.serving.service import Service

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
        typed, entries = (request.text, request.text_pair), await asyncio.to_thread(_entries, request.hotwords)
        if (longest := max(map(len, typed))) > limits.TEXT_CHARACTERS:
            raise TongyinError(f"The text has {longest:,} characters, and the limit is {limits.TEXT_CHARACTERS:,}.")
        noisy = await asyncio.to_thread(_with_noise, typed, language, request) if request.noise else typed
        if request.model and request.model in service.models:
            return JSONResponse(await _answer(service, request.model, typed, noisy, entries))
        has_list = entries or service.default_list.get(language)
        looks_up = has_list and len(request.text) <= limits.LOOKUP_CHARACTERS
        lookup = (await service.look_up(next(iter(service.models)), [noisy[0]], entries))[0] if looks_up else None
        return JSONResponse({"noisy": noisy, "models": list(service.models), "lookup": lookup, "pairs": pairs})


def _whole_page() -> str:
    """In one piece, so that no browser pairs a new page with a script that it has cached."""

    def read(name: str) -> str:
        return (_FOLDER / name).read_text(encoding="utf-8")

    return re.sub(r"/\* include (\S+) \*/", lambda include: read(include[1]), read("index.html"))


def _entries(lines: list[str]) -> Entries | None:
    """An empty box leaves the server's list in use."""
    if len(lines) > limits.HOTWORDS:
        raise TongyinError(f"The hot words have {len(lines):,} lines, and the limit is {limits.HOTWORDS:,}.")
    return [entry.row() for entry in entries_of_lines("Hot words", lines)] or None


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
        "has_list": bool(entries or service.default_list.get(model.language) or model.hotwords),
        "without_noise": without_noise[0] if without_noise else None,
        "restored": (await service.restore(name, texts[:1], entries))[0] if restores else None,
    }
