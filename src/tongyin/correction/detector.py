"""How suspect each position is. Some of BERT's neurons fire on an error that its answers read over."""

import tomllib
from pathlib import Path

import numpy as np

from tongyin.backends.weight_arrays import WeightArrays
from tongyin.model.probe import Probe

# The detector gives log odds that a character is wrong, is extra, stands before a gap, and stands after one.
SIGNS = ("wrong", "extra", "before_gap", "after_gap")
IS_WRONG, IS_EXTRA, BEFORE_GAP, AFTER_GAP = range(len(SIGNS))
DETECTOR = Path(__file__).with_name("detector.toml")
# Some hours of training move a bias less than this, and leave its neuron doing what it did.
MOST_DRIFT = 0.01
# For a model with no detector, each sign is a line through its unease. Saved weights rely on these staying the same.
AT_FULL_UNEASE, FOR_EACH_NAT = np.array([-1.4, -4.0, -2.9, -2.9]), np.array([0.33, 0.3, 0.25, 0.25])


def detector_for(folder: Path) -> Probe | None:
    """The neurons are those of bert-base-chinese, so only it and what was briefly trained from it have a detector."""
    saved, weights = tomllib.loads(DETECTOR.read_text(encoding="utf-8")), WeightArrays(folder)
    for layer, neuron, bias in saved["fingerprint"]:
        biases = weights.get(biases_of(layer), ())
        if neuron >= len(biases) or abs(biases[neuron] - bias) > MOST_DRIFT:
            return None
    return Probe([saved[sign]["bias"] for sign in SIGNS], [saved[sign]["terms"] for sign in SIGNS])


def biases_of(layer: int) -> str:
    return f"bert.encoder.layer.{layer}.intermediate.dense.bias"


def suspicion_from(unease: list[float]) -> np.ndarray:
    return AT_FULL_UNEASE + FOR_EACH_NAT * np.array(unease)[:, None]
