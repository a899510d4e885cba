"""A whole network as an ONNX file, written from its weights."""

import numpy as np

from tongyin.backends.bert_graph import BertGraph
from tongyin.backends.calibration import channel_peaks
from tongyin.backends.int8_graph import Int8Graph
from tongyin.backends.weight_arrays import BertWeights
from tongyin.encoding.tokens import Tokenizer


def build_graph(weights: BertWeights, tokenizer: Tokenizer, int8: bool, answers: np.ndarray | None = None) -> bytes:
    """With `answers`, a language model for those tokens; without, the classifier in `weights`."""
    words = weights.word_rows(None if answers is None else tokenizer.mask_id)
    graph = Int8Graph(weights, channel_peaks(weights, words, tokenizer)) if int8 else BertGraph(weights)
    states = graph.states(words)
    logits = graph.label_logits(states) if answers is None else graph.token_logits(states, answers)
    graph.output("logits", logits, ["rows", "outputs"])
    graph.output("states", states, ["rows", "width"])
    return graph.serialised({"positions": str(weights.positions)})
