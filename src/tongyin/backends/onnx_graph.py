"""A whole network as an ONNX file, written from its weights."""

from dataclasses import dataclass

import numpy as np

from tongyin.backends.bert_graph import BertGraph
from tongyin.backends.calibration import channel_peaks
from tongyin.backends.int8_graph import Int8Graph
from tongyin.backends.weight_arrays import BertWeights
from tongyin.encoding.tokens import Tokenizer
from tongyin.model.probe import Probe


@dataclass(frozen=True)
class LanguageHead:
    """The language-model head, cut down to the tokens `answers`. A `probe`'s outputs follow its logits."""

    answers: np.ndarray
    probe: Probe | None = None


def build_graph(weights: BertWeights, tokenizer: Tokenizer, int8: bool, head: LanguageHead | None = None) -> bytes:
    """With `head`, a language model; without, the classifier in `weights`."""
    words = weights.word_rows(tokenizer.mask_id if head else None)
    graph = Int8Graph(weights, channel_peaks(weights, words, tokenizer)) if int8 else BertGraph(weights)
    states = graph.states(words)
    logits = graph.token_logits(states, head.answers) if head else graph.label_logits(states)
    if head and head.probe:
        logits = graph.node("Concat", logits, graph.probed(head.probe), axis=1)
    graph.output("logits", logits, ["rows", "outputs"])
    graph.output("states", states, ["rows", "width"])
    return graph.serialised({"positions": str(weights.positions)})
