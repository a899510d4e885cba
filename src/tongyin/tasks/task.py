"""What a task must provide. CONTRIBUTING.md walks through adding one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tongyin.formats.tables.table import Table
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.scoring import Scores
from tongyin.text.spans import Span, Tokens

IGNORED = -100  # a target that is not known


@dataclass(frozen=True)
class Labels:
    """A model's labels. Only a model that gives both intents and slots has `slots`."""

    names: list[str]
    slots: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, manifest: Manifest) -> "Labels":
        return cls(manifest.labels, manifest.slot_labels)


@dataclass(frozen=True)
class Reading:
    """What the network made of one text."""

    tokens: Tokens
    text_logits: np.ndarray  # a row for each window
    token_logits: np.ndarray  # a row for each token


class Task(ABC):
    name: str
    noun: str  # what a model of this task is called
    columns: tuple[str, ...]  # the roles whose presence suggests this task; `a|b` is either
    transformers_head: str | None  # the transformers pipeline that can run its network
    edits_text = False  # whether it answers through the language-model head, with no head or labels of its own
    gives_commands = False
    needs_every_metric = False  # whether the headline alone would mislead
    characters_at_once = 8000  # so that results appear every few seconds

    def fits(self, table: Table) -> bool:
        return all(any(role in table.roles for role in either.split("|")) for either in self.columns)

    @abstractmethod
    def read(self, table: Table) -> list[Example]: ...

    @abstractmethod
    def gold(self, example: Example) -> list[Span]:
        """The right answer. A class, or a value with no offsets, is a span of no length."""

    @abstractmethod
    def predicted(self, prediction: Any) -> list[Span]:
        """The answer that was given, as spans."""

    @abstractmethod
    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores: ...

    @abstractmethod
    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        """Refuse data that has nothing to teach. `source` names it."""

    def kind_of(self, answer: Span) -> str:
        """The row of a report under which a part of an answer counts."""
        return answer.label

    def describe_gold(self, example: Example) -> str:
        return ", ".join(span.label for span in self.gold(example)) or "no labels"

    def describe(self, prediction: Any) -> str:
        return ", ".join(span.label for span in self.predicted(prediction)) or "no labels"

    def split_key(self, example: Example) -> tuple[Collection[str], tuple[str, ...]]:
        """For holding out dev data: the group that an example is drawn from, and what keeps copies of it together."""
        return frozenset(span.label for span in self.gold(example)), example.texts


class LabelTask(Task):
    """A task whose network has a head of its own: one linear layer, read at [CLS], at each token, or at both."""

    per_text = False
    per_token = False
    sigmoid = False  # whether each output is a yes or no of its own, not one choice among all

    @property
    def chooses_label(self) -> bool:
        """Whether its results have one `label`, with `scores` and `in_scope`."""
        return self.per_text and not self.sigmoid

    def labels_of(self, examples: Sequence[Example]) -> Labels:
        return Labels(sorted({span.label for example in examples for span in self.gold(example)}))

    def outputs(self, labels: Labels) -> list[str]:
        """The names of the head's outputs."""
        return list(labels.names)

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        """The index of the right output at [CLS]; under a sigmoid, a 0 or a 1 for each output."""
        raise NotImplementedError

    def token_targets(self, example: Example, tokens: Tokens, labels: Labels) -> np.ndarray:
        """The index of the right output at each token."""
        raise NotImplementedError

    @abstractmethod
    def decode(self, example: Example, reading: Reading, labels: Labels) -> Any: ...

    @abstractmethod
    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        """The first result of an N-best list, with the evidence of the others. Offsets still point into its text."""


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def ranked(names: Sequence[str], probabilities: np.ndarray) -> dict[str, float]:
    return {names[index]: float(probabilities[index]) for index in np.argsort(-probabilities, kind="stable")}


def mean_scores(results: Sequence[Any], weights: Sequence[float]) -> dict[str, float]:
    names = list(results[0].scores)
    return ranked(names, np.array(weights) @ [[each.scores[name] for name in names] for each in results])
