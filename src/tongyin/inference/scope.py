"""Whether a text is like those that a model was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.defaults import is_out_of_scope
from tongyin.storage.manifest import SCOPE_FILE


def top_logit(logits: np.ndarray) -> float:
    return float(logits.max(axis=1).mean())


@dataclass(frozen=True)
class ScopeDetector:
    """Gives the probability that a text is in scope.

    That is a logistic function of the log Mahalanobis distance from its hidden state to the nearest label's centre.
    The top score cannot say whether a text is in scope, since it only compares the labels.
    A frozen network's states were not drawn to those centres, so there a low top logit also adds to the distance.
    """

    whitening: np.ndarray  # [hidden, hidden]
    centres: np.ndarray  # [labels, hidden], whitened
    curve: np.ndarray  # the log distance at which the chance is a half, and the width of the slope
    logit_weight: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def log_distance(self, states: np.ndarray) -> float:
        """Return the mean log distance to the nearest centre. `states` has a row for each window of the text."""
        # `@` would wake numpy's BLAS threads, which then spin and take the cores from the network's next pass.
        offsets = np.einsum("wh,hk->wk", states, self.whitening)[:, None] - self.centres
        return float(np.log(np.square(offsets).sum(axis=2).min(axis=1) + 1e-6).mean())

    def strangeness(self, states: np.ndarray, logits: np.ndarray) -> float:
        """Return the distance, less a share of the top logit. Both arguments have a row for each window."""
        return self.log_distance(states) - self.logit_weight.item() * top_logit(logits)

    def chance(self, states: np.ndarray, logits: np.ndarray, scores: Mapping[str, float]) -> float:
        middle, width = self.curve
        familiar = np.exp(-np.logaddexp(0, (self.strangeness(states, logits) - middle) / width))
        labelled_outside = sum(score for label, score in scores.items() if is_out_of_scope(label))
        return float(familiar * max(1 - labelled_outside, 0))

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        (folder / SCOPE_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> "ScopeDetector":
        return cls(**load_file(folder / SCOPE_FILE))
