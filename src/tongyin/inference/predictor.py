"""Texts in, typed results out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from tongyin.errors import TongyinError
from tongyin.inference.encoding import ExampleEncoder
from tongyin.inference.folders import Manifest
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.classify import Classification
from tongyin.tasks.datasets import TASKS
from tongyin.tasks.examples import Example
from tongyin.tasks.ner import Tagging
from tongyin.text.files import check_text
from tongyin.text.windows import Window

CHARACTERS_AT_ONCE = 4000


class Backend(Protocol):
    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        """A row for each position that is read, window by window."""


class Model:
    """A trained classifier or entity tagger. `tongyin.load` and `tongyin.train` return one."""

    def __init__(
        self, manifest: Manifest, encoder: ExampleEncoder, backend: Backend, syllables: SyllableClassifier | None = None
    ) -> None:
        self._manifest, self._encoder, self._backend, self._syllables = manifest, encoder, backend, syllables
        self._task = TASKS[str(manifest.task)]

    @property
    def task(self) -> str:
        return self._task.name

    @property
    def labels(self) -> list[str]:
        return list(self._manifest.labels)

    @property
    def language(self) -> str:
        return self._manifest.language

    def predict(self, texts: str | Iterable[str | tuple[str, str]]) -> list[Classification | Tagging]:
        """One result for each text, in order. A model trained on pairs takes `(text, text_pair)` tuples."""
        return list(predict_examples(self, [_example(item) for item in ([texts] if isinstance(texts, str) else texts)]))

    def restore(self, texts: str | Iterable[str]) -> list[str]:
        """The likeliest intended spelling of each text. A plain model returns the texts as they are."""
        checked = [_example(text).text for text in ([texts] if isinstance(texts, str) else texts)]
        restorer = self._encoder.restorer
        return [restoration.text for restoration in restorer.restore(checked)] if restorer else checked


def manifest_of(model: Model) -> Manifest:
    return model._manifest


def predict_examples(model: Model, examples: Sequence[Example]) -> Iterator[Any]:
    """Results as they become ready, so that a long file neither waits nor fills memory."""
    if any((example.pair is not None) != model._manifest.pairs for example in examples):
        raise TongyinError(
            "This model was trained on pairs, so each input needs a text and a text_pair."
            if model._manifest.pairs
            else "This model was trained on single texts, but the input has pairs."
        )
    for group in _groups(examples):
        encoded = model._encoder.encode(group)
        logits = model._backend.logits([window for item in encoded for window in item.windows])
        ends = np.cumsum([sum(len(window.read) for window in item.windows) for item in encoded])
        for example, item, rows in zip(group, encoded, np.split(logits, ends[:-1]), strict=True):
            if model._syllables and item.restoration:
                rows = model._syllables.mixed(rows, item.restoration.text)
            spelling = partial(model._encoder.spelling, example.text, item)
            yield model._task.decode(example, item.tokens, spelling, rows, model._manifest.labels)


def examples_of_arguments(model: Model, texts: Sequence[str]) -> list[Example]:
    """A command line has no tuples, so a model of pairs takes its texts two by two."""
    if not model._manifest.pairs:
        return list(map(_example, texts))
    if len(texts) % 2:
        raise TongyinError("This model was trained on pairs, so give its texts two by two.")
    return list(map(_example, zip(texts[::2], texts[1::2], strict=True)))


def _groups(examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    start = size = 0
    for end, example in enumerate(examples, 1):
        size += sum(map(len, example.texts)) + 2
        if size >= CHARACTERS_AT_ONCE or end == len(examples):
            yield examples[start:end]
            start, size = end, 0


def _example(item: Any) -> Example:
    if isinstance(item, str):
        return Example(check_text(item))
    if isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        return Example(check_text(item[0]), check_text(item[1]))
    raise TongyinError(f"Each input must be a string or a pair of strings, not {item!r:.60}.")
