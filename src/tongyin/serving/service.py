"""The models and the hot words behind the routes."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import Any

from fastapi import HTTPException

from tongyin.errors import TongyinError
from tongyin.inference.predictor import Model, as_examples, check_shape, request_options
from tongyin.io.files import StrPath
from tongyin.names.index import Hotwords, as_hotwords
from tongyin.serving import limits
from tongyin.serving.monitoring import Metrics, RequestLog
from tongyin.serving.scheduling import Batcher, LongLane
from tongyin.serving.schemas import Entries
from tongyin.tasks.datasets import TASKS
from tongyin.tasks.examples import Example

log = logging.getLogger(__name__)


class DefaultList:
    """The server's own hot words. Whoever starts it names their file, and a client can only have that read again."""

    def __init__(self, path: StrPath | None, languages: Collection[str], encoding: str = "utf-8") -> None:
        self._path = path
        self._languages = languages
        self._encoding = encoding
        self._lock = Lock()
        self._read_at = float("-inf")
        self._by_language = {} if path is None else self._read(path)

    def get(self, language: str) -> Hotwords | None:
        return self._by_language.get(language)

    def replace(self, hotwords: Hotwords) -> None:
        self._by_language = {hotwords.language: hotwords}

    def reload(self) -> int:
        """Read the file again, and return the number of entries. The old list serves until the new one is whole."""
        if self._path is None:
            raise TongyinError("This server has no file of hot words to reload. Start it with --hotwords FILE.")
        asked_at = time.monotonic()
        with self._lock:
            if self._read_at <= asked_at:  # those who waited together share one reading
                started = time.monotonic()
                try:
                    self._by_language = self._read(self._path)
                    self._read_at = started
                except (TongyinError, OSError) as error:
                    log.error("The hot words were not reloaded: %s", error)  # it quotes the file, so no client gets it
                    raise TongyinError("The list cannot be read: see the log. The old list is still in use.") from None
            return max(map(len, self._by_language.values()))

    def _read(self, path: StrPath) -> dict[str, Hotwords]:
        return {each: Hotwords(path, language=each, encoding=self._encoding) for each in self._languages}


@dataclass(frozen=True)
class RequestOptions:
    """The keyword arguments of `Model.predict`, but for the list of hot words."""

    add_hotwords: Entries | None = None
    now: str | None = None
    expect: str | None = None
    context: Mapping[str, Any] | None = None
    previous: Mapping[str, Any] | None = None


class Service:
    """Queues requests for the models, whichever route or protocol they came by.

    `texts` are as `Model.predict` takes them, and `entries` are a request's own hot words, if it has any.
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        default_list: DefaultList,
        checksums: Mapping[str, str],
        requests: RequestLog | None,
    ) -> None:
        self.models = dict(models)
        self.checksums = dict(checksums)
        self.default_list = default_list
        self.correctors = [name for name, model in models.items() if TASKS[model.task].edits_text]
        self.metrics = Metrics(list(models), self.waiting)
        self._requests = requests
        self._long_lane = LongLane()
        self._predicting = {}
        self._restoring = {}
        for name in models:
            weight = limits.CORRECTOR_WEIGHT if name in self.correctors else 1
            self._predicting[name] = Batcher(partial(self._predictions, name), self._long_lane, weight)
            self._restoring[name] = Batcher(partial(self._restorations, name), self._long_lane)
        self._looking_up = Batcher(lambda lookups: (lookup().to_dict() for lookup in lookups), self._long_lane)

    def replace_model(self, name: str, model: Model, checksum: str) -> None:
        if model.language != self.models[name].language:
            raise TongyinError("Their language has changed, which takes a restart.")
        self.models[name] = model
        self.checksums[name] = checksum

    def waiting(self) -> int:
        """Return the work in all queues, in characters."""
        batchers = (*self._predicting.values(), *self._restoring.values(), self._looking_up)
        return self._long_lane.waiting + sum(batcher.waiting for batcher in batchers)

    async def answer(
        self, name: str, texts: Sequence[Any], entries: Entries | None, options: RequestOptions
    ) -> list[dict[str, Any]]:
        """Predict for a real client, whose request is counted, and logged if there is a log."""
        results = await self.predict(name, texts, entries, options)
        self.metrics.count(name, results)
        try:
            if self._requests:
                self._requests.add(name, texts, results)
        except OSError as error:  # a full disk must not cost the answer
            log.error("A request could not be logged: %s", error.strerror)
        return results

    async def predict(
        self, name: str, texts: Sequence[Any], entries: Entries | None, options: RequestOptions
    ) -> list[dict[str, Any]]:
        return await self._run(self._predicting[name], self.models[name], texts, entries, options)

    async def restore(self, name: str, texts: Sequence[Any], entries: Entries | None) -> list[str]:
        return await self._run(self._restoring[name], self.models[name], texts, entries, RequestOptions())

    async def look_up(
        self, name: str, texts: Sequence[str], entries: Entries | None, **options: Any
    ) -> list[dict[str, Any]]:
        def lookups() -> list[Callable[[], Any]]:
            hotwords = self._hotwords(entries, self.models[name].language)
            if hotwords is None:
                hotwords = self.models[name].hotwords
            if hotwords is None:
                raise TongyinError("There is no list to look in. Send hotwords, or start the server with --hotwords.")
            return [partial(hotwords.lookup, text, **options) for text in texts]

        return await self._looking_up.run(lookups, _work(texts, entries))

    async def _run(
        self, batcher: Batcher, model: Model, texts: Sequence[Any], entries: Entries | None, options: RequestOptions
    ) -> list[Any]:
        work = _work(texts, [*(entries or ()), *(options.add_hotwords or ())])
        examples = as_examples(texts)
        check_shape(model, examples)

        def with_options() -> list[Example]:
            # The list goes with each example and never into the model, so that users can share a batch.
            hotwords = self._hotwords(entries, model.language)
            given = request_options(
                model, hotwords, options.add_hotwords, options.now, options.expect, options.context, options.previous
            )
            return [replace(example, **given) for example in examples]

        longest = max(_lengths(texts), default=0)
        is_slow = TASKS[model.task].gives_commands and longest > limits.SHORT_ASSISTANT_CHARACTERS
        return await batcher.run(with_options, work, is_slow)

    def _hotwords(self, entries: Entries | None, language: str) -> Hotwords | None:
        return self.default_list.get(language) if entries is None else as_hotwords(entries, language)

    def _predictions(self, name: str, examples: list[Example]) -> Iterator[dict[str, Any]]:
        return (prediction.to_dict() for prediction in self.models[name].stream(examples))

    def _restorations(self, name: str, examples: list[Any]) -> list[str]:
        return self.models[name].restore(examples)


def _work(texts: Sequence[Any], entries: Entries | None) -> int:
    """Return a request's work in characters, with two for each text's special tokens. Refuse one past the limit."""
    lengths = _lengths(texts)
    size = sum(lengths)
    if size > limits.REQUEST_CHARACTERS:
        raise HTTPException(413, f"The texts have {size:,} characters; the limit is {limits.REQUEST_CHARACTERS:,}.")
    return size + 2 * len(lengths) + sum(map(_spellings, entries or ())) // limits.HOTWORDS_PER_CHARACTER


def _spellings(entry: str | dict[str, Any]) -> int:
    """Count an entry's name and aliases."""
    aliases = entry.get("aliases") if isinstance(entry, dict) else None
    if isinstance(aliases, str):
        aliases = aliases.split("|")
    return 1 + len(aliases) if isinstance(aliases, list) else 1


def _lengths(item: Any) -> list[int]:
    """Return the length of every string within an item, so that pairs and hypotheses count too."""
    if isinstance(item, dict):
        item = list(item.values())
    if isinstance(item, list | tuple):
        return [length for each in item for length in _lengths(each)]
    return [len(item)] if isinstance(item, str) else []
