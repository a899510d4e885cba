"""The page itself, and the route that it asks."""

import asyncio
import re
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse

from tongyin.hotwords.term_lines import term_rows
from tongyin.noising.generation import Noise
from tongyin.serving import limits
from tongyin.serving.schemas import Entries, Trial
from tongyin.serving.service import Service

_FOLDER = Path(__file__).parent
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
