"""Weights in int8 with calibrated scales, and the graph that multiplies by them.

ONNX Runtime's own quantiser takes one scale for a whole batch, so that an answer depends on the texts beside it. Here
a scale is either fixed or a token's own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tongyin.backends.bert_graph import BertGraph
from tongyin.backends.onnx_backend import graph_inputs, open_session
from tongyin.backends.onnx_writer import RUNTIME
from tongyin.backends.weight_arrays import WORDS, BertWeights
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Window
from tongyin.text.script import is_han

# Seven bits: with eight, the products overflow on a processor without VNNI.
WEIGHT_LEVELS = 63
WORD_LEVELS = 127
SMOOTHING = 0.5
HEADROOM = 1.25  # over the peaks that calibration saw

# A quantised matrix is held as several arrays, whose names add these endings to its own.
LEVELS = ".levels"  # of a dense layer: [inputs, outputs]
ROWS = ".rows"  # of the word embeddings: [tokens, width]
PLACES = ".places"  # each token's place among those rows
SCALES = ".scales"  # for each output, or each token
STEPS = ".steps"  # for each input: the value of one of its levels

Arrays = dict[str, np.ndarray]


class Int8Graph(BertGraph):
    """Its weights must hold what `quantised_words` and `quantised_layers` give."""

    def word_table(self) -> tuple[np.ndarray, str]:
        rows, scales, places = (self.weights.as_stored(WORDS + ending) for ending in (ROWS, SCALES, PLACES))
        return rows[places], self.node("Mul", "weights", self.node("Gather", scales[places], "ids"))

    def dense(self, values: str, *names: str) -> list[str]:
        steps = self.weights[f"{names[0]}.weight{STEPS}"]
        levels = self.node("QuantizeLinear", self.node("Mul", values, 1 / steps), 1.0, np.uint8(128))
        return [self._product(levels, 128, *self._matrix(name), self.weights[f"{name}.bias"]) for name in names]

    def after_activation(self, values: str, name: str) -> str:
        """Add the dense layer after the activation, with a scale for each token.

        Its inputs have rare peaks in any channel, and none of them is below -0.17.
        """
        matrix, scales = self._matrix(name)
        scale = self.node("Max", self.node("ReduceMax", values, [-1]), 3.0)
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 241, np.uint8(14))
        product = self._product(levels, 14, matrix, 1 / 241 * scales)
        return self.node("Add", self.node("Mul", product, scale), self.weights[f"{name}.bias"])

    def decoder(self, values: str, weight: np.ndarray, bias: np.ndarray) -> str:
        rows, scales = _quantised(weight, WEIGHT_LEVELS)
        scale = self.node("ReduceMax", self.node("Abs", values), [-1])
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 127, np.uint8(128))
        product = self._product(levels, 128, rows.T, 1 / 127 * scales)
        return self.node("Add", self.node("Mul", product, scale), bias)

    def _matrix(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights.as_stored(f"{name}.weight{LEVELS}"), self.weights[f"{name}.weight{SCALES}"]

    def _product(
        self, values: str, zero: int, matrix: np.ndarray, scales: np.ndarray, bias: np.ndarray | str = ""
    ) -> str:
        return self.node("MatMulIntegerToFloat", values, matrix, 1.0, scales, np.uint8(zero), "", bias, domain=RUNTIME)


def quantised_words(weights: BertWeights, tokenizer: Tokenizer) -> Arrays:
    """Return the word embeddings in int8.

    A Han character is always a token of its own, so its ## form shares its row. That saves a third of BERT's rows.
    """
    words = weights.word_rows()
    sources = np.arange(len(words))
    for index, token in enumerate(tokenizer.vocabulary[: len(words)]):
        if len(token) == 3 and token.startswith("##") and is_han(token[2]):
            sources[index] = min(tokenizer.ids.get(token[2], index), index)
    kept, places = np.unique(sources, return_inverse=True)
    rows, scales = _quantised(words[kept], WORD_LEVELS)
    name = weights.stored_name(WORDS)
    return {name + ROWS: rows, name + SCALES: scales, name + PLACES: places.astype(np.int32)}


def quantised_layers(weights: BertWeights, tokenizer: Tokenizer) -> Iterator[Arrays]:
    """Yield the matrices of one layer at a time, so that memory stays low and a caller may stop early."""
    windows = [_window(text, tokenizer, weights.positions) for text in SENTENCES]
    windows[-1] = replace(windows[-1], segments=windows[-1].segments + 1)
    inputs = graph_inputs(windows)
    inputs["ids"] = inputs["ids"].clip(max=weights.config["vocab_size"] - 1)  # the last tokens may have no row
    calibration = _Calibration(weights)
    hidden, _ = calibration.run(calibration.embeddings(), inputs)
    for number in range(weights.config["num_hidden_layers"]):
        calibration = _Calibration(weights)
        hidden, peaks = calibration.run(calibration.layer(calibration.constant(hidden), number), inputs)
        arrays = _quantised_dense(weights, f"bert.encoder.layer.{number}.output.dense")
        for name, own in peaks.items():
            arrays |= _quantised_dense(weights, name, own + 1e-3)
        yield arrays


def _quantised_dense(weights: BertWeights, name: str, peaks: np.ndarray | None = None) -> Arrays:
    """Return a dense layer's matrix in int8. `peaks` are those of its inputs, if these have a fixed scale."""
    stored = weights.stored_name(f"{name}.weight")
    matrix = weights[f"{name}.weight"]
    arrays = {}
    if peaks is not None:
        # A few channels are many times larger than the rest. The weights take over a part of that difference.
        arrays[stored + STEPS] = HEADROOM * peaks**SMOOTHING * peaks.max() ** (1 - SMOOTHING) / 127
        matrix = matrix * arrays[stored + STEPS]
    rows, scales = _quantised(matrix, WEIGHT_LEVELS)
    return arrays | {stored + LEVELS: np.ascontiguousarray(rows.T), stored + SCALES: scales}


def _quantised(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-12) / levels
    scaled = rows / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def dequantised(stored: Mapping[str, np.ndarray]) -> Arrays:
    """Return all the weights in fp32, with each quantised matrix as one array again."""
    arrays = {name: stored[name] for name in stored if not name.endswith((LEVELS, ROWS, PLACES, SCALES, STEPS))}
    for name in (name.removesuffix(SCALES) for name in stored if name.endswith(SCALES)):
        scales = stored[name + SCALES][:, None]
        if name + ROWS in stored:
            arrays[name] = (stored[name + ROWS] * scales)[stored[name + PLACES]]
        else:
            arrays[name] = np.ascontiguousarray(stored[name + LEVELS].T * scales / stored.get(name + STEPS, 1))
    return arrays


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


def _window(text: str, tokenizer: Tokenizer, positions: int) -> Window:
    ids = np.array([tokenizer.cls_id, *tokenizer.tokenize(text).ids[: positions - 2], tokenizer.sep_id])
    ids[MASK_EVERY - 1 :: MASK_EVERY] = tokenizer.mask_id
    return Window(Choices.certain(ids), np.zeros_like(ids), np.arange(len(ids)))


class _Calibration(BertGraph):
    """A part of the graph that is run once, and that reports the peaks of what its dense layers read."""

    def __init__(self, weights: BertWeights) -> None:
        self._matrices: Arrays = {}
        self._watched: list[str] = []
        super().__init__(weights)

    def constant(self, array: np.ndarray) -> str:
        """Make a matrix an input, which saves copying it into the graph and out again."""
        if array.ndim != 2:
            return super().constant(array)
        name = f"matrix {len(self._matrices)}"
        self._matrices[name] = array
        return self.input(name, "float32", [f"rows of {name}", f"columns of {name}"])

    def dense(self, values: str, *names: str) -> list[str]:
        peaks = self.node("ReduceMax", self.node("Abs", values), [0], keepdims=0)
        for name in names:
            self._watched.append(name)
            self.output(name, peaks, ["width"])
        return super().dense(values, *names)

    def run(self, hidden: str, inputs: Arrays) -> tuple[np.ndarray, Arrays]:
        self.output("hidden", hidden, ["tokens", "width"])
        states, *peaks = open_session(self.serialised({})).run(["hidden", *self._watched], inputs | self._matrices)
        return states, dict(zip(self._watched, peaks, strict=True))
