"""The example that every task shares, and what a task must provide."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Protocol

import numpy as np

from tongyin.formats.tables.table import Table
from tongyin.hotwords.index import Hotwords
from tongyin.noising.augmentation import Augmenter
from tongyin.noising.generation import Noise
from tongyin.storage.identity import digest
from tongyin.text.spans import Span, Tokens

# What was meant by the text between two offsets.
Spelling = Callable[[int, int], str]


@dataclass(frozen=True)
class Example:
    text: str
    pair: str | None = None
    label: str = ""  # a class, or the corrected text
    spans: tuple[Span, ...] = ()
    line: int = 0
    hotwords: Hotwords | None = None  # in place of the model's own list

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)

    def with_noise(self, noise: Noise, rate: float, random: Random) -> tuple["Example", int]:
        """A noisy copy with its spans moved to match, and the number of errors in it."""
        noisy = noise.apply(self.text, rate, random, self.spans)
        if self.pair is None:
            return replace(self, text=noisy.text, spans=noisy.spans), noisy.errors
        pair = noise.apply(self.pair, rate, random)
        return replace(self, text=noisy.text, pair=pair.text), noisy.errors + pair.errors

    def augmented(self, augmenter: Augmenter, random: Random) -> "Example":
        return self.with_noise(*augmenter.draw(random), random)[0]


class Task(Protocol):
    """Answers are spans for every task, so that one scorer serves all. A class is a span of no length."""

    name: str
    noun: str  # what a model of this task is called
    per_token: bool
    edits_text: bool  # whether it answers through the language-model head, with no head or labels of its own

    def read(self, table: Table) -> list[Example]: ...

    def gold(self, example: Example) -> list[Span]: ...

    def predicted(self, prediction: Any) -> list[Span]: ...


class LabelTask(Task, Protocol):
    """A task whose network has a head of its own."""

    metrics: tuple[str, ...]  # the headline comes first

    def outputs(self, labels: Sequence[str]) -> list[str]:
        """The names of the head's outputs."""

    def targets(self, example: Example, tokens: Tokens, labels: Sequence[str]) -> np.ndarray:
        """The index of the right output: one for the text, or one for each token."""

    def decode(
        self, example: Example, tokens: Tokens, spelling: Spelling, logits: np.ndarray, labels: Sequence[str]
    ) -> Any:
        """The prediction, from a row of logits for each window or each token."""


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def digest_of_examples(examples: Iterable[Example]) -> str:
    return digest((example.texts, example.label, example.spans) for example in examples)
