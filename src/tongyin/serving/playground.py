"""The page on which people try the models, and the route behind it."""

import asyncio
import os
import re
from datetime import datetime
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse

from tongyin.errors import TongyinError
from tongyin.inference.predictor import Model
from tongyin.names.files import read_entries
from tongyin.phonetics.noise import Noise
from tongyin.serving import limits
from tongyin.serving.schemas import Entries, Trial
from tongyin.serving.service import RequestOptions, Service
from tongyin.tasks.datasets import TASKS

_FOLDER = Path(__file__).with_name("page")
_NO_OUTSIDE_ASSETS = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"
)


def add_page(app: FastAPI, service: Service) -> None:
    html = _whole_page()
    language = next((model.language for model in service.models.values()), "cmn")
    about_models = {
        # A corrector's card is first, since the others grow long with a paragraph.
        "models": sorted(service.models, key=lambda name: name not in service.correctors),
        "pairs": any(model.pairs for model in service.models.values()),
        "assistants": any(TASKS[model.task].gives_commands for model in service.models.values()),
    }

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers={"Content-Security-Policy": _NO_OUTSIDE_ASSETS})

    @app.post("/page/trial", include_in_schema=False)
    async def trial(request: Trial) -> JSONResponse:
        typed = (request.text, request.text_pair)
        longest = max(map(len, typed))
        if longest > limits.TEXT_CHARACTERS:
            raise TongyinError(f"The text has {longest:,} characters, and the limit is {limits.TEXT_CHARACTERS:,}.")
        entries = await asyncio.to_thread(_entries, request.hotwords)
        noisy = await asyncio.to_thread(_with_noise, typed, language, request) if request.noise else typed
        if request.model and request.model in service.models:
            return JSONResponse(await _answer(service, request.model, request, noisy, entries))
        has_list = entries or service.default_list.get(language)
        looks_up = has_list and len(request.text) <= limits.LOOKUP_CHARACTERS
        lookup = (await service.look_up(next(iter(service.models)), [noisy[0]], entries))[0] if looks_up else None
        return JSONResponse({"noisy": noisy, "lookup": lookup, **about_models})


def _whole_page() -> str:
    """Return the page with its scripts inside, so that no browser pairs a new page with a script that it has cached."""

    def read(name: str) -> str:
        return (_FOLDER / name).read_text(encoding="utf-8")

    return re.sub(r"/\* include (\S+) \*/", lambda include: read(include[1]), read("index.html"))


def _entries(lines: list[str]) -> Entries | None:
    """Read the page's box of hot words. An empty one gives None, which leaves the server's list in use."""
    if len(lines) > limits.HOTWORDS:
        raise TongyinError(f"The hot words have {len(lines):,} lines, and the limit is {limits.HOTWORDS:,}.")
    if not any(line.strip() and not line.startswith("#") for line in lines):
        return None
    # The box goes through a file, so that it is read in every way as a file is.
    with TemporaryDirectory() as folder:
        file = Path(folder, "Hot words")
        file.write_text("\n".join(lines), encoding="utf-8")
        try:
            return [entry.row() for entry in read_entries(file)]
        except TongyinError as error:
            raise TongyinError(str(error).replace(folder + os.sep, "")) from None


@cache
def _homophones(language: str) -> Noise:
    return Noise(language, ["homophone"])


def _with_noise(texts: tuple[str, ...], language: str, request: Trial) -> tuple[str, ...]:
    """Add errors in an order that the seed fixes, so that dragging the slider adds to those already shown."""
    random = Random(request.seed)
    all_wrong = [_homophones(language).apply(text, 1, random).text for text in texts]
    noisy = []
    for text, misheard in zip(texts, all_wrong, strict=True):
        pairs = zip(text, misheard, strict=True)
        noisy.append("".join(wrong if random.random() < request.noise else right for right, wrong in pairs))
    return tuple(noisy)


async def _answer(
    service: Service, name: str, request: Trial, noisy: tuple[str, ...], entries: Entries | None
) -> dict[str, Any]:
    """Return one model's card. `result` is for the noisy text, and `without_noise` for the typed one if it differs."""
    model = service.models[name]
    typed = (request.text, request.text_pair)
    texts = [sides if model.pairs else sides[0] for sides in dict.fromkeys([noisy, typed])]
    options = RequestOptions()
    if TASKS[model.task].gives_commands:
        # Both texts get one clock, or a time such as 半小时后 would seem to change under noise.
        now = datetime.now().isoformat(timespec="seconds")
        context = {"area": request.room.strip()} if request.room.strip() else None
        options = RequestOptions(now=now, context=context, previous=request.previous.get(name))
    result, *without_noise = await service.predict(name, texts, entries, options)
    restores = model.restores and name not in service.correctors
    return {
        "name": name,
        "result": result,
        "has_list": bool(entries or service.default_list.get(model.language) or model.hotwords),
        "label_fault": _label_fault(model, entries) if "entities" in result else None,
        "without_noise": without_noise[0] if without_noise else None,
        "restored": (await service.restore(name, texts[:1], entries))[0] if restores else None,
    }


def _label_fault(model: Model, entries: Entries | None) -> str | None:
    """Return a warning about entries whose label is none of the model's, which would match nothing, in silence."""
    slots = model.slot_labels if TASKS[model.task].gives_commands else model.labels
    known = {slot.casefold() for slot in slots}
    labels = {entry["label"] for entry in entries or () if isinstance(entry, dict) and "label" in entry}
    unknown = ", ".join(sorted(label for label in labels if label.casefold() not in known))
    if not unknown:
        return None
    return f"Hot words with the label {unknown:.200} cannot match here. This model has {', '.join(slots) or 'none'}."
