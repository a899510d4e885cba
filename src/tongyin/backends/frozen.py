"""A frozen network: a base's lowest layers, untouched and in int8, and a linear head on the mean of their states."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors.numpy import save

from tongyin.backends.int8 import SCALES, Arrays, Int8Graph, dequantised, quantised_layers, quantised_words
from tongyin.backends.onnx_backend import HIDDEN_AFTER, Stage
from tongyin.backends.onnx_graph import lay_stage
from tongyin.backends.weight_arrays import BertWeights, WeightArrays
from tongyin.nn.architectures import FROZEN, is_frozen, read_config, require_known
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.manifest import CONFIG_FILE, FROZEN_WEIGHTS_FILE, WEIGHTS_FILE, loading_from


class FrozenLayers:
    """A base's layers, which are quantised only as deep as they are asked for."""

    def __init__(self, base: Path, config: dict[str, Any], tokenizer: Tokenizer) -> None:
        self._config = config | {FROZEN: True}
        stored = WeightArrays(base, require_known(config, "A frozen model").prefix)
        self._stored = dequantised(stored) if is_frozen(config) else stored
        self._weights = BertWeights(self._stored, self._config)
        self._quantised = [quantised_words(self._weights, tokenizer)]  # and then each layer's matrices
        self._weights.add(self._quantised[0])
        self._next_layers = quantised_layers(self._weights, tokenizer)
        self.positions = self._weights.positions
        self.whole: int = self._weights.config["num_hidden_layers"]

    def stage(self, layers: range) -> Stage:
        """Open some of the layers. The outputs are the hidden states after them, and each window's mean state."""
        while len(self._quantised) <= layers.stop:
            self._quantised.append(next(self._next_layers))
            self._weights.add(self._quantised[-1])
        graph = Int8Graph(self._weights)
        hidden = lay_stage(graph, layers)
        graph.output(HIDDEN_AFTER, hidden, ["tokens", "width"])
        graph.output("states", graph.mean_states(hidden), ["rows", "width"])
        return Stage(graph.serialised({}))

    def save(self, folder: Path, depth: int, weight: np.ndarray, bias: np.ndarray) -> None:
        """Write the lowest `depth` layers, and a head whose `weight` is [width, outputs]."""
        arrays = {name: array for part in self._quantised[: depth + 1] for name, array in part.items()}
        for name in _encoder_names(self._weights, self._stored, depth):
            if name + SCALES not in arrays:
                arrays[name] = self._stored[name].astype(np.float32)
        arrays["classifier.weight"] = np.ascontiguousarray(weight.T, np.float32)
        arrays["classifier.bias"] = bias.astype(np.float32)
        # The sound embedding is a part of the word embeddings by now.
        config = _with_depth(self._config, self._weights, depth) | {"sound": None}
        _write(folder, FROZEN_WEIGHTS_FILE, arrays, config)


def _encoder_names(weights: BertWeights, stored: Iterable[str], depth: int) -> list[str]:
    """Return the stored names of the embeddings and of the lowest `depth` layers."""
    parts = ["bert.embeddings", *(f"bert.encoder.layer.{number}." for number in range(depth))]
    prefixes = tuple(map(weights.stored_name, parts))
    return [name for name in stored if name.startswith(prefixes) and name.endswith((".weight", ".bias"))]


def _with_depth(config: dict[str, Any], weights: BertWeights, depth: int) -> dict[str, Any]:
    return config | {weights.architecture.settings.get("num_hidden_layers", "num_hidden_layers"): depth}


def _write(folder: Path, name: str, arrays: Arrays, config: dict[str, Any]) -> None:
    (folder / name).write_bytes(save(arrays, {"format": "pt"}))
    (folder / CONFIG_FILE).write_text(json.dumps(config, ensure_ascii=False, indent=2), encoding="utf-8")


@contextmanager
def thawed(model: Path, with_head: bool = True) -> Iterator[Path]:
    """Yield a folder that holds a model's network as transformers and torch read it, which may be its own folder.

    A frozen network is written out in fp32, as a classifier with the same answers, or else as a bare encoder.
    """
    config = read_config(model)
    if not is_frozen(config):
        yield model
        return
    del config[FROZEN]
    with TemporaryDirectory() as scratch:
        with loading_from(model):
            arrays = dequantised(WeightArrays(model))
            head = arrays.pop("classifier.weight"), arrays.pop("classifier.bias")
        if with_head:
            weights = BertWeights(arrays, config)
            arrays |= _averaging_layer(weights, arrays)
            arrays |= _head_behind_pooler(weights, *head)
            config = _with_depth(config, weights, weights.config["num_hidden_layers"] + 1)
        _write(Path(scratch), WEIGHTS_FILE, arrays, config)
        yield Path(scratch)


# The mean is made this much larger than the state at [CLS], to which a layer adds it. More would overflow fp16.
MEAN_GAIN = 1024


def _averaging_layer(weights: BertWeights, arrays: Arrays) -> Arrays:
    """Return one more layer, which gives the normalised mean state. transformers reads only [CLS].

    With no queries and no keys, attention is even over the tokens.
    """
    number = weights.config["num_hidden_layers"]
    first = weights.stored_name("bert.encoder.layer.0.")
    like_first = (name for name in arrays if name.startswith(first))
    layer = {re.sub(r"\.0\.", f".{number}.", name): np.zeros_like(arrays[name]) for name in like_first}
    identity = np.eye(weights.config["hidden_size"], dtype=np.float32)
    parts = {
        "attention.self.value": identity,
        "attention.output.dense": MEAN_GAIN * identity,
        "attention.output.LayerNorm": identity.sum(axis=0),
        "output.LayerNorm": identity.sum(axis=0),
    }
    for part, weight in parts.items():
        layer[weights.stored_name(f"bert.encoder.layer.{number}.{part}.weight")] = weight
    return layer


# For each activation of a pooler, the factor and the shift that bring normalised states into its linear stretch.
_LINEAR_STRETCH = {"tanh": (1 / 256, 0), "relu": (1, 32), "gelu": (1, 32)}


def _head_behind_pooler(weights: BertWeights, weight: np.ndarray, bias: np.ndarray) -> Arrays:
    """Return a pooler that passes the states on, and a classifier that undoes its factor and its shift."""
    kind = weights.architecture
    factor, shift = _LINEAR_STRETCH[kind.pooler_activation]
    width = weight.shape[1]
    return {
        f"{kind.pooler}.weight": factor * np.eye(width, dtype=np.float32),
        f"{kind.pooler}.bias": np.full(width, shift, np.float32),
        f"{kind.text_classifier}.weight": weight / factor,
        f"{kind.text_classifier}.bias": bias - shift / factor * weight.sum(axis=1),
    }
