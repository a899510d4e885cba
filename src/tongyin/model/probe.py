"""A linear reading of a few of an encoder's feed-forward neurons."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Probe:
    """For each output, a bias and its terms. A term is a layer, a neuron in that layer, and a weight."""

    biases: list[float]
    terms: list[list[tuple[int, int, float]]]

    def of_layer(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """The neurons that are read there, and their weights [neurons, outputs]."""
        found = [(n, output, w) for output, terms in enumerate(self.terms) for at, n, w in terms if at == layer]
        weights = np.zeros((len(found), len(self.biases)), dtype=np.float32)
        for row, (_, output, weight) in zip(weights, found, strict=True):
            row[output] = weight
        return np.array([neuron for neuron, _, _ in found], dtype=np.int64), weights
