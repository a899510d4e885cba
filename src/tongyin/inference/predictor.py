"""Texts in, typed results out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from tongyin.errors import TongyinError
from tongyin.inference.folders import Manifest
from tongyin.tasks.classify import Classification
from tongyin.tasks.correct import Correction
from tongyin.tasks.examples import Example
from tongyin.tasks.ner import Tagging
from tongyin.text.files import check_text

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

    def predict(self, texts: str | Iterable[str | tuple[str, str]]) -> list[Classification | Tagging | Correction]:
        """One result for each text, in order. A model trained on pairs takes `(text, text_pair)` tuples."""
        return list(predict_examples(self, as_examples(texts)))

    def restore(self, texts: str | Iterable[str]) -> list[str]:
        """The likeliest intended spelling of each text. A plain classifier or tagger returns the texts as they are."""
        return self._engine.restore([example.text for example in as_examples(texts)])


def manifest_of(model: Model) -> Manifest:
    return model._manifest


def engine_of(model: Model) -> Any:
    return model._engine


def predict_examples(model: Model, examples: Iterable[Example]) -> Iterator[Any]:
    """Results as they become ready, so that a long file neither waits nor fills memory."""
    for group in _groups(examples, CORRECTED_AT_ONCE if model.task == "correct" else CHARACTERS_AT_ONCE):
        check_shape(model, group)
        yield from model._engine.predict(group)


def check_shape(model: Model, examples: Iterable[Example]) -> None:
    if any((example.pair is not None) != model._manifest.pairs for example in examples):
        raise TongyinError(
            "This model was trained on pairs, so each input needs a text and a text_pair."
            if model._manifest.pairs
            else "This model was trained on single texts, but the input has pairs."
        )


def examples_of_arguments(model: Model, texts: Sequence[str]) -> list[Example]:
    """A command line has no tuples, so a model of pairs takes its texts two by two."""
    if not model._manifest.pairs:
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
    if isinstance(item, str):
        return Example(check_text(item))
    if isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        return Example(check_text(item[0]), check_text(item[1]))
    raise TongyinError(f"Each input must be a string or a pair of strings, not {item!r:.60}.")
