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
    """A linear head on the states after one layer. It has the same outputs as the network's own head."""

    layer: int
    weight: np.ndarray  # [width, outputs]
    bias: np.ndarray
    threshold: float  # of `certainty`
    scope: ScopeDetector | None = None

    def logits(self, states: np.ndarray) -> np.ndarray:
        return np.einsum("rw,wo->ro", states, self.weight) + self.bias  # as in the scope, `@` would wake threads


def read_states(window: Window, hidden: np.ndarray) -> np.ndarray:
    """Return the state of each position that is read. In low layers [CLS] has gathered little, so it gets the mean."""
    states = hidden[window.read]
    states[window.read == 0] = hidden.mean(axis=0)
    return states


def certainty(output: NetworkOutput) -> float:
    """Return the probability of the label or the tag that is least sure."""
    heads = (logits for logits in (output.text_logits, output.token_logits) if logits.size)
    least = min((log_softmax(logits).max(axis=1).min() for logits in heads), default=0)
    return float(np.exp(least))


def load_exits(folder: Path, layers: Sequence[int]) -> list[Exit]:
    if not layers:
        return []
    arrays = load_file(folder / EXITS_FILE)
    exits = []
    for layer in layers:
        scope_names = (f"{layer}.{each.name}" for each in fields(ScopeDetector))
        scope_arrays = [arrays[name] for name in scope_names if name in arrays]
        scope = ScopeDetector(*scope_arrays) if scope_arrays else None
        threshold = arrays[f"{layer}.threshold"].item()
        exits.append(Exit(layer, arrays[f"{layer}.weight"], arrays[f"{layer}.bias"], threshold, scope))
    return exits
