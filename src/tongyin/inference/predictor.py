"""Texts in, typed results out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from tongyin.errors import TongyinError
from tongyin.formats.files import check_text
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.storage.manifest import Manifest
from tongyin.tasks.classify import Classification
from tongyin.tasks.correct import Correction
from tongyin.tasks.examples import Example
from tongyin.tasks.ner import Tagging
from tongyin.tasks.registry import TASKS

Prediction = Classification | Tagging | Correction

CHARACTERS_AT_ONCE = 8000
CORRECTED_AT_ONCE = 1500  # a corrector is slower, and its results should still appear every few seconds


class Engine(Protocol):
    def predict(self, examples: Sequence[Example]) -> Iterable[Any]: ...

    def restore(self, texts: Sequence[str]) -> list[str]: ...


class Model:
    """A classifier, an entity tagger or a corrector. `tongyin.load` and `tongyin.train` return one."""

    def __init__(self, manifest: Manifest, engine: Engine) -> None:
        self._manifest, self._engine = manifest, engine

    @property
    def task(self) -> str:
        return str(self._manifest.task)

    @property
    def labels(self) -> list[str]:
        return list(self._manifest.labels)

    @property
    def language(self) -> str:
        return self._manifest.language

    @property
    def pairs(self) -> bool:
        """Whether each input is a `(text, text_pair)` tuple."""
        return self._manifest.pairs

    @property
    def restores(self) -> bool:
        """Whether the text is restored before the network reads it."""
        return self._manifest.restores

    @property
    def training(self) -> dict[str, Any]:
        """A record of the training run, for people. Its keys may change."""
        return dict(self._manifest.training)

    def predict(self, texts: str | Iterable[Any], *, hotwords: HotwordSource | None = None) -> list[Prediction]:
        """One result for each text, in order. `hotwords` stand in place of the model's own list."""
        return list(self.stream(as_examples(texts), hotwords=hotwords))

    def stream(self, texts: str | Iterable[Any], *, hotwords: HotwordSource | None = None) -> Iterator[Any]:
        """As `predict`, but results come as they are ready, so that a long input neither waits nor fills memory."""
        examples: Iterable[Example] = map(_example, [texts] if isinstance(texts, str) else texts)
        if (names := as_hotwords(hotwords, self.language)) is not None:
            examples = (replace(example, hotwords=names) for example in examples)
        for group in _groups(examples, CORRECTED_AT_ONCE if TASKS[self.task].edits_text else CHARACTERS_AT_ONCE):
            check_shape(self, group)
            yield from self._engine.predict(group)

    def restore(self, texts: str | Iterable[str]) -> list[str]:
        """The likeliest intended spelling of each text. A plain classifier or tagger returns the texts as they are."""
        return self._engine.restore([example.text for example in as_examples(texts)])


def check_shape(model: Model, examples: Iterable[Example]) -> None:
    if any((example.pair is not None) != model.pairs for example in examples):
        raise TongyinError(
            "This model was trained on pairs, so each input needs a text and a text_pair."
            if model.pairs
            else "This model was trained on single texts, but the input has pairs."
        )


def examples_of_arguments(model: Model, texts: Sequence[str]) -> list[Example]:
    """A command line has no tuples, so a model of pairs takes its texts two by two."""
    if not model.pairs:
        return as_examples(texts)
    if len(texts) % 2:
        raise TongyinError("This model was trained on pairs, so give its texts two by two.")
    return as_examples(zip(texts[::2], texts[1::2], strict=True))


def as_examples(texts: str | Iterable[Any]) -> list[Example]:
    return [_example(item) for item in ([texts] if isinstance(texts, str) else texts)]


def _groups(examples: Iterable[Example], characters: int) -> Iterator[list[Example]]:
    group: list[Example] = []
    size = 0
    for example in examples:
        group.append(example)
        size += sum(map(len, example.texts)) + 2
        if size >= characters:
            yield group
            group, size = [], 0
    if group:
        yield group


def _example(item: Any) -> Example:
    if isinstance(item, Example):
        return item
    if isinstance(item, str):
        return Example(check_text(item))
    if isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        return Example(check_text(item[0]), check_text(item[1]))
    raise TongyinError(f"Each input must be a string or a pair of strings, not {item!r:.60}.")
