"""A whole network as an ONNX file, in fp32 or in int8 with calibrated scales.

ONNX Runtime's own quantiser takes one scale for a whole batch, so that an answer depends on the texts beside it. Here
a scale is either fixed or a token's own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.backends.bert_graph import ACTIVATIONS, BertGraph
from tongyin.backends.onnx_backend import graph_inputs, open_session
from tongyin.backends.onnx_writer import RUNTIME
from tongyin.backends.weight_arrays import BertWeights, WeightArrays
from tongyin.nn.architectures import ARCHITECTURES, Probe, read_config
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Window
from tongyin.storage.manifest import graph_files

# Seven bits: with eight, the products overflow on a processor without VNNI.
WEIGHT_LEVELS = 63
SMOOTHING = 0.5
HEADROOM = 1.25  # over the peaks that calibration saw


class Int8Graph(BertGraph):
    def __init__(self, weights: BertWeights, peaks: dict[str, np.ndarray]) -> None:
        super().__init__(weights)
        self._peaks = peaks

    def word_table(self, words: np.ndarray) -> tuple[np.ndarray, str]:
        table, scales = _quantised(words, 127)
        return table, self.node("Mul", "weights", self.node("Gather", scales, "ids"))

    def dense(self, values: str, *names: str) -> list[str]:
        # A few channels are many times larger than the rest. The weights take over a part of that difference.
        peaks = self._peaks[names[0]] + 1e-3
        steps = HEADROOM * peaks**SMOOTHING * peaks.max() ** (1 - SMOOTHING) / 127
        levels = self.node("QuantizeLinear", self.node("Mul", values, 1 / steps), 1.0, np.uint8(128))
        return [self._product(levels, 128, weight * steps, bias) for weight, bias in map(self.parameters, names)]

    def after_activation(self, values: str, name: str) -> str:
        """These values have rare peaks in any channel, so each token gets its own scale. None is below -0.17."""
        weight, bias = self.parameters(name)
        scale = self.node("Max", self.node("ReduceMax", values, [-1]), 3.0)
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 241, np.uint8(14))
        return self.node("Add", self.node("Mul", self._product(levels, 14, weight, step=1 / 241), scale), bias)

    def decoder(self, values: str, weight: np.ndarray, bias: np.ndarray) -> str:
        scale = self.node("ReduceMax", self.node("Abs", values), [-1])
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 127, np.uint8(128))
        return self.node("Add", self.node("Mul", self._product(levels, 128, weight, step=1 / 127), scale), bias)

    def _product(self, values: str, zero: int, weight: np.ndarray, bias: np.ndarray | str = "", step: float = 1) -> str:
        levels, scales = _quantised(weight, WEIGHT_LEVELS)
        inputs = values, levels.T, 1.0, step * scales, np.uint8(zero), "", bias
        return self.node("MatMulIntegerToFloat", *inputs, domain=RUNTIME)


def _quantised(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-12) / levels
    scaled = rows / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


# Short and long, both scripts, Latin text and digits. Which channels are large depends little on the text.
SENTENCES = (
    "好",
    "明天上海会下雨吗",
    "帮我订两张10月3号去成都的火车票，要靠窗的。",
    "這間餐廳嘅叉燒好好食，不過等位等咗成個鐘！",
    "据报道，该公司去年的营业收入增长了12.5%，其中海外市场贡献最大；分析人士认为，这与它推出的新款iPhone配件有关。",
    "医生说：“按时吃药，多喝水，过几天就好了。”可是他总觉得头晕，晚上也睡不着，只好又去了一趟人民医院。",
    "当事人对判决不服的，有权在十五日内向上一级法院提起上诉",
)
MASK_EVERY = 9


def channel_peaks(weights: BertWeights, words: np.ndarray, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    """For the input of the encoder's products, by the product's name. A layer at a time, which keeps memory low."""
    windows = [_window(text, tokenizer, weights.positions) for text in SENTENCES]
    windows[-1] = replace(windows[-1], segments=windows[-1].segments + 1)
    inputs, probe, peaks = graph_inputs(windows), _Probe(weights), dict[str, np.ndarray]()
    inputs["ids"] = inputs["ids"].clip(max=len(words) - 1)  # a vocabulary may end with tokens that have no row
    hidden, _ = probe.run(probe.embeddings(words), inputs)
    for number in range(weights.config["num_hidden_layers"]):
        probe = _Probe(weights)
        hidden, of_layer = probe.run(probe.layer(probe.constant(hidden), number), inputs)
        peaks |= of_layer
    return peaks


def _window(text: str, tokenizer: Tokenizer, positions: int) -> Window:
    ids = np.array([tokenizer.cls_id, *tokenizer.tokenize(text).ids[: positions - 2], tokenizer.sep_id])
    ids[MASK_EVERY - 1 :: MASK_EVERY] = tokenizer.mask_id
    return Window(Choices.certain(ids), np.zeros_like(ids), np.arange(len(ids)))


class _Probe(BertGraph):
    """A part of the graph that is run once, and that reports the peaks of what its dense layers read."""

    def __init__(self, weights: BertWeights) -> None:
        self._matrices: dict[str, np.ndarray] = {}
        self._watched: list[str] = []
        super().__init__(weights)

    def constant(self, array: np.ndarray) -> str:
        """A matrix is passed in, which saves copying it into the graph and out again."""
        if array.ndim != 2:
            return super().constant(array)
        name = f"matrix {len(self._matrices)}"
        self._matrices[name] = array
        return self.input(name, "float32", [f"rows of {name}", f"columns of {name}"])

    def dense(self, values: str, *names: str) -> list[str]:
        self._watched.append(names[0])
        self.output(names[0], self.node("ReduceMax", self.node("Abs", values), [0], keepdims=0), ["width"])
        return super().dense(values, *names)

    def run(self, hidden: str, inputs: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        self.output("hidden", hidden, ["tokens", "width"])
        states, *peaks = open_session(self.serialised({})).run(["hidden", *self._watched], inputs | self._matrices)
        return states, dict(zip(self._watched, peaks, strict=True))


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
    """One up to each exit, and one to the end. With `head`, a language model; without, the model's own classifier."""
    weights = BertWeights(WeightArrays(model), read_config(model))
    words, last = weights.word_rows(tokenizer.mask_id if head else None), weights.config["num_hidden_layers"]
    peaks = channel_peaks(weights, words, tokenizer) if int8 else None
    for start, end in pairwise([0, *exits, last]):
        graph = Int8Graph(weights, peaks) if peaks else BertGraph(weights)
        hidden = graph.input("hidden before", "float32", ["tokens", "width"]) if start else graph.embeddings(words)
        hidden = graph.layers(hidden, range(start, end))
        if end < last:
            graph.output("hidden after", hidden, ["tokens", "width"])
        else:
            logits = graph.token_logits(hidden, head.answers) if head else graph.label_logits(hidden)
            if head and head.probe:
                logits = graph.node("Concat", logits, graph.probed(head.probe), axis=1)
            graph.output("logits", logits, ["rows", "outputs"])
            graph.output("states", hidden, ["rows", "width"])
        yield graph.serialised({"positions": str(weights.positions)})


def write_graphs(
    model: Path,
    first: Path,
    tokenizer: Tokenizer,
    int8: bool,
    head: LanguageHead | None = None,
    exits: Sequence[int] = (),
) -> None:
    """The later stages are named after the `first`."""
    graphs = build_graphs(model, tokenizer, int8, head, exits)
    for name, graph in zip(graph_files(first.name, exits), graphs, strict=True):
        first.with_name(name).write_bytes(graph)
