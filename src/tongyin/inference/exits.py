"""Early exits: small heads after some of the layers, at which a text leaves if its answer is already clear.

Training no longer fits them. A model that was saved with them still uses them, and so answers as it did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from tongyin.inference.scope import ScopeDetector
from tongyin.nn.windows import Window
from tongyin.storage.manifest import EXITS_FILE
from tongyin.tasks.task import NetworkOutput, log_softmax

# A text that is less familiar than this goes on, so that only the whole network ever turns one away.
LEAST_IN_SCOPE = 0.8


@dataclass(frozen=True)
class Exit:
    """Its outputs are those of the network's own head."""

    layer: int
    weight: np.ndarray  # [width, outputs]
    bias: np.ndarray
    threshold: float  # of `certainty`
    scope: ScopeDetector | None = None

    def logits(self, states: np.ndarray) -> np.ndarray:
        return np.einsum("rw,wo->ro", states, self.weight) + self.bias  # as in the scope, `@` would wake threads


def read_states(window: Window, hidden: np.ndarray) -> np.ndarray:
    """A row for each position that is read. In low layers [CLS] has gathered little, so the mean stands for it."""
    states = hidden[window.read]
    states[window.read == 0] = hidden.mean(axis=0)
    return states


def certainty(output: NetworkOutput) -> float:
    """The probability of the label or the tag that is least sure."""
    rows = (each for each in (output.text_logits, output.token_logits) if each.size)
    return float(np.exp(min((log_softmax(each).max(axis=1).min() for each in rows), default=0)))


def load_exits(folder: Path, layers: Sequence[int]) -> list[Exit]:
    arrays, exits = load_file(folder / EXITS_FILE) if layers else {}, []
    for layer in layers:
        weight, bias, threshold = (arrays[f"{layer}.{name}"] for name in ("weight", "bias", "threshold"))
        parts = [arrays[name] for each in fields(ScopeDetector) if (name := f"{layer}.{each.name}") in arrays]
        exits.append(Exit(layer, weight, bias, threshold.item(), ScopeDetector(*parts) if parts else None))
    return exits
