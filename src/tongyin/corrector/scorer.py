"""From a candidate's features to the probability that it is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import log, tanh

import numpy as np

Features = dict[str, float]  # one that is absent is zero
BIAS = "base"  # the feature that is always one


@dataclass(frozen=True)
class Scorer:
    """A logistic regression with one hidden layer beside it, which adds to its log odds."""

    linear: dict[str, float]
    hidden: dict[str, list[float]] = field(default_factory=dict)  # each feature's weight in each unit
    output: list[float] = field(default_factory=list)  # the weight of each unit

    @cached_property
    def names(self) -> list[str]:
        return list(self.linear | self.hidden)

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """Return a row for each feature, with its linear weight and then its weights in the units."""
        unused = [0.0] * len(self.output)
        rows = [[self.linear.get(name, 0), *self.hidden.get(name, unused)] for name in names]
        return np.array(rows, dtype=float).reshape(len(names), 1 + len(self.output))

    def log_odds(self, rows: Sequence[Mapping[str, float]]) -> np.ndarray:
        sums = values_of(rows, self.names) @ self._own_matrix
        return sums[:, 0] + np.maximum(sums[:, 1:], 0) @ np.array(self.output)

    def given(self, constants: Mapping[str, float]) -> "Scorer":
        """Return the scorer of candidates that all have these features, so that none needs to carry them."""
        bias = (np.array([1, *constants.values()]) @ self.matrix([BIAS, *constants])).round(4).tolist()
        linear = {name: weight for name, weight in self.linear.items() if name not in constants}
        hidden = {name: weights for name, weights in self.hidden.items() if name not in constants}
        return Scorer(linear | {BIAS: bias[0]}, hidden | {BIAS: bias[1:]}, self.output)

    @cached_property
    def _own_matrix(self) -> np.ndarray:
        return self.matrix(self.names)


def values_of(rows: Sequence[Mapping[str, float]], names: Sequence[str]) -> np.ndarray:
    return np.array([[row.get(name, 0) for name in names] for row in rows], dtype=float).reshape(len(rows), len(names))


def probability(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2


def log_odds(probability: float) -> float:
    return log((probability + 1e-6) / (1 - probability + 1e-6))
