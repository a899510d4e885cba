"""Strict scores with bootstrap intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

RESAMPLES = 1000


class Counts(Protocol):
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
    """`counts` is [examples, 3, labels]: how many answers were right, were given, and were wanted."""

    labels: list[str]
    counts: np.ndarray

    @classmethod
    def of(
        cls,
        gold: Sequence[Iterable[Any]],
        predicted: Sequence[Iterable[Any]],
        label_of: Callable[[Any], str] = attrgetter("label"),
    ) -> "Tally":
        wanted, given = [set(spans) for spans in gold], [set(spans) for spans in predicted]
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
        """One yes or no for each example. Those that are not asked about count for nothing."""
        asked = np.ones(len(are_right)) if are_asked is None else np.array(are_asked)
        return cls([""], np.stack([asked * are_right, asked, asked], axis=1)[..., None].astype(np.float32))

    def are_right(self) -> list[bool]:
        """For each example, whether its answer is wholly right."""
        right, given, wanted = self.counts.sum(axis=2).T
        return ((right == given) & (right == wanted)).tolist()

    def score(self, metric: str) -> float:
        return float(_metric(metric, self.counts.sum(axis=0, dtype=np.float64)))

    def by_label(self) -> dict[str, float]:
        right, given, wanted = self.counts.sum(axis=0, dtype=np.float64)
        return dict(zip(self.labels, _ratio(2 * right, given + wanted).tolist(), strict=True))

    def resampled(self, metric: str, seed: int) -> np.ndarray:
        return _metric(metric, resampled_totals(self.counts, seed))


def resampled_totals(counts: np.ndarray, seed: int) -> np.ndarray:
    """The sum of each bootstrap sample of rows. One seed draws the same samples for every model, so they pair up."""
    random, size = np.random.default_rng(seed), len(counts)
    flat = counts.reshape(size, counts[0].size)
    draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    totals = np.array([times.astype(np.float32) @ flat for times in draws], dtype=np.float64)
    return totals.reshape(RESAMPLES, *counts.shape[1:])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _metric(name: str, totals: np.ndarray) -> np.ndarray:
    right, given, wanted = np.moveaxis(totals, -2, 0)
    if name == "macro_f1":
        return _ratio(_ratio(2 * right, given + wanted).sum(axis=-1), (given + wanted > 0).sum(axis=-1))
    whole = {"accuracy": wanted, "recall": wanted, "precision": given, "f1": (given + wanted) / 2}[name].sum(axis=-1)
    return _ratio(right.sum(axis=-1), whole)
