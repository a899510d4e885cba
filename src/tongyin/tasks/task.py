"""Define what a task must provide, and count strict scores with bootstrap intervals.

CONTRIBUTING.md walks through adding a task.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from tongyin.io.tables.table import Table
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span, Tokens

RESAMPLES = 1000


class Counts(Protocol):
    """Counts for each example, from which a metric is computed on all of them or on bootstrap samples."""

    def score(self, metric: str) -> float: ...

    def resampled(self, metric: str, seed: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Scores:
    """A model's answers to a data set, counted.

    `metrics` has the headline first, each with its counts and their formula. `are_right` is for each example.
    """

    metrics: dict[str, tuple[Counts, str]]
    by_label: dict[str, float]
    are_right: Sequence[bool]

    @property
    def headline(self) -> str:
        return next(iter(self.metrics))

    def score(self, metric: str | None = None) -> float:
        counts, formula = self.metrics[metric or self.headline]
        return counts.score(formula)

    def resampled(self, metric: str, seed: int) -> np.ndarray:
        counts, formula = self.metrics[metric]
        return counts.resampled(formula, seed)


@dataclass(frozen=True)
class Tally:
    """Counts how many answers were right, were given and were wanted, in an array of [examples, 3, labels]."""

    labels: list[str]
    counts: np.ndarray

    @classmethod
    def of(
        cls,
        gold: Sequence[Iterable[Any]],
        predicted: Sequence[Iterable[Any]],
        label_of: Callable[[Any], str] = attrgetter("label"),
    ) -> "Tally":
        wanted = [set(spans) for spans in gold]
        given = [set(spans) for spans in predicted]
        labels = sorted({label_of(span) for spans in (*wanted, *given) for span in spans})
        columns = {label: index for index, label in enumerate(labels)}
        counts = np.zeros((len(wanted), 3, len(labels)), dtype=np.float32)
        for row, want, got in zip(counts, wanted, given, strict=True):
            for kind, spans in enumerate((want & got, got, want)):
                for span in spans:
                    row[kind, columns[label_of(span)]] += 1
        return cls(labels, counts)

    @classmethod
    def of_verdicts(cls, are_right: Sequence[bool], are_asked: Sequence[bool] | None = None) -> "Tally":
        """Count one yes or no for each example. Those that are not asked about count for nothing."""
        asked = np.ones(len(are_right)) if are_asked is None else np.array(are_asked)
        counts = np.stack([asked * are_right, asked, asked], axis=1)
        return cls([""], counts[..., None].astype(np.float32))

    def are_right(self) -> list[bool]:
        """Return, for each example, whether its answer is wholly right."""
        right, given, wanted = self.counts.sum(axis=2).T
        return ((right == given) & (right == wanted)).tolist()

    def score(self, metric: str) -> float:
        return float(_metric(metric, self.counts.sum(axis=0, dtype=np.float64)))

    def by_label(self) -> dict[str, float]:
        """Return the F1 of each label."""
        right, given, wanted = self.counts.sum(axis=0, dtype=np.float64)
        return dict(zip(self.labels, _ratio(2 * right, given + wanted).tolist(), strict=True))

    def resampled(self, metric: str, seed: int) -> np.ndarray:
        return _metric(metric, resampled_totals(self.counts, seed))


def resampled_totals(counts: np.ndarray, seed: int) -> np.ndarray:
    """Sum the rows of each bootstrap sample. One seed draws the same samples for every model, so they pair up."""
    random = np.random.default_rng(seed)
    size = len(counts)
    flat = counts.reshape(size, counts[0].size)
    draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    totals = np.array([times.astype(np.float32) @ flat for times in draws], dtype=np.float64)
    return totals.reshape(RESAMPLES, *counts.shape[1:])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _metric(name: str, totals: np.ndarray) -> np.ndarray:
    right, given, wanted = np.moveaxis(totals, -2, 0)
    if name == "macro_f1":
        f1_by_label = _ratio(2 * right, given + wanted)
        labels_in_use = (given + wanted > 0).sum(axis=-1)
        return _ratio(f1_by_label.sum(axis=-1), labels_in_use)
    denominators = {"accuracy": wanted, "recall": wanted, "precision": given, "f1": (given + wanted) / 2}
    return _ratio(right.sum(axis=-1), denominators[name].sum(axis=-1))


IGNORED = -100  # a target that is not known


@dataclass(frozen=True)
class Labels:
    """A model's labels. Only a model that gives both intents and slots has `slots`.

    One that also finds clauses has its slots in `layers`, and the values that a clause may imply.
    """

    names: list[str]
    slots: list[str] = field(default_factory=list)
    layers: list[list[str]] = field(default_factory=list)
    implied: list[list[str]] = field(default_factory=list)

    @classmethod
    def of(cls, manifest: Manifest) -> "Labels":
        return cls(manifest.labels, manifest.slot_labels, manifest.slot_layers, manifest.implied_values)


@dataclass(frozen=True)
class NetworkOutput:
    """What the network made of one text."""

    tokens: Tokens
    text_logits: np.ndarray  # a row for each window
    token_logits: np.ndarray  # a row for each token


class Task(ABC):
    """One kind of question that a model answers. It knows how to read its data and how to score the answers."""

    name: str
    noun: str  # what a model of this task is called
    columns: tuple[str, ...]  # the roles whose presence suggests this task; `a|b` is either
    transformers_head: str | None  # the transformers pipeline that can run its network
    edits_text = False  # whether it answers through the language-model head, with no head or labels of its own
    gives_commands = False
    needs_every_metric = False  # whether the headline alone would mislead
    characters_at_once = 8000  # so that results appear every few seconds

    def fits(self, table: Table) -> bool:
        """Return whether a table has this task's columns."""
        return all(any(role in table.roles for role in either.split("|")) for either in self.columns)

    @abstractmethod
    def read(self, table: Table) -> list[Example]: ...

    @abstractmethod
    def gold(self, example: Example) -> list[Span]:
        """Return the right answer as spans. A class, or a value with no offsets, is a span of no length."""

    @abstractmethod
    def predicted(self, prediction: Any) -> list[Span]:
        """Return the answer that was given, as spans."""

    @abstractmethod
    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores: ...

    @abstractmethod
    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        """Refuse data that has nothing to teach. `source` names it."""

    def kind_of(self, answer: Span) -> str:
        """Return the row of a report under which a part of an answer counts."""
        return answer.label

    def describe_gold(self, example: Example) -> str:
        return ", ".join(span.label for span in self.gold(example)) or "no labels"

    def describe(self, prediction: Any) -> str:
        return ", ".join(span.label for span in self.predicted(prediction)) or "no labels"

    def split_key(self, example: Example) -> tuple[Collection[str], tuple[str, ...]]:
        """Return the stratum from which an example may be held out as dev data, and a key that its copies share."""
        return frozenset(span.label for span in self.gold(example)), example.texts


class LabelTask(Task):
    """A task whose network has a head of its own: one linear layer, read at [CLS], at each token, or at both."""

    per_text = False
    per_token = False
    sigmoid = False  # whether each output is a yes or no of its own, not one choice among all

    @property
    def chooses_label(self) -> bool:
        """Return whether its results have one `label`, with `scores` and `in_scope`."""
        return self.per_text and not self.sigmoid

    def labels_of(self, examples: Sequence[Example]) -> Labels:
        return Labels(sorted({span.label for example in examples for span in self.gold(example)}))

    def outputs(self, labels: Labels) -> list[str]:
        """Return the names of the head's outputs."""
        return list(labels.names)

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        """Return the index of the right output at [CLS] or, under a sigmoid, a 0 or a 1 for each output."""
        raise NotImplementedError

    def token_targets(self, example: Example, tokens: Tokens, labels: Labels) -> np.ndarray:
        """Return the index of the right output at each token."""
        raise NotImplementedError

    @abstractmethod
    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> Any: ...

    @abstractmethod
    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        """Return the first result of an N-best list with the evidence of the others. Offsets point into its text."""


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def ranked(names: Sequence[str], probabilities: np.ndarray) -> dict[str, float]:
    """Map each name to its probability, the likeliest first."""
    return {names[index]: float(probabilities[index]) for index in np.argsort(-probabilities, kind="stable")}


def mean_scores(results: Sequence[Any], weights: Sequence[float]) -> dict[str, float]:
    names = list(results[0].scores)
    scores = [[result.scores[name] for name in names] for result in results]
    return ranked(names, np.array(weights) @ scores)
