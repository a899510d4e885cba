"""BERT's large products in int8.

ONNX Runtime's own quantiser takes one scale for a whole batch, so that an answer depends on the texts beside it. Here
a scale is either fixed or a token's own.
"""

import numpy as np

from tongyin.backends.bert_graph import BertGraph
from tongyin.backends.onnx_writer import RUNTIME
from tongyin.backends.weight_arrays import BertWeights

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
