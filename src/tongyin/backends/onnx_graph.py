"""BERT as an ONNX graph, written from its weights.

Tracing would need torch and half a minute, and stock int8 takes one scale for a whole batch, so that an answer
depends on the texts beside it. Here a scale is either fixed or a token's own.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from tongyin.backends.calibration import channel_peaks
from tongyin.encoding.tokens import Tokenizer
from tongyin.errors import TongyinError

OPSET = 20
RUNTIME = "com.microsoft"  # ONNX Runtime's fused operators
ACTIVATIONS = ("gelu",)
# Seven bits: with eight, the products overflow on a processor without VNNI.
WEIGHT_LEVELS = 63
SMOOTHING = 0.5
HEADROOM = 1.25  # over the peaks that calibration saw


def build_graph(
    weights: Mapping[str, np.ndarray],
    config: Mapping[str, Any],
    tokenizer: Tokenizer,
    int8: bool,
    answers: np.ndarray | None = None,
) -> ModelProto:
    """With `answers`, a language model for those tokens; without, the classifier in `weights`."""
    if (activation := config.get("hidden_act", "gelu")) not in ACTIVATIONS:
        raise TongyinError(f"A BERT whose activation is {activation} cannot be exported to ONNX.")
    table = folded_embeddings(weights, config, None if answers is None else tokenizer.mask_id)
    graph = _Graph(weights, config, channel_peaks(weights, table, config, tokenizer) if int8 else {})
    states = hidden = graph.encoder(graph.embeddings(table))
    if answers is not None:
        hidden = graph.node("Gelu", graph.exact(hidden, "cls.predictions.transform.dense"))
        hidden = graph.normalised(hidden, "cls.predictions.transform.LayerNorm")
        tied = "cls.predictions.decoder.weight" not in weights
        decoder = weights["bert.embeddings.word_embeddings.weight" if tied else "cls.predictions.decoder.weight"]
        logits = graph.decoder(hidden, decoder[answers].astype(np.float32), weights["cls.predictions.bias"][answers])
    else:
        if "bert.pooler.dense.weight" in weights:
            hidden = graph.node("Tanh", graph.exact(hidden, "bert.pooler.dense"))
        logits = graph.exact(hidden, "classifier")
    return graph.finished(logits, states)


class _Graph:
    def __init__(
        self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any], peaks: dict[str, np.ndarray]
    ) -> None:
        """With `peaks`, the products are in int8."""
        self._weights, self._config, self._peaks, self._names = weights, config, peaks, map(str, count())
        self._model = helper.make_model(
            helper.make_graph([], "tongyin", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME, 1)],
        )
        helper.set_model_props(self._model, {"positions": str(config["max_position_embeddings"])})

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._model.graph.node.append(helper.make_node(operator, names, [name := next(self._names)], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._model.graph.initializer.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def finished(self, logits: str, states: str) -> ModelProto:
        graph, value = self._model.graph, helper.make_tensor_value_info
        graph.node.append(helper.make_node("Identity", [logits], ["logits"]))
        graph.node.append(helper.make_node("Identity", [states], ["states"]))
        graph.input.extend(
            [
                value("ids", TensorProto.INT64, ["batch", "length", "choices"]),
                value("weights", TensorProto.FLOAT, ["batch", "length", "choices"]),
                value("segments", TensorProto.INT64, ["batch", "length"]),
                value("mask", TensorProto.INT32, ["batch", "length"]),
                value("read", TensorProto.INT64, ["rows"]),
            ]
        )
        graph.output.append(value("logits", TensorProto.FLOAT, ["rows", "outputs"]))
        graph.output.append(value("states", TensorProto.FLOAT, ["rows", "width"]))
        return self._model

    def embeddings(self, table: np.ndarray) -> str:
        weights, shares = self._weights, "weights"
        if self._peaks:
            table, scales = _quantised(table, 127)
            shares = self.node("Mul", shares, self.node("Gather", scales, "ids"))
        rows = self.node("Cast", self.node("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = self.node("Squeeze", self.node("MatMul", self.node("Unsqueeze", shares, [2]), rows), [2])
        length = self.node("Shape", "segments", start=1)
        positions = self.node("Slice", weights["bert.embeddings.position_embeddings.weight"], [0], length, [0])
        segments = self.node("Gather", weights["bert.embeddings.token_type_embeddings.weight"], "segments")
        return self.normalised(
            self.node("Add", self.node("Add", words, positions), segments), "bert.embeddings.LayerNorm"
        )

    def encoder(self, hidden: str) -> str:
        """[batch, length, width] to [rows that are read, width]."""
        layers, heads = self._config["num_hidden_layers"], self._config["num_attention_heads"]
        # Only attention needs a rectangle, so all else runs on the real tokens, packed. Padding repeats a real token.
        mask = self.node("Reshape", "mask", [-1])
        real = self.node("Reshape", self.node("NonZero", mask), [-1])
        places = self.node("Sub", self.node("CumSum", mask, 0), np.int32(1))
        rectangle = self.node("Reshape", places, self.node("Shape", "mask"))
        hidden = self.rows(hidden, real)
        for number in range(layers):
            layer = f"bert.encoder.layer.{number}"
            projected = self.dense(hidden, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
            padded = [self.node("Gather", each, rectangle) for each in projected]
            context = self.node("MultiHeadAttention", *padded, "", "mask", num_heads=heads, domain=RUNTIME)
            if number == layers - 1:  # nothing attends to the last layer, so only the wanted rows go on
                real, hidden = "read", self.node("Gather", hidden, self.node("Gather", places, "read"))
            (update,) = self.dense(self.rows(context, real), f"{layer}.attention.output.dense")
            hidden = self.normalised(self.node("Add", update, hidden), f"{layer}.attention.output.LayerNorm")
            inner = self.node("Gelu", *self.dense(hidden, f"{layer}.intermediate.dense"))
            update = self.after_gelu(inner, f"{layer}.output.dense")
            hidden = self.normalised(self.node("Add", update, hidden), f"{layer}.output.LayerNorm")
        return hidden

    def rows(self, rectangle: str, places: str) -> str:
        return self.node("Gather", self.node("Flatten", rectangle, axis=2), places)

    def normalised(self, values: str, name: str) -> str:
        return self.node(
            "LayerNormalization", values, *self._of(name), epsilon=self._config.get("layer_norm_eps", 1e-12)
        )

    def exact(self, values: str, name: str) -> str:
        return self._product(values, *self._of(name))

    def dense(self, values: str, *names: str) -> list[str]:
        if not self._peaks:
            return [self.exact(values, name) for name in names]
        # A few channels are many times larger than the rest. The weights take over a part of that difference.
        peaks = self._peaks[names[0]] + 1e-3
        steps = HEADROOM * peaks**SMOOTHING * peaks.max() ** (1 - SMOOTHING) / 127
        levels = self.node("QuantizeLinear", self.node("Mul", values, 1 / steps), 1.0, np.uint8(128))
        return [self._int8_product(levels, 128, weight * steps, bias) for weight, bias in map(self._of, names)]

    def after_gelu(self, values: str, name: str) -> str:
        """These values have rare peaks in any channel, so each token gets its own scale. None is below -0.17."""
        if not self._peaks:
            return self.exact(values, name)
        weight, bias = self._of(name)
        scale = self.node("Max", self.node("ReduceMax", values, [-1]), 3.0)
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 241, np.uint8(14))
        return self.node("Add", self.node("Mul", self._int8_product(levels, 14, weight / 241), scale), bias)

    def decoder(self, values: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if not self._peaks:
            return self._product(values, weight, bias)
        scale = self.node("ReduceMax", self.node("Abs", values), [-1])
        levels = self.node("QuantizeLinear", self.node("Div", values, scale), 1 / 127, np.uint8(128))
        return self.node("Add", self.node("Mul", self._int8_product(levels, 128, weight / 127), scale), bias)

    def _of(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"].astype(np.float32, copy=False), self._weights[f"{name}.bias"]

    def _product(self, values: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.node("Add", self.node("MatMul", values, weight.T), bias)

    def _int8_product(self, values: str, zero: int, weight: np.ndarray, bias: np.ndarray | str = "") -> str:
        levels, scales = _quantised(weight, WEIGHT_LEVELS)
        return self.node(
            "MatMulIntegerToFloat", values, levels.T, 1.0, scales, np.uint8(zero), "", bias, domain=RUNTIME
        )


def folded_embeddings(weights: Mapping[str, np.ndarray], config: Mapping[str, Any], mask_id: int | None) -> np.ndarray:
    """Each token has one sound, so its sound's vector can be added to its own once and for all."""
    table = weights["bert.embeddings.word_embeddings.weight"]
    if not (config.get("sound") or {}).get("parallel"):
        return table
    of_token = weights["sound.of_token"].copy()
    if mask_id is not None:
        of_token[mask_id] = 1  # the masked sound, as in pretraining
    return table + weights["sound.weight"][of_token].sum(axis=1)


def _quantised(rows: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12, dtype=np.float32) / levels
    return np.rint(rows / scales[:, None]).astype(np.int8), scales
