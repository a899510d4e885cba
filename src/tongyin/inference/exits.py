"""Early exits: small heads after some of the layers, at which a text leaves if its answer is already clear."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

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


def save_exits(exits: Sequence[Exit], folder: Path) -> None:
    arrays = dict[str, np.ndarray]()
    for each in exits:
        own = {"weight": each.weight, "bias": each.bias, "threshold": np.array([each.threshold])}
        own |= vars(each.scope) if each.scope else {}
        arrays |= {f"{each.layer}.{name}": np.ascontiguousarray(array) for name, array in own.items()}
    (folder / EXITS_FILE).write_bytes(save(arrays))


def load_exits(folder: Path, layers: Sequence[int]) -> list[Exit]:
    arrays, exits = load_file(folder / EXITS_FILE) if layers else {}, []
    for layer in layers:
        weight, bias, threshold = (arrays[f"{layer}.{name}"] for name in ("weight", "bias", "threshold"))
        parts = [arrays[name] for each in fields(ScopeDetector) if (name := f"{layer}.{each.name}") in arrays]
        exits.append(Exit(layer, weight, bias, threshold.item(), ScopeDetector(*parts) if parts else None))
    return exits
