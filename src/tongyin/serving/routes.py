"""The routes, their limits and their answers."""

import asyncio
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from tongyin.errors import TongyinError
from tongyin.inference.predictor import Model, as_examples, check_shape
from tongyin.noising.generation import Noise
from tongyin.serving.batching import Batcher, BusyError
from tongyin.tasks.classify import Classification
from tongyin.tasks.correct import Correction
from tongyin.tasks.examples import Example
from tongyin.tasks.ner import Tagging
from tongyin.tasks.registry import TASKS

BODY_BYTES = 1_000_000
TEXT_CHARACTERS = 10_000
TEXTS = 256
REQUEST_CHARACTERS = 50_000
PAGE_CHARACTERS = 300
_PAGE = Path(__file__).with_name("page.html")
_NO_OUTSIDE_ASSETS = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"
)

Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    texts: list[Text | tuple[Text, Text]] = Field(max_length=TEXTS, examples=[["名天会下鱼吗"]])
    model: str | None = Field(None, description="A name from /models. Needed only if several could answer.")


class Results(BaseModel):
    model: str
    results: list[Classification | Tagging | Correction]


class Trial(BaseModel):
    text: str = Field(max_length=PAGE_CHARACTERS)
    text_pair: str = Field("", max_length=PAGE_CHARACTERS)
    noise: float = Field(0, ge=0, le=1)
    seed: int = 0


def create_app(models: Mapping[str, Model]) -> FastAPI:
    # The interactive documentation is off because it loads its scripts from elsewhere.
    app = FastAPI(title="tongyin", version=version("tongyin"), docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=BODY_BYTES)
    _explain_refusals(app)
    batchers = {name: Batcher(model) for name, model in models.items()}

    async def answer(request: Texts, able: list[str], kind: str) -> JSONResponse:
        name = _choose(request.model, able, kind)
        examples = as_examples(request.texts)
        if (size := sum(len(text) for example in examples for text in example.texts)) > REQUEST_CHARACTERS:
            raise HTTPException(413, f"The texts have {size:,} characters; the limit is {REQUEST_CHARACTERS:,}.")
        check_shape(models[name], examples)
        return JSONResponse({"model": name, "results": [r.to_dict() for r in await batchers[name].predict(examples)]})

    @app.post("/predict", response_model=Results)
    async def predict(request: Texts) -> JSONResponse:
        """One result for each text, in order, as `tongyin predict --json` prints it."""
        labellers = [name for name, model in models.items() if not TASKS[model.task].edits_text]
        return await answer(request, labellers if labellers and not request.model else list(models), "model")

    @app.post("/correct", response_model=Results)
    async def correct(request: Texts) -> JSONResponse:
        """One result for each text, in order, as `tongyin correct --json` prints it."""
        return await answer(
            request, [name for name, model in models.items() if TASKS[model.task].edits_text], "corrector"
        )

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models")
    async def describe() -> list[dict[str, Any]]:
        return [
            {"name": name, "task": m.task, "language": m.language, "labels": m.labels, "pairs": m.pairs}
            for name, m in models.items()
        ]

    @app.post("/page/trial", include_in_schema=False)
    async def trial(request: Trial) -> dict[str, Any]:
        (clean,) = as_examples([(request.text, request.text_pair)])
        noisy = await asyncio.to_thread(_with_noise, clean, next(iter(models.values())).language, request)
        return {"noisy": noisy.texts, "answers": [await _shown(name, each, noisy) for name, each in batchers.items()]}

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(_PAGE.read_bytes(), headers={"Content-Security-Policy": _NO_OUTSIDE_ASSETS})

    return app


def _choose(asked: str | None, able: list[str], kind: str) -> str:
    if not able:
        raise HTTPException(404, "This server has no corrector. Start it with one, or with a pretrained BERT.")
    if asked is None and len(able) > 1:
        raise HTTPException(422, f"Name a model: one of {', '.join(able)}.")
    if asked is not None and asked not in able:
        raise HTTPException(404, f"There is no {kind} called {asked!r:.60}. There is {', '.join(able)}.")
    return asked or able[0]


def _explain_refusals(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # The stock answer repeats the input, however long, and fails on half of a surrogate pair.
        problems = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()[:5]]
        return JSONResponse({"detail": problems}, 422)

    @app.exception_handler(TongyinError)
    async def mistaken(_: Request, error: TongyinError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(BusyError)
    async def busy(_: Request, __: BusyError) -> JSONResponse:
        return JSONResponse({"detail": "The queue is full. Try again shortly."}, 503, {"Retry-After": "1"})


_noise = cache(Noise)


def _with_noise(clean: Example, language: str, request: Trial) -> Example:
    """Errors are kept in an order that the seed fixes, so that dragging the slider adds to those already shown."""
    random = Random(request.seed)
    wrong = clean.with_noise(_noise(language), 1, random)[0]
    sides = (zip(*texts, strict=True) for texts in zip(clean.texts, wrong.texts, strict=True))
    text, pair = ("".join(both[random.random() < request.noise] for both in side) for side in sides)
    return Example(text, pair)


async def _shown(name: str, batcher: Batcher, noisy: Example) -> dict[str, Any]:
    model = batcher.model
    (result,) = await batcher.predict([noisy if model.pairs else Example(noisy.text)])
    restored = (await asyncio.to_thread(model.restore, noisy.text))[0] if model.restores else None
    return {"name": name, "task": model.task, "restored": restored, "result": result.to_dict()}
