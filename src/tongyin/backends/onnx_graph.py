"""A whole network as an ONNX file, in fp32 or in int8."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.backends.bert_graph import ACTIVATIONS, BertGraph
from tongyin.backends.int8 import Int8Graph, dequantised, quantised_layers, quantised_words
from tongyin.backends.onnx_backend import HIDDEN_AFTER, HIDDEN_BEFORE
from tongyin.backends.weight_arrays import BertWeights, WeightArrays
from tongyin.nn.architectures import ARCHITECTURES, Probe, is_frozen, read_config
from tongyin.nn.tokens import Tokenizer


@dataclass(frozen=True)
class LanguageHead:
    """The language-model head, cut down to the tokens `answers`. A `probe`'s outputs follow its logits."""

    answers: np.ndarray
    probe: Probe | None = None


def has_graph(config: Mapping[str, Any]) -> bool:
    return config["model_type"] in ARCHITECTURES and config.get("hidden_act", "gelu") in ACTIVATIONS


def build_graphs(
    model: Path, tokenizer: Tokenizer, int8: bool, head: LanguageHead | None = None, exits: Sequence[int] = ()
) -> Iterator[bytes]:
    """Yield a graph for the layers before each exit, and one for the rest.

    The last one ends in the language-model `head` if that is given, and otherwise in the model's own classifier.
    """
    weights = _weights(model, tokenizer, int8, head)
    last = weights.config["num_hidden_layers"]
    for start, end in pairwise([0, *exits, last]):
        graph = Int8Graph(weights) if int8 else BertGraph(weights)
        hidden = lay_stage(graph, range(start, end))
        if end < last:
            graph.output(HIDDEN_AFTER, hidden, ["tokens", "width"])
        else:
            _lay_head(graph, hidden, head)
        yield graph.serialised({"positions": str(weights.positions)})


def lay_stage(graph: BertGraph, layers: range) -> str:
    """Add some of the layers to a graph. The first reads the tokens, or else the hidden states of the stage before."""
    hidden = graph.input(HIDDEN_BEFORE, "float32", ["tokens", "width"]) if layers.start else graph.embeddings()
    return graph.layers(hidden, layers)


def _lay_head(graph: BertGraph, hidden: str, head: LanguageHead | None) -> None:
    states = graph.mean_states(hidden) if is_frozen(graph.config) else hidden
    logits = graph.token_logits(states, head.answers) if head else graph.label_logits(states)
    if head and head.probe:
        logits = graph.node("Concat", logits, graph.probed(head.probe), axis=1)
    graph.output("logits", logits, ["rows", "outputs"])
    graph.output("states", states, ["rows", "width"])


def _weights(model: Path, tokenizer: Tokenizer, int8: bool, head: LanguageHead | None) -> BertWeights:
    config = read_config(model)
    stored = WeightArrays(model)
    if is_frozen(config):
        return BertWeights(stored if int8 else dequantised(stored), config)
    weights = BertWeights(stored, config, tokenizer.mask_id if head else None)
    if int8:
        weights.add(quantised_words(weights, tokenizer))
        for layer in quantised_layers(weights, tokenizer):
            weights.add(layer)
    return weights
